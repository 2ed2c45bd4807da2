"""What surrounds a site, and how stock torch names the accelerator there."""

import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Rule, Safety

from .. import _sites, _vendors

_EXITS = ast.Return | ast.Raise | ast.Continue | ast.Break
_AVAILABLE = ("torch.cuda.is_available", "torch.accelerator.is_available", "torch.accelerator.current_accelerator")


def accelerator(file: PythonFile) -> str:
    """The accelerator that torch was built for, or None. Unlike `is_available()`, it starts no driver."""
    return f"{file.use('torch')}.accelerator.current_accelerator()"


def device_type(file: PythonFile, site: ast.AST, *, may_raise: bool = False, otherwise: str = '"cuda"') -> str:
    """The code for `"cuda"`. The bare accelerator will not do: `.to(None)` silently stays on the CPU."""
    if may_raise or is_guarded(file, site):
        return f"{accelerator(file)}.type"
    return f'getattr({accelerator(file)}, "type", {otherwise})'


def stands_alone(file: PythonFile, node: ast.expr) -> bool:
    """Whether any expression can take the place of `node` without parentheses."""
    parent = file.parent(node)
    if isinstance(parent, ast.Call):
        return parent.func is not node
    if isinstance(parent, ast.Dict):
        return any(key and value is node for key, value in zip(parent.keys, parent.values, strict=True))
    return isinstance(parent, ast.stmt | ast.List | ast.Tuple) or bool(getattr(parent, "arg", None))


def is_ours(file: PythonFile, node: ast.AST) -> bool:
    """Whether `torch.accelerator` may go at `node`. TorchScript cannot compile it."""
    if not _sites.is_ours(file, node) or _vendors.besides(file, node):
        return False
    if _sites.is_decorated(file, node, "torch.jit.", ""):
        return False
    # What `torch.jit.script(model)` goes on to compile cannot be told from here.
    is_in_function = any(isinstance(parent, ast.FunctionDef) for parent in file.ancestors(node))
    return not (is_in_function and file.memo(_scripts_objects))


def _scripts_objects(file: PythonFile) -> bool:
    calls = (node for node in file.nodes_with("script") if isinstance(node, ast.Call))
    return any(file.resolve(call.func) == "torch.jit.script" for call in calls)


def plain_fix(rule: Rule, node: ast.AST, file: PythonFile) -> Finding | None:
    """The portable rule's finding at `node`, if it is sure of the site, and needs no translation at run time."""
    found = next(iter(rule.check(node, file)), None)
    if found is None or found.safety is not Safety.SAFE or not is_ours(file, node):
        return None
    return None if any(b".translate(" in getattr(edit, "text", b"") for edit in found.edits) else found


def is_guarded(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` runs only once a test has found an accelerator."""
    child = node
    for parent in file.ancestors(node):
        if any(child in region and _proves(file, test, outcome) for test, outcome, region in _arms(parent)):
            return True
        child = parent
    return False


def guarded_by(file: PythonFile, test: ast.expr) -> Iterator[ast.AST]:
    """The code that depends on a test, also through a variable that holds its result."""
    whole = test
    while isinstance(parent := file.parent(whole), ast.UnaryOp | ast.BoolOp):
        whole = parent
        yield from (value for value in getattr(parent, "values", ()) if file.span(value) > file.span(test))
    if isinstance(parent, ast.If | ast.IfExp | ast.Assert) and parent.test is whole:
        yield from (node for _, _, region in _arms(parent) for node in region)
        if isinstance(parent, ast.Assert) or (isinstance(parent, ast.If) and isinstance(parent.body[-1], _EXITS)):
            siblings = ast.iter_child_nodes(file.parent(parent) or file.tree)
            yield from (node for node in siblings if isinstance(node, ast.stmt) and node.lineno > parent.lineno)
    elif parent in getattr(statement := file.statement(whole), "decorator_list", ()):
        yield from getattr(statement, "body", ())
    elif isinstance(parent, ast.Assign) and isinstance(flag := parent.targets[0], ast.Name):
        for read in _sites.reads(file, flag, flag.id):
            if not isinstance(file.statement(read), ast.Assign) or isinstance(file.parent(read), ast.IfExp):
                yield from guarded_by(file, read)


def _arms(node: ast.AST) -> list[tuple[ast.expr, bool, list[ast.AST]]]:
    if isinstance(node, ast.If):
        return [(node.test, True, [*node.body]), (node.test, False, [*node.orelse])]
    if isinstance(node, ast.IfExp):
        return [(node.test, True, [node.body]), (node.test, False, [node.orelse])]
    if isinstance(node, ast.BoolOp) and isinstance(node.op, ast.And):
        return [(value, True, [*node.values[index + 1 :]]) for index, value in enumerate(node.values)]
    return []


def _proves(file: PythonFile, test: ast.expr, outcome: bool, follow: bool = True) -> bool:
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _proves(file, operand, not outcome, follow)
        case ast.BoolOp(op=op, values=values) if isinstance(op, ast.And) is outcome:
            return any(_proves(file, value, outcome, follow) for value in values)
        case ast.Name() if follow and len(bindings := file.bindings(test)) == 1:
            value = bindings[0].value if isinstance(bindings[0].node, ast.Name) else None
            return value is not None and _proves(file, value, outcome, False)
    return outcome and isinstance(test, ast.Call) and file.resolve(test.func) in _AVAILABLE
