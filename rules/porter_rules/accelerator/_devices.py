"""The edits that turn a device string, `.cuda()` or `.is_cuda` into stock torch."""

import ast
from typing import NamedTuple

from porter.rule import Edit, PythonFile, Site

from .._analysis.device_literals import respell_literal
from .._analysis.flow.arguments import outside_lookup
from .._analysis.flow.verdicts import Verdict, judge, portable_literal, requires_gpu
from .._analysis.modules import remembered
from .._analysis.objects import Objects
from .._analysis.syntax import argument, called, identifier, is_unpacking
from .._analysis.tensors import is_cuda_move, is_cuda_test, is_move_of_base, is_unbound
from ._context import device_type, may_use_accelerator, stands_alone

_TAKES_A_COMPARISON = (ast.BoolOp, ast.IfExp, ast.comprehension, ast.GeneratorExp, ast.ListComp)


class Stock(NamedTuple):
    """The port of one site."""

    site: ast.expr
    edits: list[Edit]
    doubt: str = ""
    """Why the edits are unsafe."""
    partners: tuple[Site, ...] = ()


def stock_literal(file: PythonFile, node: ast.AST) -> Stock | None:
    """The port of a string that is surely torch's device, and meets no value that would need translating."""
    literal = portable_literal(file, node)
    # A file that does not import torch may have to run without it.
    if not literal or not file.lines_with("torch") or isinstance(file.parent(literal.node), ast.MatchValue):
        return None
    judgement = judge(file, literal)
    needs_runtime = judgement.outside or outside_lookup(file, literal.node)
    if judgement.verdict is not Verdict.PORT or needs_runtime or not may_use_accelerator(file, node):
        return None
    kind = device_type(file, node, may_raise=requires_gpu(file, literal))
    return Stock(literal.node, respell_literal(file, literal, kind), partners=judgement.partners)


def stock_member(file: PythonFile, node: ast.Attribute) -> Stock | None:
    """The port of `.cuda()` or `.is_cuda`."""
    found = None
    if is_cuda_test(file, node):
        found = _test(file, node)
    elif (
        is_cuda_move(file, node)
        and not (is_move_of_base(file, node) or is_unbound(file, node))
        and (call := called(file, node))
    ):
        found = _move(file, node, call)
    if found is None or not may_use_accelerator(file, node):
        return None
    if _is_defined(file.memo(Objects), node.attr):
        doubt = f"the project gives `{node.attr}` to objects of its own; the fix is right only for a tensor or a module"
        return found._replace(doubt=doubt)
    return found


@remembered
def _is_defined(objects: Objects, name: str) -> bool:
    return any(_defines(each, name) for home in objects.definers(name) for each in home.nodes_with(name))


def _defines(node: ast.AST, name: str) -> bool:
    if isinstance(node, ast.Attribute):
        return node.attr == name and isinstance(node.ctx, ast.Store)
    return isinstance(node, ast.FunctionDef) and node.name == name


def _test(file: PythonFile, node: ast.Attribute) -> Stock:

    start, end = file.span(node)
    parent, kind = file.parent(node), device_type(file, node, otherwise="None")
    name = (end - len("is_cuda"), end)
    if isinstance(parent, ast.UnaryOp) and file.text((file.span(parent)[0], start)) == "not ":
        edits = [file.replace((start - len("not "), start), ""), file.replace(name, f"device.type != {kind}")]
    elif isinstance(parent, _TAKES_A_COMPARISON) or stands_alone(file, node):
        edits = [file.replace(name, f"device.type == {kind}")]
    else:
        edits = [file.insert(start, "("), file.replace(name, f"device.type == {kind})")]
    return Stock(node, edits)


def _move(file: PythonFile, method: ast.Attribute, call: ast.Call) -> Stock | None:

    if len(call.args) > 1 or is_unpacking(call):
        return None
    end = file.span(method)[1]
    edits = [file.replace((end - len("cuda"), end), "to")]
    given, kind = argument(call, 0, "device"), device_type(file, call, may_raise=True)
    doubt = ""
    if given is None:
        edits += file.add_argument(call, f"device={kind}" if call.keywords else kind)
    elif isinstance(given, ast.Constant) and given.value is None:
        edits.append(file.replace(given, kind))
    elif not _names_a_card(file, given):
        doubt = f"the fix is right unless `{file.text(given)}` can be `None`, for which `.to` moves nothing"
    return Stock(call, edits, doubt)


def _names_a_card(file: PythonFile, value: ast.expr) -> bool:
    """Whether a value is never `None`, to judge by how it is made, or else by its name."""
    bindings = file.bindings(value) if isinstance(value, ast.Name) else []
    values = [binding.value for binding in bindings]
    if any(isinstance(each, ast.Constant) and each.value is None for each in values):
        return False
    is_assigned = bool(bindings) and all(isinstance(binding.node, ast.Name) for binding in bindings)
    return _is_a_card(value) or (is_assigned and all(each and _is_a_card(each) for each in values))


def _is_a_card(value: ast.expr) -> bool:

    name = identifier(value).lower()
    is_made = isinstance(value, ast.Call) and name in ("int", "device", "current_device", "current_device_index")
    return is_made or name.endswith("rank") or isinstance(value, ast.Constant | ast.BinOp | ast.JoinedStr)
