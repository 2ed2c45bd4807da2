"""The data that the page's script shows."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from ...core.document import Document, Line
from ...core.errors import FileError
from ...core.files.paths import shown
from ...core.findings import Finding, Safety
from ...core.profile import profile
from ...core.project import Project
from ...languages.readers import open_document
from ...run.plan import Job
from ..wording import printable
from .data import Report, kind_of
from .excerpt import Diff


class _Table(dict[Hashable, int]):
    """Gives each value a number."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


class Payload:
    """What page.js reads. Targets share most of their messages, rows and excerpts, so each is stored once."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._notes, self._rows, self._excerpts = _Table(), _Table(), _Table()

    def whole(self) -> dict[str, Any]:
        report = self._report
        files: dict[str, list[tuple[str, int]]] = {trial.target: [] for trial in report.trials}
        for path, ports in sorted(_by_file(report).items()):
            for target, excerpt in self._of_file(ports):
                files[target].append((printable(path), excerpt))
        targets = {
            trial.target: {
                "about": profile().targets[trial.target],
                "files": files[trial.target],
                "errors": [(printable(path), printable(cause)) for path, cause in report.errors_of(trial)],
            }
            for trial in report.trials
        }
        used = sorted({finding.rule for trial in report.trials for finding in trial.findings})
        return {
            "first": report.first.target,
            "targets": targets,
            "rules": {name: report.rules[name].page for name in used},
            "notes": list(self._notes),
            "rows": list(self._rows),
            "excerpts": list(self._excerpts),
        }

    def _of_file(self, ports: dict[str, "_Port"]) -> Iterator[tuple[str, int]]:
        """Each target, with the number of its excerpt."""
        job = next(iter(ports.values())).job

        @cache
        def opened(raw: bytes) -> tuple[Document, list[Line]]:
            with suppress(FileError):
                return (document := open_document(raw, job.path, job.language)), document.numbered_lines()
            return Document(b""), []

        @cache
        def excerpt(change: tuple[bytes, bytes] | None, *findings: tuple[Finding, ...]) -> int:
            rows, placed, shared = diff(change).excerpt(*findings)
            made = set(findings[0])
            notes = tuple((self._note(finding, finding in made), *place) for finding, *place in placed)
            return self._excerpts[tuple(row and self._rows[row] for row in rows), notes, shared]

        @cache
        def diff(change: tuple[bytes, bytes] | None) -> Diff:
            old, new = change or [Project(job.root).read(job.path) or b""] * 2
            return Diff(*opened(old), opened(new)[1])

        for target, port in ports.items():
            yield target, excerpt(port.change, tuple(port.fixed), tuple(port.remaining))

    def _note(self, finding: Finding, is_made: bool) -> int:
        badge = {Safety.SAFE: "automatic", Safety.UNSAFE: "unsafe fix", Safety.MANUAL: "by hand"}[finding.safety]
        kind = kind_of(finding)
        remedy = finding.remedy
        if finding.safety is Safety.UNSAFE and not is_made:
            remedy += " (`--unsafe-fixes` makes the fix)"
        words = ("blocks" if kind == "blocker" else badge, finding.rule, printable(finding.message), printable(remedy))
        return self._notes[(kind, *words, is_made)]


class _Port(NamedTuple):
    """What one target makes of one file."""

    job: Job
    change: tuple[bytes, bytes] | None
    fixed: list[Finding]
    remaining: list[Finding]


def _by_file(report: Report) -> dict[str, dict[str, _Port]]:
    files: dict[str, dict[str, _Port]] = {}
    for target, jobs, run in report.trials:
        ports = {shown(job.path, report.base): _Port(job, None, [], []) for job in jobs}
        for job, ported, old, *_ in run.changes:
            ports[shown(job.path, report.base)] = _Port(job, (old or b"", ported.content or b""), [], [])
        for finding in run.fixed:
            ports[finding.path].fixed.append(finding)
        for finding in run.remaining:
            ports[finding.path].remaining.append(finding)
        for path, port in ports.items():
            if port.fixed or port.remaining:
                files.setdefault(path, {})[target] = port
    return files
