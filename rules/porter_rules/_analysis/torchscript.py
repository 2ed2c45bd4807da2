"""The functions of a file that TorchScript compiles, which it reaches from a decorator or from a call of `script`."""

import ast
from collections.abc import Iterator

from porter.rule import PythonFile

from .context import is_scripted, tests_around
from .syntax import argument

_SCRIPT = "torch.jit.script"
_LEFT_IN_PYTHON = {"torch.jit.ignore", "torch.jit.unused"}


def may_be_scripted(file: PythonFile, node: ast.AST) -> bool:
    """Whether the file hands TorchScript the function around `node`, or one that calls it. It may run as Python too."""
    if b"script" not in file.data or _is_only_for_python(file, node):
        return False
    return is_scripted(file, node) or file.scope(node) in file.memo(_compiled)


def _is_only_for_python(file: PythonFile, node: ast.AST) -> bool:
    """TorchScript skips the arm that `torch.jit.is_scripting()` rules out."""
    for test, outcome in tests_around(file, node):
        is_negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
        asked = getattr(getattr(test, "operand", test), "func", None)
        if asked and file.resolve(asked) == "torch.jit.is_scripting" and outcome is is_negated:
            return True
    return False


def _compiled(file: PythonFile) -> set[ast.AST]:
    pending: list[ast.AST] = []
    for node in file.nodes_with("script"):
        if isinstance(node, ast.Name | ast.Attribute) and (file.resolve(node) or "").startswith(_SCRIPT):
            holder = file.parent(node)
            if isinstance(holder, ast.FunctionDef):
                pending.append(holder)
            elif isinstance(holder, ast.Call) and (given := argument(holder, 0, "obj")):
                pending.append(given)
    seen: set[ast.AST] = set()
    while pending:
        node = pending.pop()
        if node not in seen and _LEFT_IN_PYTHON.isdisjoint(_decorators(file, node)):
            seen.add(node)
            pending += _reached_from(file, node)
    return {node for node in seen if isinstance(node, ast.FunctionDef)}


def _decorators(file: PythonFile, node: ast.AST) -> set[str | None]:
    return {file.resolve(getattr(each, "func", each)) for each in getattr(node, "decorator_list", ())}


def _reached_from(file: PythonFile, node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.FunctionDef(body=body):
            calls = (each for part in body for each in file.walk(part) if isinstance(each, ast.Call))
            yield from (call.func for call in calls if not _is_only_for_python(file, call))
        case ast.ClassDef(body=body):
            # A module's `__init__` runs as Python.
            methods = (each for each in body if isinstance(each, ast.FunctionDef))
            yield from (it for it in methods if it.name == "forward" or "torch.jit.export" in _decorators(file, it))
        case ast.Name():
            yield from (binding.value or binding.node for binding in file.bindings(node))
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            yield from _members(file, node, name)
        case ast.Call():
            yield from _modules(file, node)


def _members(file: PythonFile, use: ast.AST, name: str) -> Iterator[ast.AST]:
    """The method of that name in the class around `use`, and the values that the class assigns to it."""
    owner = next((each for each in file.ancestors(use) if isinstance(each, ast.ClassDef)), None)
    for node in file.walk(owner) if owner else ():
        match node:
            case ast.FunctionDef() if node.name == name:
                yield node
            case ast.Assign(targets=[ast.Attribute(attr=attr)], value=value) if attr == name:
                yield value


def _modules(file: PythonFile, call: ast.Call) -> Iterator[ast.AST]:
    """What `Net().cuda()` and `Sequential(Net(), head)` are made of. A function that builds one runs as Python."""
    if isinstance(call.func, ast.Name):
        yield from (each.node for each in file.bindings(call.func) if isinstance(each.node, ast.ClassDef))
    elif isinstance(call.func, ast.Attribute):
        yield call.func.value
    if (file.resolve(call.func) or "").startswith(("torch.nn.", f"{file.options.runtime_module}.")):
        yield from call.args
