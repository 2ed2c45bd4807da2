"""A whole run: every job, the project rules, and the writes."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from typing import Any

from ..core.errors import FileError
from ..core.files.paths import is_inside, shown
from ..core.files.read import read_file
from ..core.filetypes import is_notebook
from ..core.findings import REMOVED, Finding, Safety
from ..core.project import Project
from ..engine import registry
from ..engine.find import described
from ..engine.passes import Mode, Ported, is_due
from . import pool
from .cache import Cache
from .plan import Job, Problem
from .work import Result, Worker

Write = Callable[[str, bytes | None, bytes], None]

_WHOLE_FILE = Finding(0, 0, "", "run `porter apply`", safety=Safety.SAFE, line=1, column=1, end_line=1, end_column=1)


class Run:
    """What a run has found and done so far. It is whole up to the last file even after Ctrl-C.

    With `write`, each change is handed to it. Without, the changes keep their contents, for a diff or a report.
    The paths of findings start at `base`, or else at the current folder.
    """

    def __init__(
        self, worker: Worker, write: Write | None = None, processes: int | None = None, base: str | None = None
    ) -> None:
        self.files = 0
        self.changes: list[Result] = []
        self.fixed: list[Finding] = []
        self.remaining: list[Finding] = []
        self.errors: list[Problem] = []
        self.warnings: list[Problem] = []
        self.unread: list[str] = []
        """The files that speak of what is ported, and that no rule reads."""
        self.observed: dict[str, Any] = {}
        """The account that `porter verify` gives besides its findings."""
        self.submodules: list[str] = []
        """The other repositories in which it changes files."""
        self.wanted: dict[str, str] = {}
        """Each file that a project rule wants, changed or not, with that rule."""
        self.mode = worker.mode
        self._worker = worker
        self._write = write
        self._processes = 1 if worker.accept else processes
        self._base = base or os.getcwd()

    def go(self, jobs: Sequence[Job], tick: Callable[[], None] = lambda: None) -> None:
        """Port the files, and call `tick` after each."""
        self._worker.scope.files = Worker.files_of(jobs)
        with closing(self.results(jobs)) as results:
            self.finish(jobs, results, tick)

    def finish(self, jobs: Sequence[Job], results: Iterable[Result], tick: Callable[[], None] = lambda: None) -> None:
        """Take the jobs' results, and run the project rules."""
        # Rules read a project's other C++ and build files, so those change only once all are ported. That also
        # puts a generated header in place before the first file that includes it.
        held = []
        try:
            for result in results:
                self.files += 1
                if result.job.language != "python" and result.ported.content is not None:
                    held.append(result)
                else:
                    self.take(result)
                tick()
            generated = list(self.generated(jobs, held))
            is_ready = all([self.take(result) for result in generated if result.ported.content is not REMOVED])  # noqa: C419
            for result in held:
                self.take(result if is_ready else Result(result.job, error="left as it was, for want of its header"))
            # A file that they used goes only once none of them can still need it.
            for result in generated:
                if result.ported.content is REMOVED and not self.errors:
                    self.take(result)
        finally:
            self.changes.sort(key=lambda result: result.job.path)
            self.errors.sort()
            for findings in (self.fixed, self.remaining):
                findings.sort(key=lambda finding: finding.path)
            self.remaining = _ranked(self.remaining)

    def take(self, result: Result) -> bool:
        """Record a result and write its change. False if that failed."""
        job, ported = result.job, result.ported
        self.errors += (Problem(job.path, fault) for fault in result.faults)
        try:
            if result.error:
                raise FileError(result.error)
            if ported.content is not None and self.mode is not Mode.CHECK:
                if job.is_outside:
                    raise FileError("is a link that leads out of the given tree, and was left")
                if self._write:
                    self._write(job.path, result.old, ported.content)
                    result = Result(job, Ported(needs_runtime=ported.needs_runtime))
                self.changes.append(result)
        except FileError as error:
            self.errors.append(Problem(job.path, str(error)))
            return False
        if ported.fixed or ported.remaining:
            path = shown(job.path, self._base)
            self.fixed += [finding._replace(path=path) for finding in ported.fixed]
            self.remaining += [finding._replace(path=path) for finding in ported.remaining]
        return True

    def generated(self, jobs: Sequence[Job], changed: Sequence[Result]) -> Iterator[Result]:
        """The files that project rules want, where they differ from what is there."""
        overlay = {r.job.path: r.ported.content for r in changed if r.ported.content and not r.job.is_outside}
        done, owned, above = set(), set(), {}
        for job in {(job.root, job.language, job.options): job for job in jobs}.values():
            for rule in registry.enabled(job.options, job.language, whole_project=True):
                if (rule.name, job.root, job.options.target) in done:
                    continue
                done.add((rule.name, job.root, job.options.target))
                paths = tuple(other.path for other in jobs if other.root == job.root and not other.is_outside)
                project = Project(job.root, overlay, paths, out=self._worker.out)
                try:
                    wanted = list(rule.check(project, job.options))
                except Exception as error:
                    cause = str(error) if isinstance(error, FileError) else described(error)
                    yield Result(job._replace(path=job.root), error=f"rule `{rule.name}` failed: {cause}")
                    continue
                for path, content, message in wanted:
                    self.wanted |= {} if content is REMOVED else {path: rule.name}
                    owned |= {path} if is_inside(path, job.root) else set()
                    if (old := Project(job.root).read(path)) == content:
                        continue
                    if not is_inside(path, job.root):
                        above[path] = job, rule.name
                    else:
                        found = (_WHOLE_FILE._replace(message=message, rule=rule.name),)
                        ported = Ported(remaining=found) if self.mode is Mode.CHECK else Ported(content, found)
                        is_outside = not is_inside(os.path.realpath(path), job.root)
                        yield Result(job._replace(path=path, is_outside=is_outside), ported, old)
        # Such a file also serves others, which only the project around it sees.
        for path in sorted(above.keys() - owned):
            yield self._out_of_reach(path, *above[path])

    def _out_of_reach(self, path: str, job: Job, rule: str) -> Result:
        cause = f"is out of date for the project in {shown(job.root, self._base)}, but lies outside it"
        remedy = "run `porter apply` on its own folder"
        if self.mode is not Mode.CHECK:
            return Result(job._replace(path=path), error=f"{cause}, and was left; {remedy}")
        found = _WHOLE_FILE._replace(message=f"this {cause}", remedy=remedy, safety=Safety.MANUAL, rule=rule)
        return Result(job._replace(path=path), Ported(remaining=(found,)))

    def require_staged(self, unstaged: Iterable[tuple[str, str]]) -> None:
        """Report the files, each with a rule, that a commit would lack."""
        told = {(finding.path, finding.rule) for finding in self.remaining}
        for path, rule in unstaged:
            if (name := shown(path, self._base), rule) not in told:
                remedy = f"stage it with `git add -f {name}`, and commit again"
                message = "ported code needs this, and the commit would lack it or hold an older form"
                self.remaining.append(
                    _WHOLE_FILE._replace(message=message, remedy=remedy, safety=Safety.MANUAL, rule=rule, path=name)
                )

    def results(self, jobs: Sequence[Job]) -> Generator[Result, None, None]:
        """From the cache or the workers, in no fixed order."""
        roots = {job.root for job in jobs} if self._worker.cached else ()
        caches = {root: Cache(root, self._worker.out) for root in roots}
        unknown = []
        for job in jobs:
            if known := self._remembered(job, caches.get(job.root)):
                yield Result(job, known)
            else:
                unknown.append(job)
        if self._write:
            self._worker.snapshot(job for job in unknown if job.language == "python" and not is_notebook(job.path))
        with closing(pool.results(unknown, self._worker, self._processes, self._warn)) as results:
            for result in results:
                if result.entry:
                    caches[result.job.root].put(result.job, result.entry)
                yield result
        for entries in caches.values():
            entries.save()

    def _remembered(self, job: Job, entries: Cache | None) -> Ported | None:
        try:
            known = entries.get(job, read_file(job.path)) if entries and job in entries else None
        except FileError:
            return None
        has_work = known and self.mode is not Mode.CHECK and any(is_due(f, job.options) for f in known.remaining)
        return None if has_work else known

    def _warn(self, message: str) -> None:
        self.warnings.append(Problem("", message))


def _ranked(findings: list[Finding]) -> list[Finding]:
    """Blockers first, and one finding for each topic."""
    counts = Counter(finding.topic for finding in findings)
    ranked = []
    for finding in sorted(findings, key=lambda finding: not finding.blocker):
        count = counts.pop(finding.topic, 0) if finding.topic else 1
        if count:
            more = f", here and in {count - 1:,} more place{'s' * (count > 2)}" * (count > 1)
            ranked.append(finding._replace(message=finding.message + more))
    return ranked
