"""The calls that take Triton's launch options."""

import ast

from porter.rule import PythonFile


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
    """The integers that an expression is seen to give: its literals, also through choices, caps and variables."""
    parts: list[ast.AST | None] = []
    match node:
        case ast.Constant(value=int(value)):
            return {value}
        case ast.IfExp(body=body, orelse=other):
            parts = [body, other]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            parts = [*items]
        case ast.Call(func=ast.Name(id="min"), args=args):
            caps = [each.value for each in args if isinstance(each, ast.Constant) and isinstance(each.value, int)]
            if caps:
                return {min(caps)}
            parts = [*args]
        case ast.Call(func=ast.Name(id="max"), args=args):
            parts = [*args]
        case ast.Name() if depth:
            return {number for each in sources(file, node) for number in numbers(file, each, depth - 1)}
    return {number for part in parts for number in numbers(file, part, depth)}


def sources(file: PythonFile, name: ast.Name) -> list[ast.expr]:
    """What is assigned to a variable, what a loop takes it from, and its default."""
    found = []
    for binding in file.bindings(name):
        holder = file.parent(binding.node)
        if binding.value is not None:
            found.append(binding.value)
        elif isinstance(holder, ast.For | ast.comprehension) and holder.target is binding.node:
            found.append(holder.iter)
        elif isinstance(holder, ast.arguments):
            pairs = zip((*holder.posonlyargs, *holder.args)[::-1], holder.defaults[::-1], strict=False)
            named = zip(holder.kwonlyargs, holder.kw_defaults, strict=True)
            found += [default for parameter, default in (*pairs, *named) if parameter is binding.node and default]
    return found
