import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.flow import entries
from .._analysis.flow.verdicts import Verdict
from .._analysis.objects import Function
from .._analysis.syntax import statements_after
from .._facts.targets import RUNTIME_TARGETS
from ._entries import entry_finding, is_translated

_TRIGGERS = ("yaml", "json", "toml", "OmegaConf", "hydra", "fromfile", "run_path", "tyro", "simple_parsing")


@python_rule(
    "device-settings",
    targets=RUNTIME_TARGETS,
    triggers=[*_TRIGGERS, "draccus", "pyrallis", "docopt", "into_dataclasses", "merge_with", "merge_from"],
    nodes=[ast.Call],
    safety=Safety.SAFE,
)
def device_settings(call: ast.Call, file: PythonFile) -> Iterator[Finding]:
    """Translates the devices in a configuration once, as it is read from YAML, JSON, TOML, OmegaConf, Hydra or tyro.

    The values change whose keys name a device, at any depth. A file that is never seen to hold one is left alone.

    Before:
    ```python
    import torch
    import yaml

    config = yaml.safe_load(open("run.yaml"))
    model = torch.nn.Linear(4, 4).to(config["train"]["device"])
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch
    import yaml

    config = prt.translate_settings(yaml.safe_load(open("run.yaml")))
    model = torch.nn.Linear(4, 4).to(config["train"]["device"])
    ```

    Where a device from the settings also goes to a library with devices of its own, it is reported.
    """
    what, function = "a device in these settings", file.parent(call)
    if isinstance(function, Function) and file.resolve(call.func) == "hydra.main":
        if function.args.args and "translate_settings" not in file.text(function):
            parameter = next(node for node in file.walk(function) if node is function.args.args[0])
            line = file.insert_before(
                file.first_statement(function), f"{file.runtime}.translate_settings({parameter.arg})"
            )
            yield from entry_finding(file, parameter, entries.of_settings(file, parameter), what, [line])
    elif (judgement := entries.of_merge(file, call)).verdict is not Verdict.KEEP:
        settings = file.text(getattr(call.func, "value", call))
        if not _is_translated_next(file, statement := file.statement(call), settings):
            line = file.insert_after(statement, f"{file.runtime}.translate_settings({settings})")
            yield from entry_finding(file, call, judgement, what, [line])
    elif (judgement := entries.of_settings(file, call)).verdict is not Verdict.KEEP and not is_translated(file, call):
        yield from entry_finding(
            file, call, judgement, what, file.wrap(call, f"{file.runtime}.translate_settings(", ")")
        )


def _is_translated_next(file: PythonFile, merge: ast.stmt, settings: str) -> bool:
    """Whether the next statement translates the configuration, or is one more merge into it."""
    following = "".join(map(file.text, statements_after(file, merge)[:1]))
    return following.startswith(f"{settings}.merge_") or following.endswith(f".translate_settings({settings})")
