"""What a node is, from its own shape and its parent's."""

import ast
import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise
from typing import Any, TypeGuard

from porter.rule import PythonFile

_NAME_FIELDS: dict[type, str] = {ast.Name: "id", ast.Attribute: "attr", ast.alias: "name", ast.ImportFrom: "module"}
_IMPORTS = ast.Import | ast.ImportFrom
EXITS = ast.Return | ast.Raise | ast.Continue | ast.Break


def argument(call: ast.Call, position: int | None, keyword: str) -> ast.expr | None:
    """The expression that a call gives for one parameter, if it is plain to see."""
    leading = [] if position is None else call.args[: position + 1]
    if len(leading) - 1 == position and not any(isinstance(each, ast.Starred) for each in leading):
        return leading[-1]
    return next((each.value for each in call.keywords if each.arg == keyword), None)


def call_taking(file: PythonFile, node: ast.AST) -> ast.Call | None:
    """The call of which `node` is an argument."""
    parent = file.parent(node)
    parent = file.parent(parent) if isinstance(parent, ast.keyword) else parent
    return parent if isinstance(parent, ast.Call) and parent.func is not node else None


def called(file: PythonFile, node: ast.AST) -> ast.Call | None:
    """The call of which `node` is the function."""
    parent = file.parent(node)
    return parent if isinstance(parent, ast.Call) and parent.func is node else None


def in_runtime(file: PythonFile, node: ast.AST) -> bool:
    """Whether an expression is a name of the runtime, or a call of one: a site that is already ported."""
    name = file.resolve(node.func if isinstance(node, ast.Call) else node) or ""
    return name.startswith(f"{file.options.runtime_module}.")


def is_static(file: PythonFile, node: ast.AST) -> bool:
    """Whether a string stands where no call can: in an annotation, a `Literal` or a pattern, or as a docstring."""
    is_pattern = any(isinstance(parent, ast.pattern) for parent in file.ancestors(node))
    is_docstring = isinstance(file.parent(node), ast.Expr)
    return is_pattern or is_docstring or is_in_annotation(file, node) or is_in_literal_type(file, node)


@cache
def words(identifier: str) -> tuple[str, ...]:
    """The lower-case words of a snake-case or camel-case name."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", identifier))


def identifier(node: ast.AST) -> str:
    """The last name in a name, attribute, call or import; empty for anything else."""
    while type(node) is ast.Call:
        node = node.func
    field = _NAME_FIELDS.get(type(node))
    return (field and getattr(node, field)) or ""


def class_around(file: PythonFile, node: ast.AST) -> ast.ClassDef | None:
    """The nearest class that holds `node`."""
    return next((parent for parent in file.ancestors(node) if isinstance(parent, ast.ClassDef)), None)


def is_self(node: ast.AST) -> bool:
    """Whether `node` is `self` or `cls`."""
    return isinstance(node, ast.Name) and node.id in ("self", "cls")


def is_super(node: ast.AST) -> bool:
    """Whether `node` is a call of `super`."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "super"


def imported_name(file: PythonFile, alias: ast.alias) -> str:
    """The dotted name that one part of an import statement names."""
    return _prefix(file.statement(alias)) + alias.name


def _prefix(statement: ast.AST) -> str:
    return f"{'.' * statement.level}{statement.module or ''}." if isinstance(statement, ast.ImportFrom) else ""


def meaning(file: PythonFile, node: ast.Attribute | ast.Name | ast.alias) -> str:
    """The dotted name of a site. A plain alias such as `gpu = torch.cuda` is ported where it is assigned."""
    if isinstance(node, ast.alias):
        return imported_name(file, node)
    return file.resolve(node, aliases=isinstance(node, ast.Attribute)) or ""


def cuda_member(file: PythonFile, node: ast.AST) -> str | None:
    """The path below `torch.cuda` that a site means, before or after its port: `nvtx.range_push`."""
    name = imported_name(file, node) if isinstance(node, ast.alias) else file.resolve(node) or ""
    for root in ("torch.cuda.", f"{file.options.runtime_module}.gpu."):
        if name.startswith(root):
            return name.removeprefix(root)
    return None


def is_in_literal_type(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is in a `Literal[...]`, which is a type and no value."""
    subscripts = (parent for parent in file.ancestors(node) if isinstance(parent, ast.Subscript))
    return any(file.text(subscript.value).endswith("Literal") for subscript in subscripts)


def string_text(node: ast.Constant | ast.JoinedStr, field: str) -> str:
    """A string's text, with `field` in place of each of an f-string's."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return "".join(str(part.value) if isinstance(part, ast.Constant) else field for part in parts)


def is_unpacking(call: ast.Call) -> bool:
    """Whether a call has a `*` or a `**`, and so may pass any argument."""
    return any(isinstance(each, ast.Starred) for each in call.args) or any(not each.arg for each in call.keywords)


def imported_names(node: ast.AST) -> list[str]:
    """`imported_name` for each part of an import statement. Empty for any other node."""
    return [_prefix(node) + alias.name for alias in node.names] if isinstance(node, _IMPORTS) else []


def imports(node: ast.AST, *packages: str) -> bool:
    """Whether `node` imports one of the packages, or something in it."""
    return any(f"{name}.".startswith(f"{package}.") for name in imported_names(node) for package in packages)


def is_in_annotation(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is part of a parameter's, a result's or a variable's annotation."""
    pairs = pairwise((node, *file.ancestors(node)))
    return any(
        child in (getattr(parent, "annotation", None), getattr(parent, "returns", None)) for child, parent in pairs
    )


def arms(node: ast.AST) -> list[tuple[ast.expr, bool, list[ast.AST]]]:
    """Each test of a node, with an outcome and the code that runs only then."""
    if isinstance(node, ast.If):
        return [(node.test, True, [*node.body]), (node.test, False, [*node.orelse])]
    if isinstance(node, ast.IfExp):
        return [(node.test, True, [node.body]), (node.test, False, [node.orelse])]
    if isinstance(node, ast.BoolOp):
        goes_on = isinstance(node.op, ast.And)
        return [(value, goes_on, [*node.values[index + 1 :]]) for index, value in enumerate(node.values)]
    return []


def is_within(node: Any, outer: Any) -> bool:
    """Whether one node lies inside another, by their places."""
    if not hasattr(node, "lineno"):
        return False
    start, end = (outer.lineno, outer.col_offset), (outer.end_lineno, outer.end_col_offset)
    return bool(start <= (node.lineno, node.col_offset) and (node.end_lineno, node.end_col_offset) <= end)


def quoted_list(file: PythonFile, items: Iterable[str]) -> str:
    """A list of strings, in the quotes that the file prefers."""
    quote = "'" if file.data.count(b"'") > file.data.replace(b'"""', b"").count(b'"') else '"'
    return f"[{', '.join(quote + item + quote for item in items)}]"


def is_called_later(file: PythonFile, node: ast.expr) -> bool:
    """Whether a function or class is subclassed, handed on, chosen or tabled. A plain alias resolves at its calls."""
    parent, taker = file.parent(node), call_taking(file, node)
    if taker is not None:
        is_looked_at = identifier(taker) in (
            "cast",
            "hasattr",
            "isinstance",
            "issubclass",
            "object",
            "setattr",
            "signature",
            "wraps",
        )
        return not is_looked_at and not any(each.arg in ("device", "map_location") for each in taker.keywords)
    if isinstance(parent, ast.Assign):
        return not isinstance(target := parent.targets[0], ast.Name) or len(file.bindings(target)) > 1
    return isinstance(parent, ast.ClassDef | ast.Dict | ast.IfExp | ast.BoolOp | ast.arguments | ast.Return)


def guards_the_rest(node: ast.AST) -> TypeGuard[ast.Assert | ast.If]:
    """Whether it is an assertion or an early exit, whose test decides if the statements after it run."""
    return isinstance(node, ast.Assert) or (isinstance(node, ast.If) and isinstance(node.body[-1], EXITS))


def statements_after(file: PythonFile, statement: ast.stmt) -> list[ast.stmt]:
    """The rest of the block that holds a statement."""
    blocks = (getattr(file.parent(statement), name, []) for name in ("body", "orelse", "finalbody"))
    return next((block[block.index(statement) + 1 :] for block in blocks if statement in block), [])
