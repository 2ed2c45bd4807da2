"""`porter report`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from ..core.errors import FileError, UsageError, unknown
from ..core.files.paths import ROOT_MARKERS, is_inside, nearest, shown
from ..core.files.write import replace_file
from ..core.profile import profile
from ..engine import registry
from ..output.report import html, markdown
from ..output.report.data import KINDS, Report, Trial, tally
from ..run.plan import Plan
from ..run.settings import SettingsFinder
from ..run.trials import dry_runs
from . import CLEAN, TROUBLE
from .arguments import overrides
from .port import chosen
from .streams import output_for

_RENDERERS = {".html": html.render, ".htm": html.render, ".md": markdown.render, ".markdown": markdown.render}


def report(arguments: Namespace) -> int:
    """Port in memory for each target, and write what that found. Findings are no failure here."""
    render = _renderer(arguments.output)
    for target in arguments.targets or ():
        if target not in profile().targets:
            raise unknown("target", target, profile().targets)
    paths = arguments.paths or ["."]
    plan = Plan(paths, SettingsFinder(overrides(arguments), plugins=not arguments.no_plugins))
    if plan.errors and not plan.jobs:
        raise UsageError(f"{shown(plan.errors[0].path, os.getcwd())}: {plan.errors[0].cause}")
    jobs = chosen(plan.jobs, arguments)
    targets = list(dict.fromkeys(arguments.targets or profile().targets))
    status = output_for(sys.stderr)
    base = _base(paths)
    with status.progress(len(jobs) * len(targets)) as tick:
        runs = dry_runs(jobs, targets, not arguments.no_cache, arguments.jobs, base, tick)
    trials = {target: Trial(target, jobs, run) for target, run in runs.items()}

    errors = sorted({*plan.errors, *(error for trial in trials.values() for error in trial.run.errors)})
    warnings = sorted({*plan.warnings, *(warning for trial in trials.values() for warning in trial.run.warnings)})
    found = Report(
        ", ".join(os.path.basename(os.path.abspath(path)) for path in paths[:3]) + ", ..." * (len(paths) > 3),
        base,
        list(trials.values()),
        trials.get(jobs[0].options.target if jobs else "") or trials[targets[0]],
        registry.rules_of_all(job.options for job in jobs),
        plan.errors,
        arguments.since,
    )
    content = render(found).encode(errors="replace")
    status.problems(warnings, errors)
    if arguments.output is None:
        sys.stdout.buffer.write(content)
    else:
        _write(arguments.output, content)
        rows = [(trial.target, *(f"{count:,}" for count in tally(trial.findings))) for trial in found.trials]
        status.table(("Target", *KINDS.values()), rows)
        status.line(f"Wrote {arguments.output}. No other file was changed.", "bold")
    return TROUBLE if errors else CLEAN


def _base(paths: Sequence[str]) -> str:
    """A report gets passed around, so its paths do not spell out where the project lies on this machine."""
    real = [os.path.realpath(path) for path in paths]
    common = os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in real])
    return os.getcwd() if is_inside(common, os.getcwd()) else nearest(common, *ROOT_MARKERS) or common


def _renderer(output: str | None) -> Callable[[Report], str]:
    suffix = ".md" if output is None else os.path.splitext(output)[1].lower()
    if suffix not in _RENDERERS:
        raise UsageError(f"--output {output}: name an .html or .md file. For JSON, use `porter check --format json`")
    return _RENDERERS[suffix]


def _write(path: str, content: bytes) -> None:
    old = None
    if os.path.exists(path):
        with open(path, "rb") as stream:
            old = stream.read()
    try:
        replace_file(path, old, content)
    except FileError as error:
        raise UsageError(f"{path}: {error}") from error
