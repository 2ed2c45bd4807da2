"""One job, from its path to its result. This is what a worker process runs."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from ..core.errors import FileError
from ..core.files.read import read_file
from ..core.findings import Finding
from ..core.options import Options
from ..core.project import Project
from ..engine.find import RuleError, described
from ..engine.groups import Scope
from ..engine.passes import Mode, Ported, port
from . import cache
from .plan import Job


class Result(NamedTuple):
    """What became of one file."""

    job: Job
    ported: Ported = Ported()
    old: bytes | None = None
    """What was read, if it changes. None for a new file."""
    error: str = ""
    entry: str = ""
    """What the cache should remember."""
    faults: tuple[str, ...] = ()
    """Of the rules that the port went without."""


class Worker:
    """Ports files in memory. It writes no source: only the parent process does."""

    def __init__(self, mode: Mode, accept: Callable[[Job, Finding], bool] | None = None, cached: bool = False) -> None:
        self.mode = mode
        self.cached = cached
        self.accept = accept
        self.scope = Scope()
        self.out = ""
        """The folder of `--out`, which is no part of any project."""
        self._projects: dict[str, Project] = {}

    def snapshot(self, jobs: Iterable[Job]) -> None:
        """Read files before any is written, so that what rules see of the others does not depend on the order."""
        for job in jobs:
            self._project(job).read(job.path)

    @staticmethod
    def files_of(jobs: Iterable[Job]) -> dict[str, Options]:
        """The files that a run of these jobs can change."""
        return {job.path: job.options for job in jobs if not job.is_outside}

    def start(self, job: Job) -> Project:
        """The project that a job's rules see."""
        project = self._project(job)
        project.asked.clear()
        return project

    def __call__(self, job: Job, raw: bytes | None = None) -> Result:
        """Port a job's file, or `raw` in its place."""
        project = self.start(job)
        accept, shortfalls = self.accept, self.scope.shortfalls
        faults: list[RuleError] = []
        try:
            raw = read_file(job.path) if raw is None else raw
            ask = (lambda finding: accept(job, finding)) if accept else None
            ported = port(
                raw,
                job.path,
                job.language,
                job.options,
                project,
                Mode.PREVIEW if self.mode is Mode.CHECK else self.mode,
                accept=ask,
                faults=faults,
                scope=self.scope,
            )
        except FileError as error:
            return Result(job, error=str(error))
        except RecursionError:
            return Result(job, error="is nested too deeply")
        except MemoryError:
            return Result(job, error="needs more memory than there is")
        except Exception as error:
            return Result(job, error=f"left as it was, after a fault in Porter: {described(error)}")
        said = tuple(f"{fault}; its fixes were left out" for fault in faults)
        if self.mode is Mode.CHECK:
            ported = _as_checked(ported, job)
        elif ported.content is not None:
            return Result(job, ported, raw, faults=said)
        lasts = self.cached and not faults and shortfalls == self.scope.shortfalls
        return Result(job, ported, entry=cache.entry(job, raw, ported, project) if lasts else "", faults=said)

    def _project(self, job: Job) -> Project:
        if job.root not in self._projects:
            self._projects[job.root] = Project(job.root, out=self.out)
        return self._projects[job.root]


def _as_checked(ported: Ported, job: Job) -> Ported:
    """A preview as a check tells it: nothing is fixed. What project rules read keeps its ported content."""
    found = [*(finding._replace(topic="", edited=()) for finding in ported.fixed), *ported.remaining]
    found.sort(key=lambda finding: (finding.cell or 0, finding.line, finding.column, -finding.end, finding.rule))
    return Ported(None if job.language == "python" else ported.content, remaining=tuple(found))
