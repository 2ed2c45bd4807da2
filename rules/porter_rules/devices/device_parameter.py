import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.device_literals import translated
from .._analysis.flow import entries
from .._analysis.flow.verdicts import Verdict
from .._analysis.naming import DEVICE_NAME_PARTS, names_device
from .._analysis.objects import Function
from .._analysis.values import reads
from .._facts.targets import RUNTIME_TARGETS
from ._entries import entry_finding, is_translated

_TRIGGERS = (
    "cuda",
    "DEVICE_TYPE",
    ".gpu.",
    "to_device",
    "typer",
    "fire",
    "tyro",
    "defopt",
    "argh",
    "jsonargparse",
    "device: str",
    'device="',
    "device='",
    ".command",
)


@python_rule("device-parameter", targets=RUNTIME_TARGETS, triggers=_TRIGGERS, nodes=[ast.Module], safety=Safety.SAFE)
def device_parameter(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Translates a `device` parameter that a command line or another project may set to `"cuda"`.

    That is a parameter of a command of typer, fire or tyro. In a file that speaks of CUDA, it is also that of a public
    function which shows that it takes a name, or which the project never calls.

    Before:
    ```python
    import torch
    import typer

    def main(device: str = "cpu"):
        model = torch.nn.Linear(4, 4).to(device)
        return model(torch.ones(4, device=device))

    typer.run(main)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch
    import typer

    def main(device: str = "cpu"):
        device = prt.translate(device)
        model = torch.nn.Linear(4, 4).to(device)
        return model(torch.ones(4, device=device))

    typer.run(main)
    ```

    A command's parameter that also goes to a library with devices of its own is reported.
    """
    lines = sorted({line for word in file.present(DEVICE_NAME_PARTS) for line in file.lines.holding(word)})
    for function in file.nodes_on(lines, statements=True):
        if isinstance(function, Function):
            parameters = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
            if wanted := [parameter for parameter in parameters if names_device(parameter.arg)]:
                file.walk(function.args)
                yield from (finding for each in wanted for finding in _parameter(each, function, file))


def _parameter(parameter: ast.arg, function: Function, file: PythonFile) -> Iterator[Finding]:
    judgement, name = entries.of_parameter(file, parameter), parameter.arg
    if judgement.verdict is Verdict.KEEP:
        return
    uses = list(reads(file, parameter, name))
    first = file.first_statement(function)
    statements = (file.statement(use) for use in uses if is_translated(file, use))
    if any(each in function.body and file.text(each).startswith(f"{name} = ") for each in statements):
        return
    needy = [use for use in uses if not entries.is_handed_on(file, use)]
    if len(needy) == 1 and len(file.names_in(function)[name]) == 1:
        yield from entry_finding(file, parameter, judgement, f"`{name}`", [translated(file, needy[0])])
    elif needy:
        line = file.insert_before(first, f"{name} = {file.runtime}.translate({name})")
        yield from entry_finding(file, parameter, judgement, f"`{name}`", [line])
