"""`porter apply` and `porter check`."""

import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module

from ..core.document import size_limit
from ..core.errors import UsageError
from ..core.files.write import replace_file
from ..engine import index, registry
from ..engine.passes import Mode
from ..run.plan import Job, Plan, Problem
from ..run.run import Run, Write
from ..run.settings import SettingsFinder
from ..run.staged import is_in_hook, unstaged
from ..run.unread import mentioning
from ..run.work import Worker
from . import CLEAN, FINDINGS, TROUBLE
from .arguments import overrides
from .output import Output
from .streams import output_for

_DOCUMENTS = ("json", "sarif")
"""The formats that carry each fix's edits, and share their stream with nothing else."""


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
    if is_stdin and getattr(arguments, "interactive", False):
        raise UsageError("--interactive reads its answers from standard input, so it cannot go with `-`")
    if is_stdin and arguments.compile:
        raise UsageError("--compile reads files, so it cannot go with `-`")
    if arguments.stdin_filename is not None and not is_stdin:
        raise UsageError("--stdin-filename goes with `-`")
    if not (arguments.no_cache or is_stdin or arguments.format in _DOCUMENTS):
        index.use()
    settings = SettingsFinder(overrides(arguments), plugins=not arguments.no_plugins)
    run, jobs = (_port_stdin if is_stdin else _port_paths)(arguments, settings, mode)
    if mode is Mode.PREVIEW:
        from ..output.patch import patches

        output = output_for(sys.stdout)
        for patch in patches(run.changes):
            output.patch(patch)
    # Where stdout holds a patch or source, the findings go beside the status.
    is_taken = mode is Mode.PREVIEW or (is_stdin and mode is Mode.APPLY)
    stream = sys.stderr if is_taken else sys.stdout
    if arguments.format in (None, "full", "concise"):
        output_for(stream).findings(run.remaining, full=arguments.format == "full" if arguments.format else None)
    else:
        rules = registry.rules_of_all(job.options for job in jobs)
        stream.write(import_module(f"..output.formats.{arguments.format}", __package__).render(run, rules))
    sys.stdout.flush()
    if not (is_taken and arguments.format in _DOCUMENTS):
        output_for(sys.stderr).status(run)
    if run.errors:
        return TROUBLE
    return FINDINGS if run.remaining or (mode is Mode.PREVIEW and run.changes) else CLEAN


def _port_paths(arguments: Namespace, settings: SettingsFinder, mode: Mode) -> tuple[Run, Sequence[Job]]:
    paths = arguments.paths or ["."]
    write: Write | None = replace_file if mode is Mode.APPLY else None
    copy = None
    if getattr(arguments, "out", None):
        from ..core.files.copy import Copy

        copy = Copy(paths, arguments.out)
        plan, write = Plan(paths, settings, base=copy.base, out=copy.out), copy.write
    else:
        plan = Plan(paths, settings, in_place=mode is Mode.APPLY)
    jobs = chosen(plan.jobs, arguments)
    if arguments.compile:
        from ..run.compile import with_diagnostics

        jobs = with_diagnostics(jobs, arguments.jobs, plan.warnings.append)
    worker = Worker(mode, cached=not (arguments.no_cache or arguments.compile or arguments.format in _DOCUMENTS))
    status = output_for(sys.stderr)
    if getattr(arguments, "interactive", False):
        from .interactive import Prompt

        # A progress bar would draw over the questions.
        worker, status = Worker(mode, Prompt(status, sys.stdin)), Output(sys.stderr)
    worker.out = copy.out if copy else ""
    run = Run(worker, write, arguments.jobs)
    run.errors += plan.errors
    run.warnings += plan.warnings
    run.unread = mentioning(plan.unread) if arguments.since is None else []
    with status.progress(len(jobs)) as tick, ExitStack() as stack:
        if copy := copy if plan.jobs or not plan.errors else None:
            copy.open()
            stack.callback(copy.close)
        run.go([_for_format(job, arguments) for job in jobs], tick)
        if copy:
            run.errors += map(Problem._make, copy.copy_the_rest([path for path, _ in run.errors if path]))
            run.warnings += map(Problem._make, copy.kept)
    if not getattr(arguments, "out", None):
        run.submodules = plan.inner_repositories(change.job for change in run.changes)
        if mode is not Mode.PREVIEW and is_in_hook():
            run.require_staged(unstaged(run.wanted, jobs))
    return run, jobs


def chosen(jobs: Sequence[Job], arguments: Namespace) -> Sequence[Job]:
    """The jobs that `--since` leaves, as `--dependencies` has them."""
    if getattr(arguments, "dependencies", False):
        # The cache cannot tell when a package is installed.
        arguments.no_cache = True
        jobs = [job._replace(options=job.options._replace(dependencies=True)) for job in jobs]
    if arguments.since is None:
        return jobs
    from ..run.since import Since

    return Since(arguments.since, arguments.paths or ["."]).narrow(jobs)


def _for_format(job: Job, arguments: Namespace) -> Job:
    return job._replace(options=job.options._replace(keep_edits=True)) if arguments.format in _DOCUMENTS else job


def _port_stdin(arguments: Namespace, settings: SettingsFinder, mode: Mode) -> tuple[Run, Sequence[Job]]:
    job = Plan([], settings).job_for_stdin(arguments.stdin_filename)
    raw = sys.stdin.buffer.read(size_limit(job.path if job else "") + 1)
    worker = Worker(mode)
    run = Run(worker)
    content = None
    if job:
        if arguments.since is not None:
            from ..run.since import Since

            job = Since(arguments.since, [job.path]).limit(job, raw)
        result = worker(_for_format(job, arguments), raw)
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
    return run, [job] if job else []
