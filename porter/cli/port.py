"""`porter apply` and `porter check`."""

import sys
from argparse import Namespace

from ..document import MAX_BYTES
from ..engine import Mode
from ..errors import UsageError
from ..files.write import replace_file
from ..plan import Plan, Problem
from ..run import Run, Write, patch_path
from ..settings import SettingsFinder
from ..work import Worker
from . import CLEAN, FINDINGS, TROUBLE
from .arguments import overrides
from .output import output_for


def check(arguments: Namespace) -> int:
    """Report, and write nothing."""
    return _port(arguments, Mode.CHECK)


def apply(arguments: Namespace) -> int:
    """Port in place, into a copy, or as a patch."""
    return _port(arguments, Mode.PREVIEW if arguments.diff else Mode.APPLY)


def _port(arguments: Namespace, mode: Mode) -> int:
    is_stdin = "-" in arguments.paths or (arguments.stdin_filename is not None and not arguments.paths)
    if is_stdin and (len(arguments.paths) > 1 or getattr(arguments, "out", None)):
        raise UsageError("`-` goes with no other path, and not with --out")
    if arguments.stdin_filename is not None and not is_stdin:
        raise UsageError("--stdin-filename goes with `-`")
    run = (_port_stdin if is_stdin else _port_paths)(arguments, mode)
    # Where stdout holds a patch or source, the findings go beside the status.
    is_taken = mode is Mode.PREVIEW or (is_stdin and mode is Mode.APPLY)
    if mode is Mode.PREVIEW:
        from ..diff import unified

        output = output_for(sys.stdout)
        for change in run.changes:
            output.patch(unified(patch_path(change.job), change.old, change.ported.content or b""))
    output_for(sys.stderr if is_taken else sys.stdout).findings(run.remaining)
    sys.stdout.flush()
    output_for(sys.stderr).status(run)
    if run.errors:
        return TROUBLE
    return FINDINGS if run.remaining or (mode is Mode.PREVIEW and run.changes) else CLEAN


def _port_paths(arguments: Namespace, mode: Mode) -> Run:
    paths = arguments.paths or ["."]
    settings = SettingsFinder(overrides(arguments))
    write: Write | None = replace_file if mode is Mode.APPLY else None
    if getattr(arguments, "out", None):
        from ..files.copy import Copy

        copy = Copy(paths, arguments.out)
        plan = Plan(paths, settings, base=copy.base, out=copy.out)
        if not plan.errors or plan.jobs:
            plan.errors += [Problem(*failure) for failure in copy.make()]
        write = lambda path, _, new: copy.write(path, new)  # noqa: E731
    else:
        plan = Plan(paths, settings)
    run = Run(Worker(mode, cached=not arguments.no_cache), write, arguments.jobs)
    run.errors += plan.errors
    run.warnings += plan.warnings
    with output_for(sys.stderr).progress(len(plan.jobs)) as tick:
        run.go(plan.jobs, tick)
    return run


def _port_stdin(arguments: Namespace, mode: Mode) -> Run:
    job = Plan([], SettingsFinder(overrides(arguments))).job_for_stdin(arguments.stdin_filename)
    raw = sys.stdin.buffer.read(MAX_BYTES + 1)
    worker = Worker(mode)
    run = Run(worker)
    content = None
    if job:
        result = worker(job, raw)
        run.files += 1
        run.take(result)
        content = result.ported.content
        for extra in run.generated([job], [result]) if content else ():
            if mode is Mode.APPLY:
                run.warnings.append(Problem(extra.job.path, "is needed, and only a port in place writes it"))
            else:
                run.take(extra)
    if mode is Mode.APPLY:
        # An editor replaces its buffer with this, so source that cannot be ported comes back whole.
        sys.stdout.buffer.write(raw if content is None else content)
        while rest := sys.stdin.buffer.read(1 << 20):
            sys.stdout.buffer.write(rest)
    return run
