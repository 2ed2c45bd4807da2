"""Has a module show each of its values, so that two frameworks can be compared by what the source says.

`a * f(b)` becomes `see(4, see(0, a) * see(3, see(1, f)(see(2, b))))`. Each call is still made from the module's own
frame, in the same order.
"""

import ast
from collections import Counter
from typing import Any, NamedTuple

SEE = "__porter_see__"

_RESULTS = (ast.Call, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript)
_COMPILERS = ("jit", "njit", "jitclass", "vectorize", "guvectorize", "cfunc", "stencil")
"""Decorators such as Numba's, which compile bytecode and know no `see`."""
_UNSEEN = -1
"""Stands for an operand that is not shown, so that anything may have gone into it."""
_NEVER_EVALUATED = ("annotation", "returns", "pattern", "type_params")


class Expression(NamedTuple):
    """A place whose value is shown."""

    key: str
    """The same however the module was ported: its name, the line, `name`, and a count of those on the line."""
    path: str
    span: list[int]
    kind: str
    """`call`, `operator` or `write` for a result. `operand` or `callee` for what goes into one."""
    name: str
    """Of the function, the operator or the variable."""
    operands: list[int]
    """For a call, the callee and what it is an attribute of come first."""


def instrument(tree: ast.Module, module: str, path: str, expressions: list[Expression], helpers: str) -> None:
    """Change the tree, and add its places to `expressions`. Calls of `helpers` are a port's, and pass a value on."""
    _Instrumenter(module, path, expressions, helpers).visit(tree)


class _Instrumenter(ast.NodeTransformer):
    def __init__(self, module: str, path: str, expressions: list[Expression], helpers: str) -> None:
        self._module, self._path, self._expressions, self._helpers = module, path, expressions, helpers
        self._counts: Counter[tuple[int, str]] = Counter()

    def generic_visit(self, node: ast.AST) -> ast.AST:
        kept = {field: getattr(node, field) for field in _NEVER_EVALUATED if getattr(node, field, None)}
        vars(node).update(dict.fromkeys(kept))
        super().generic_visit(node)
        vars(node).update(kept)
        return node

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Assert):
            # pytest explains these by their parts.
            return node
        if any(_name(getattr(each, "func", each)) in _COMPILERS for each in getattr(node, "decorator_list", ())):
            return node
        if isinstance(node, _RESULTS):
            return self._operand(node, [])
        if isinstance(node, ast.AugAssign | ast.Assign):
            return self._assignment(node)
        return self.generic_visit(node)

    def _assignment(self, node: ast.AugAssign | ast.Assign) -> Any:
        """A write into a variable's tensor is shown by a statement after it."""
        target = node.target if isinstance(node, ast.AugAssign) else node.targets[0]
        base = (
            target.value if isinstance(target, ast.Subscript) else target if isinstance(node, ast.AugAssign) else None
        )
        if not isinstance(base, ast.Name):
            return self.generic_visit(node)
        operands: list[int] = []
        before, after = (ast.copy_location(ast.Name(base.id, ast.Load()), node) for _ in range(2))
        first = self._shown(before, "operand", base.id, [], operands)
        node.value = self._operand(node.value, operands)
        if isinstance(target, ast.Subscript) and any(isinstance(each, ast.Name) for each in ast.walk(target.slice)):
            operands.append(_UNSEEN)
        name = type(node.op).__name__ if isinstance(node, ast.AugAssign) else "Assign"
        last = self._shown(after, "write", name, operands, [])
        return [ast.copy_location(ast.Expr(first), node), node, ast.copy_location(ast.Expr(last), node)]

    def _operand(self, node: Any, numbers: list[int], kind: str = "operand") -> Any:
        """`node`, shown. Adds the numbers of the places that give its value."""
        own: list[int] = []
        match node:
            case None | ast.Constant() | ast.UnaryOp(operand=ast.Constant()):
                return node
            case _ if not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
                return self.generic_visit(node)
            case ast.Tuple() | ast.List():
                node.elts = [self._operand(each, numbers) for each in node.elts]
                return node
            case ast.Slice():
                node.lower, node.upper = self._operand(node.lower, numbers), self._operand(node.upper, numbers)
                return node
            case ast.Starred():
                node.value = self._operand(node.value, numbers)
                return node
            case ast.Call(func=ast.Attribute(value=ast.Name(id=self._helpers))):
                node.args[0] = self._operand(node.args[0], numbers)
                return node
            case ast.Call():
                name = _name(node.func)
                node.func = self._callee(node.func, own)
                node.args = [self._operand(each, own) for each in node.args]
                for keyword in node.keywords:
                    keyword.value = self._operand(keyword.value, own)
                return self._shown(node, "call", name, own, numbers)
            case ast.BinOp():
                node.left, node.right = self._operand(node.left, own), self._operand(node.right, own)
                return self._shown(node, "operator", type(node.op).__name__, own, numbers)
            case ast.UnaryOp():
                node.operand = self._operand(node.operand, own)
                return self._shown(node, "operator", type(node.op).__name__, own, numbers)
            case ast.Compare():
                node.left = self._operand(node.left, own)
                node.comparators = [self._operand(each, own) for each in node.comparators]
                return self._shown(node, "operator", "Compare", own, numbers)
            case ast.Subscript():
                node.value, node.slice = self._operand(node.value, own), self._operand(node.slice, own)
                return self._shown(node, "operator", "Subscript", own, numbers)
        return self._shown(self.generic_visit(node), kind, _name(node), [], numbers)

    def _callee(self, node: ast.expr, numbers: list[int]) -> ast.expr:
        name, owner = _name(node), list[int]()
        if isinstance(node, ast.Attribute):
            node.value = self._operand(node.value, owner)
        else:
            node = self.visit(node)
        shown = self._shown(node, "callee", name, [], numbers)
        numbers += owner
        return shown

    def _shown(self, node: Any, kind: str, name: str, operands: list[int], numbers: list[int]) -> ast.expr:
        label = name if kind in ("call", "operator") else f"{kind} {name}"
        self._counts[node.lineno, label] += 1
        key = f"{self._module}:{node.lineno}:{label}:{self._counts[node.lineno, label]}"
        span = [node.lineno, node.col_offset, node.end_lineno, node.end_col_offset]
        numbers.append(len(self._expressions))
        self._expressions.append(Expression(key, self._path, span, kind, name, operands))
        call = ast.Call(ast.Name(SEE, ast.Load()), [ast.Constant(numbers[-1]), node], [])
        for part in (call, call.func, call.args[0]):
            ast.copy_location(part, node)
        return call


def _name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", None) or type(node).__name__
