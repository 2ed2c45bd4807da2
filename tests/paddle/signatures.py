"""Holds the runtime's parameter names against real torch's signatures, stubs and schemas.

Run on torch it prints those as JSON. `faults` takes that on Paddle.
"""

import ast
import inspect
import json
import re
from operator import attrgetter
from pathlib import Path

MODULES = """
    nn nn.functional nn.init nn.utils nn.utils.rnn optim optim.lr_scheduler utils.data utils.checkpoint autograd func
    distributions linalg fft special amp autograd.functional distributed nn.Module
""".split()


def _from_stubs(torch):
    folder = Path(torch.__file__).parent / "_C"
    [base] = (
        node
        for node in ast.parse((folder / "__init__.pyi").read_text()).body
        if getattr(node, "name", "") == "TensorBase"
    )
    for prefix, body in (("", ast.parse((folder / "_VariableFunctions.pyi").read_text()).body), ("Tensor.", base.body)):
        for node in body:
            if isinstance(node, ast.FunctionDef) and not node.name.startswith("__"):
                # The stubs also list the deprecated orders of arguments, with names that are of no use.
                names = [arg.arg for arg in (*node.args.args, *node.args.kwonlyargs)][bool(prefix) :]
                if "self" not in names[1:] and not (names[:1] == ["self"] and "foreach" not in node.name):
                    yield prefix + node.name, names


def _from_schemas(torch):
    for module in ("linalg", "fft", "special", "nn.functional"):
        for name, value in vars(attrgetter(module)(torch)).items():
            if inspect.isbuiltin(value) and (packet := getattr(torch.ops.aten, value.__name__, None)):
                for schema in (getattr(packet, overload)._schema for overload in packet.overloads()):
                    if not any(argument.is_out for argument in schema.arguments):
                        yield f"{module}.{name}", [one.name.replace("self", "input") for one in schema.arguments]


def _from_python(torch):
    for module in ("", "Tensor", *MODULES):
        for name, value in vars(attrgetter(module)(torch) if module else torch).items():
            function = (
                value.__init__
                if inspect.isclass(value) and module.startswith(("nn", "optim", "utils", "dis"))
                else value
            )
            if inspect.isfunction(function) and not name.startswith("_"):
                parameters = inspect.signature(function).parameters.values()
                named = (one.name for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY))
                yield f"{module}.{name}".lstrip("."), [name for name in named if name != "self"]


def _refused(function, names):
    """Calls it with each keyword, and then with one that nothing takes, so that the body does not run."""
    refused = []
    while True:
        try:
            function(**{name: 1 for name in (*names, "bogus") if name not in refused})
        except Exception as error:
            if (found := re.search(r"unexpected keyword argument '(\w+)'", str(error))) and found[1] not in (
                *refused,
                "bogus",
            ):
                refused.append(found[1])
                continue
        return sorted(refused)


def faults(torch, signatures):
    """Each name that the runtime has, with the keywords of torch's that it refuses. Also how many were compared."""
    found, compared = {}, 0
    for path, names in signatures.items():
        owner, _, name = path.rpartition(".")
        value = getattr(
            torch.ones(1) if owner == "Tensor" else attrgetter(owner)(torch) if owner else torch, name, None
        )
        # These would take any value, and change the process.
        if callable(value) and names and not re.match(r"(set|use)_[a-z]", name):
            compared += 1
            if refused := _refused(value, names):
                found[path] = refused
    return found, compared


if __name__ == "__main__":
    import torch.utils.checkpoint
    import torch.utils.data

    listed = {}
    for path, names in (*_from_stubs(torch), *_from_schemas(torch)):
        listed[path] = sorted({*listed.get(path, ()), *names})
    print(json.dumps(listed | dict(_from_python(torch))))
