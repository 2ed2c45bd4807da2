"""The calls that take Triton's launch options."""

import ast

from porter.rule import PythonFile

from .._analysis.values import values_of


def is_launch(node: ast.AST | None) -> bool:
    """Whether `node` has the shape of `kernel[grid](...)`."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)


def is_config(file: PythonFile, node: ast.AST | None) -> bool:
    """Whether `node` makes one of an autotuner's candidates."""
    return isinstance(node, ast.Call) and (file.resolve(node.func) or "") in (
        "triton.Config",
        "triton.runtime.Config",
        "triton.runtime.autotuner.Config",
    )


def numbers(file: PythonFile, node: ast.AST | None, depth: int = 3) -> set[int]:
    """The integers that an expression is seen to be: its literals, also through choices, caps, tables and variables."""
    parts: list[ast.expr] = []
    match node:
        case ast.Constant(value=int(value)):
            return {value}
        case ast.IfExp(body=body, orelse=other):
            parts = [body, other]
        case ast.Call(func=ast.Name(id="min"), args=parts):
            caps = [each.value for each in parts if isinstance(each, ast.Constant) and isinstance(each.value, int)]
            if caps:
                return {min(caps)}
        case ast.BoolOp(op=ast.Or(), values=parts) | ast.Call(func=ast.Name(id="int" | "max"), args=parts):
            pass
        case ast.Call(func=ast.Attribute(attr="get"), args=[_, default]):
            parts = [default]
        case ast.Subscript(value=table, slice=key) if depth and not isinstance(key, ast.Constant | ast.Slice):
            parts, depth = _items(file, table), depth - 1
        case ast.Name() if depth:
            parts, depth = sources(file, node), depth - 1
    return {number for part in parts for number in numbers(file, part, depth)}


def sources(file: PythonFile, name: ast.Name) -> list[ast.expr]:
    """What is assigned to a variable, what a loop gives it, and its default."""
    found = []
    for binding in file.bindings(name):
        holder = file.parent(binding.node)
        if binding.value is not None:
            found.append(binding.value)
        elif isinstance(holder, ast.For | ast.comprehension) and holder.target is binding.node:
            found += _items(file, holder.iter)
    return found


def _items(file: PythonFile, table: ast.expr) -> list[ast.expr]:
    """Of a list, a tuple or a dict that is spelt out, here or in a variable."""
    tables = values_of(file, table)
    return [
        *(item for each in tables if isinstance(each, ast.List | ast.Tuple) for item in each.elts),
        *(item for each in tables if isinstance(each, ast.Dict) for item in each.values),
    ]
