"""Dry runs of the same files for several targets."""

from collections.abc import Callable, Sequence

from ..core.project import Project
from ..engine.groups import Scope
from ..engine.passes import Mode
from ..engine.sharing import SharedProject
from .plan import Job
from .run import Run
from .work import Result, Worker


def dry_runs(
    jobs: Sequence[Job],
    targets: Sequence[str],
    cached: bool,
    processes: int | None,
    base: str,
    tick: Callable[[], None],
) -> dict[str, Run]:
    """Each file is ported for one target after another, so that they share its trees and what its rules find."""
    aimed = {target: [job._replace(options=job.options._replace(target=target)) for job in jobs] for target in targets}
    together = Run(_SharingWorker(aimed, cached), processes=processes)
    results: dict[str, list[Result]] = {target: [] for target in targets}
    for result in together.results([job for turns in zip(*aimed.values(), strict=True) for job in turns]):
        results[result.job.options.target].append(result)
        tick()
    runs = {target: Run(Worker(Mode.PREVIEW), base=base) for target in targets}
    for target, run in runs.items():
        run.warnings += together.warnings
        run.finish(aimed[target], results[target])
    return runs


class _SharingWorker(Worker):
    def __init__(self, aimed: dict[str, list[Job]], cached: bool) -> None:
        super().__init__(Mode.PREVIEW, cached=cached)
        self._workers = {target: Worker(Mode.PREVIEW) for target in aimed}
        self._scopes = {target: Scope(Worker.files_of(jobs)) for target, jobs in aimed.items()}
        self._shared: dict[str, SharedProject] = {}

    def start(self, job: Job) -> Project:
        target = job.options.target
        self.scope = self._scopes[target]
        # A plugin's rule may tell the target in ways that are not seen.
        if job.language != "python" or job.options.plugins:
            return self._workers[target].start(job)
        if job.root not in self._shared:
            self._shared[job.root] = SharedProject(job.root)
        self._shared[job.root].aim(job.path, target)
        return self._shared[job.root]
