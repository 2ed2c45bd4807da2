"""Devices that were saved in a checkpoint or a pickle. `map_location` moves its tensors, and leaves such a name."""

import ast
import re

from porter.rule import PythonFile

from ..context import assumes_cuda
from ..naming import names_device, names_settings
from ..objects import Function, Objects, name_of
from ..syntax import call_taking, called, identifier, words
from ..values import arrivals
from .arguments import lookup_key
from .leads import Value, key_of
from .origins import origin

_LOADERS = (
    r"(torch(\.serialization)?|(cloud|_)?pickle|dill|joblib|numpy)\.loads?|pandas\.read_pickle"
    r"|yaml\.(safe_|full_|unsafe_)?load_all"
)
_TENSORS = {"weight", "weights", "bias", "tensor", "tensors", "param", "params", "dict"}
"""The last words of names under which tensors are saved, as in `state_dict`."""


def is_saved_device(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` takes a device's name out of what was loaded: `ckpt["device"]`, `torch.load(p)["args"].device`."""
    holder = _holder(node)
    if holder is None or not names_device(_name(node)):
        return False
    is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load) and not called(file, node)
    if not is_read or not (is_loaded(file, holder) or _is_loaded_afar(file, holder)):
        return False
    return is_sure(file, node) or not any(_is_tensors(each) for each in _way_back(file, holder))


def _is_tensors(node: ast.AST) -> bool:
    is_plain = any(each.arg == "weights_only" and key_of(each.value) for each in getattr(node, "keywords", ()))
    return is_plain or not _TENSORS.isdisjoint(words(_name(node))[-1:])


def is_sure(file: PythonFile, node: ast.AST) -> bool:
    """Whether a saved device is worth an edit. Every tensor has a `device`, which needs none."""
    if not isinstance(node, ast.Attribute) or node.attr != "device":
        return True
    names = [_name(each) for each in _way_back(file, node.value)]
    is_settings = any(names_settings(name) or name == "hyper_parameters" for name in names)
    return is_settings or _names_checkpoint(names[0]) or assumes_cuda(file)


def is_loaded(file: PythonFile, node: ast.AST) -> bool:
    """Whether an expression is a checkpoint or a pickle, or a part of one."""
    return any(
        _loads(file, each) if isinstance(each, ast.Call) else _names_checkpoint(identifier(each))
        for each in _way_back(file, node)
    )


def _is_loaded_afar(file: PythonFile, node: ast.expr) -> bool:
    """`is_loaded` through an attribute, a parameter or a return. The search is slow, so a name must lead to it."""
    if not (loads := file.memo(_loader_calls)):
        return False
    way = [each for each in _way_back(file, node) if isinstance(each, ast.expr)]
    owners = (each for each in file.ancestors(node) if isinstance(each, Function | ast.ClassDef))
    if file.memo(_receivers).isdisjoint(map(name_of, (*way, *owners))):
        return False
    openings = (opening for each in way for opening in origin(file.memo(Objects), Value(file, each)).openings)
    return any(opening.node in loads for opening in openings)


def _loader_calls(file: PythonFile) -> set[ast.Call]:
    lines = sorted({line for word in (b"load(", b"loads(", b"read_pickle(") for line in file.lines.holding(word)})
    return {node for node in file.nodes_on(lines) if isinstance(node, ast.Call) and _loads(file, node)}


def _receivers(file: PythonFile) -> set[str]:
    """The names of what a loaded object is stored as, given to or returned from."""
    found: list[ast.AST] = []
    for end in (end for call in file.memo(_loader_calls) for end in (call, *arrivals(file, call))):
        match file.parent(end):
            case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
                found += getattr(target, "elts", [target])
            case ast.Return():
                found.append(file.scope(end))
            case _ if taker := call_taking(file, end):
                found.append(taker)
    return {name_of(each) for each in found} - {""}


def _loads(file: PythonFile, call: ast.Call) -> bool:
    is_projects = "load" in words(identifier(call)) and _names_checkpoint(identifier(call))
    return is_projects or re.fullmatch(_LOADERS, file.resolve(call.func) or "") is not None


def _names_checkpoint(name: str) -> bool:
    return words(name)[-1:] in (("checkpoint",), ("ckpt",))


def _way_back(file: PythonFile, node: ast.AST) -> list[ast.AST]:
    """An expression, and the objects and variables that its value is taken from."""
    found = [node]
    for each in found:
        earlier: list[ast.AST | None] = [_holder(each)]
        for binding in file.bindings(each) if isinstance(each, ast.Name) else ():
            binder = file.parent(binding.node)
            earlier.append(binding.value or getattr(binder, "iter", None) or getattr(binder, "context_expr", None))
        found += (source for source in earlier if source and source not in found)
    return found


def _holder(node: ast.AST) -> ast.expr | None:
    if isinstance(node, ast.Call) and lookup_key(node):
        return node.args[0] if identifier(node) == "getattr" else getattr(node.func, "value", None)
    return node.value if isinstance(node, ast.Attribute | ast.Subscript) else None


def _name(node: ast.AST) -> str:
    key = node.slice if isinstance(node, ast.Subscript) else lookup_key(node)
    return str(key_of(key)) if key else identifier(node)
