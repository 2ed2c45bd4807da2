"""`porter report`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence

from .. import registry
from ..engine import Mode
from ..errors import FileError, UsageError, unknown
from ..files.patterns import is_inside
from ..files.walk import nearest
from ..files.write import replace_file
from ..plan import Plan
from ..report import html, markdown
from ..report.survey import KINDS, Survey, Trial, tally
from ..run import Run, shown
from ..settings import SettingsFinder
from ..work import Worker
from . import CLEAN, TROUBLE
from .arguments import overrides
from .output import output_for
from .port import chosen

_RENDERERS = {".html": html.render, ".htm": html.render, ".md": markdown.render, ".markdown": markdown.render}


def report(arguments: Namespace) -> int:
    """Port in memory for each target, and write what that found. Findings are no failure here."""
    render = _renderer(arguments.output)
    for target in arguments.targets or ():
        if target not in registry.TARGETS:
            raise unknown("target", target, registry.TARGETS)
    paths = arguments.paths or ["."]
    plan = Plan(paths, SettingsFinder(overrides(arguments), plugins=not arguments.no_plugins))
    if plan.errors and not plan.jobs:
        raise UsageError(f"{shown(plan.errors[0].path, os.getcwd())}: {plan.errors[0].cause}")
    jobs = chosen(plan.jobs, arguments)
    targets = list(dict.fromkeys(arguments.targets or registry.TARGETS))
    status = output_for(sys.stderr)
    base = _base(paths)
    trials = {}
    with status.progress(len(jobs) * len(targets)) as tick:
        for target in targets:
            run = Run(Worker(Mode.PREVIEW, cached=not arguments.no_cache), processes=arguments.jobs, base=base)
            run.go([job._replace(options=job.options._replace(target=target)) for job in jobs], tick)
            trials[target] = Trial(target, jobs, run)

    errors = sorted({*plan.errors, *(error for trial in trials.values() for error in trial.run.errors)})
    warnings = sorted({*plan.warnings, *(warning for trial in trials.values() for warning in trial.run.warnings)})
    survey = Survey(
        ", ".join(os.path.basename(os.path.abspath(path)) for path in paths[:3]) + ", ..." * (len(paths) > 3),
        base,
        list(trials.values()),
        trials.get(jobs[0].options.target if jobs else "") or trials[targets[0]],
        registry.rules_of_all(job.options for job in jobs),
        [(shown(path, base), cause) for path, cause in errors],
        arguments.since,
    )
    content = render(survey).encode(errors="replace")
    status.problems(warnings, errors)
    if arguments.output is None:
        sys.stdout.buffer.write(content)
    else:
        _write(arguments.output, content)
        rows = [(trial.target, *(f"{count:,}" for count in tally(trial.findings))) for trial in survey.trials]
        status.table(("Target", *KINDS.values()), rows)
        status.line(f"Wrote {arguments.output}. No other file was changed.", "bold")
    return TROUBLE if errors else CLEAN


def _base(paths: Sequence[str]) -> str:
    """A report gets passed around, so its paths do not spell out where the project lies on this machine."""
    real = [os.path.realpath(path) for path in paths]
    common = os.path.commonpath([path if os.path.isdir(path) else os.path.dirname(path) for path in real])
    return os.getcwd() if is_inside(common, os.getcwd()) else nearest(common, ".git", "pyproject.toml") or common


def _renderer(output: str | None) -> Callable[[Survey], str]:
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
