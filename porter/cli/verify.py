"""`porter verify`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from ..core.bundled import runtime_module
from ..core.errors import UsageError
from ..core.files.paths import shown
from ..core.profile import profile
from ..engine import registry
from ..engine.passes import Mode
from ..launch.prepare import variables
from ..output.wording import plural
from ..run.plan import Problem
from ..run.run import Run
from ..run.settings import Settings, SettingsFinder
from ..run.work import Worker
from ..verify import journal
from ..verify.findings import findings, unselected
from ..verify.results import Results
from ..verify.start import VARIABLE
from ..verify.traces import recording
from . import CLEAN, FINDINGS, INTERRUPTED, TROUBLE
from .arguments import overrides
from .launch import command_of
from .streams import output_for

_MOST_NAMED = 12
_EAGER = {"PYTORCH_JIT": "0", "TORCH_COMPILE_DISABLE": "1", "TORCHDYNAMO_DISABLE": "1"}
"""Compiled code shows no values, and draws random numbers of its own."""


def verify(arguments: Namespace) -> int:
    """Run the program as a child, and report what its processes saw."""
    command, folder = command_of(arguments)
    settings = SettingsFinder(overrides(arguments), plugins=not arguments.no_plugins).at(folder)
    recorded = recording.load(arguments.against) if arguments.against else None
    plan = _plan(arguments, settings, recorded)
    environment = {**os.environ, **variables(folder, settings, watched=True, keeps_trees=bool(plan["traces"]))}
    if plan["traces"]:
        environment = {"PYTHONHASHSEED": "0", **environment, **_EAGER}
    with tempfile.TemporaryDirectory(prefix="porter-verify-", ignore_cleanup_errors=True) as shared:
        journals, environment[VARIABLE] = os.path.join(shared, "journals"), os.path.join(shared, "plan.json")
        os.mkdir(journals)
        Path(environment[VARIABLE]).write_text(json.dumps({**plan, "journals": journals}))
        status, is_interrupted = _run(command, environment, shares_output=arguments.format not in ("json", "sarif"))
        seen = journal.read(journals)
    for changed in (each for events in seen for each in events["changed"]):
        path = shown(changed["path"], os.getcwd())
        raise UsageError(f"{path} has changed since {arguments.against} was recorded; record again, from this source")

    run = Run(Worker(Mode.CHECK))
    if status and not is_interrupted and any(events["stopped"] for events in seen):
        # Another rank or a later stage may well fail once one process has been stopped.
        run.warnings.append(Problem("", f"the program ended with {_ending(status)}, perhaps only because of --steps"))
    elif status and not is_interrupted:
        run.errors.append(Problem("", f"the program failed, with {_ending(status)}"))
    states = [journal.state(events) for events in seen]
    plays_gpu = os.environ.get("PORTER_BACKEND", "").strip().lower() == "cpu"
    expects_gpu = not plays_gpu and (not plan["traces"] or any(each.get("has_gpu") for each in states))
    results = Results(seen, is_whole=not (run.errors or is_interrupted), expects_gpu=expects_gpu)
    if recorded:
        results.compare(recorded)
    run.remaining, run.observed = findings(results.observations, settings), results.account()
    lines = list(_summary(run.observed, is_traced=bool(plan["traces"])))
    if plan["steps"] and run.observed["work"] and not (run.observed["steps"] or run.errors or is_interrupted):
        run.warnings.append(Problem("", "--steps stopped nothing, since no optimizer of torch's made a step"))
    if unasked := unselected(results.observations, settings):
        run.warnings.append(Problem("", f"there are findings of {', '.join(unasked)}, which `select` leaves out"))
    if not (run.errors or is_interrupted):
        run.errors += (Problem("", cause) for cause in _emptiness(run.observed, states, arguments))
    if arguments.record and run.observed["work"]:
        made = recording.made_from(seen, plan["steps"], plan["traces"]["packages"])
        count, size = sum(map(len, made.processes.values())), recording.save(made, arguments.record)
        lines.append(f"Recorded {plural(count, 'value')} in {arguments.record} ({-(-size // 1000):,} kB).")
    _show(run, lines, arguments.format, settings, is_interrupted)
    return INTERRUPTED if is_interrupted else TROUBLE if run.errors else FINDINGS if run.remaining else CLEAN


def _plan(arguments: Namespace, settings: Settings, recorded: recording.Recording | None) -> dict[str, Any]:
    is_traced = bool(arguments.record or arguments.against)
    if is_traced and (arguments.reproduce or arguments.checks is not None):
        raise UsageError("--checks and --reproduce are for the check of operators, not for --record or --against")
    if arguments.trace and not arguments.record:
        raise UsageError("--trace goes with --record; --against traces what was recorded")
    if arguments.record:
        recording.refuse_to_replace(arguments.record)
    if arguments.reproduce:
        try:
            os.makedirs(arguments.reproduce, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{arguments.reproduce}: cannot be made a folder: {error.strerror}") from error
    launcher = import_module(profile().launcher)
    traces = {
        "packages": recorded.packages if recorded else arguments.trace or [],
        "sources": recorded.sources if recorded else {},
        "helpers": launcher.HELPERS,
    }
    return {
        "steps": arguments.steps or (recorded.steps if recorded else None),
        "checks": 3 if arguments.checks is None else arguments.checks,
        "reproducers": arguments.reproduce and os.path.abspath(arguments.reproduce),
        "traces": traces if is_traced else None,
        "plumbing": [*launcher.NEVER, "porter", "porter_runtime", settings.options.runtime_module],
        "precision": launcher.precision_switches(runtime_module("backends")),
    }


def _run(command: list[str], environment: dict[str, str], shares_output: bool) -> tuple[int, bool]:
    """The program's exit status, and whether it was interrupted."""
    signals: list[int] = []

    def pass_on(number: int, _: object) -> None:
        signals.append(number)
        if number != signal.SIGINT or not _is_in_foreground():
            program.send_signal(number)

    sys.stdout.flush()
    try:
        program = subprocess.Popen(
            command, env=environment, stdout=None if shares_output else sys.stderr, close_fds=False
        )
    except OSError as error:
        raise UsageError(f"{command[0]}: cannot be run: {error.strerror}") from error
    earlier = {number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        return program.wait(), bool(signals) or program.returncode == -signal.SIGINT
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _is_in_foreground() -> bool:
    """There the terminal sends Ctrl-C to the program too."""
    with suppress(OSError), open("/dev/tty", "rb") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return os.name == "nt"


def _ending(status: int) -> str:
    return f"status {status}" if status > 0 else f"signal {-status} ({signal.strsignal(-status)})"


def _emptiness(account: dict[str, Any], states: list[dict[str, Any]], arguments: Namespace) -> Iterator[str]:
    """A run that showed nothing is not a sound one."""
    is_traced = arguments.record or arguments.against
    if not is_traced and states and not any(each.get("has_dispatcher", True) for each in states):
        yield "on Paddle no operator can be checked; use --record with torch, and then --against here"
    elif not account["work"]:
        where = "the project's own source; name the library that does the work with --trace" if is_traced else "torch"
        yield f"nothing was verified, since no tensor was computed in {where}"
    elif arguments.against:
        values = account["values"]
        compared, lead = values["agree"] + values["diverge"] + values["lost"], "most values were not compared"
        if values["unmatched"] >= compared:
            yield f"{lead}: {arguments.against} is of another program, other ranks or a shorter run"
        elif values["unreached"] >= compared and not (arguments.steps or values["diverge"]):
            yield f"{lead}: this run ended earlier than {arguments.against}, or had fewer ranks"


def _summary(account: dict[str, Any], is_traced: bool) -> Iterator[str]:
    for each in account["work"]:
        shares = ", ".join(f"{device} {share:.1%}" for device, share in each["shares"].items())
        yield f"Work: {shares}." if each["rank"] is None else f"Work of rank {each['rank']}: {shares}."
    if account["sent_to_cpu"]:
        yield f"The backend sent to the CPU: {_listed(account['sent_to_cpu'])}."
    for setting, operators in account["tf32"].items():
        yield f"`{setting}` allows TF32, so these were held to its precision: {_listed(operators)}."
    reasons = defaultdict(list)
    for each in account["unchecked"]:
        reasons[each["reason"]].append(each["name"])
    for reason, names in reasons.items():
        yield f"Not checked ({reason}): {', '.join(names)}."
    steps = f", over {plural(account['steps'], 'optimizer step')}" * bool(account["steps"])
    if account["checked"]:
        calls = plural(sum(account["checked"].values()), "call")
        yield f"Checked {calls} of {plural(len(account['checked']), 'operator')}{steps}."
    elif not is_traced and account["work"]:
        yield "No operator was checked: only those that run on a GPU are."
    if values := account["values"]:
        lost = f" {values['lost']:,} had drifted too far to judge." * bool(values["lost"])
        alone = f" {values['unmatched']:,} have none in the recording." * bool(values["unmatched"])
        unreached = f" {values['unreached']:,} of the recording's did not come up." * bool(values["unreached"])
        yield f"{plural(values['agree'], 'value')} agree with the recording{steps}.{lost}{alone}{unreached}"


def _listed(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + f" and {rest} more, which `--format json` lists" * (rest > 0)


def _show(run: Run, lines: list[str], format: str | None, settings: Settings, is_interrupted: bool) -> None:
    if format in (None, "full", "concise"):
        output_for(sys.stdout).findings(run.remaining, full=format == "full" if format else None)
    else:
        formats = import_module(f"..output.formats.{format}", __package__)
        sys.stdout.write(formats.render(run, registry.known_rules(settings.options)))
    sys.stdout.flush()
    status = output_for(sys.stderr)
    for line in lines:
        status.line(line)
    status.problems(run.warnings, run.errors)
    if run.remaining or not run.errors:
        so_far = " before the interruption" * is_interrupted
        status.line(f"{plural(len(run.remaining), 'finding') if run.remaining else 'No findings'}{so_far}.", "bold")
