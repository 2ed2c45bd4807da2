"""What a test for a GPU guards. Ported alone, it would lead another GPU into code that still needs CUDA."""

import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Site

from .device_literals import read_literal
from .flow.storage import references
from .objects import Function, Objects, attributes
from .syntax import EXITS, arms, called, identifier, statements_after
from .values import reads
from .vendor_tests import is_gpu_query

ON_THE_CPU = "on another GPU this will run on the CPU"
_MOST_FLAGS = 2
"""How many variables or functions a test's result is followed through."""
_KEEP_THE_ANSWER = ("bool", "int", "range")


def with_guarded(file: PythonFile, finding: Finding, *uses: ast.expr) -> Finding:
    """The fix of some members of `torch.cuda`, held to the fixes of what those that are tests guard."""
    for use in uses:
        if is_gpu_query(file.resolve(use) or ""):
            finding = with_arms(file, finding, called(file, use) or use)
    return finding


def with_arms(file: PythonFile, finding: Finding, test: ast.expr) -> Finding:
    """The fix of a test, held to the fixes of what it guards."""
    regions = _guarded_by(file.memo(Objects), file, test, _MOST_FLAGS)
    guarded = [(site, moves and _is_an_arm(home, top)) for home, top in regions for site, moves in _sites(home, top)]
    return finding.needing((site for site, _ in guarded), ON_THE_CPU if any(picks for _, picks in guarded) else "")


def _is_an_arm(file: PythonFile, node: ast.AST) -> bool:
    return isinstance(file.parent(node), ast.If | ast.IfExp)


def _sites(file: PythonFile, top: ast.AST) -> Iterator[tuple[Site, bool]]:
    """Each CUDA site, and whether it puts work on the GPU."""
    for node in file.nodes_with("cuda", top) if b"cuda" in file.data[slice(*file.span(top))] else ():
        if literal := read_literal(file, node):
            yield file.site(literal.node), True
        elif isinstance(node, ast.Attribute) and node.attr == "cuda":
            yield file.site(node), called(file, node) is not None
    for node in file.nodes_with("CUDA", top) if b".CUDA" in file.data[slice(*file.span(top))] else ():
        owner = file.memo(Objects).class_of(file, node.value) if isinstance(node, ast.Attribute) else None
        members = owner.file.names_in(owner.node).get("CUDA", ()) if owner else ()
        yield from ((owner.file.site(member.value), True) for member in members if owner and member.value)
    for name, bindings in (
        file.names_in(file.tree).items() if b"torch.cuda " in file.data or b"import cuda" in file.data else ()
    ):
        aliases = [each.node for each in bindings if f"{each.imported}.".startswith("torch.cuda.")]
        if aliases and any(isinstance(node, ast.Name) and node.id == name for node in file.nodes_with(name, top)):
            yield file.site(aliases[0]), False


def _guarded_by(objects: Objects, file: PythonFile, test: ast.expr, flags: int) -> Iterator[tuple[PythonFile, ast.AST]]:
    """The code that depends on a test, also through the variables and functions that give its result."""
    whole = test
    regions: list[ast.AST] = []
    holders: list[ast.AST | None] = []
    while isinstance(parent := file.parent(whole), ast.expr) and _keeps_the_answer(parent):
        whole = parent
        regions += (value for value in getattr(parent, "values", ()) if file.span(value) > file.span(test))
        holders += [parent] if isinstance(parent, ast.NamedExpr) else []
    if isinstance(parent, ast.If | ast.IfExp | ast.Assert) and parent.test is whole:
        regions += (node for _, _, region in arms(parent) for node in region)
        if isinstance(parent, ast.Assert) or (isinstance(parent, ast.If) and isinstance(parent.body[-1], EXITS)):
            regions += statements_after(file, parent)
    elif isinstance(parent, ast.For | ast.While):
        regions += parent.body
    elif isinstance(parent, ast.comprehension):
        regions += [file.parent(parent) or parent]
    elif parent in getattr(statement := file.statement(whole), "decorator_list", ()):
        regions += getattr(statement, "body", ())
    else:
        holders.append(parent)
    for holder in holders if flags else ():
        for home, read in _readers(objects, file, holder):
            yield from _guarded_by(objects, home, read, flags - 1)
    yield from ((file, region) for region in regions)


def _keeps_the_answer(node: ast.expr) -> bool:
    is_converted = isinstance(node, ast.Call) and identifier(node) in _KEEP_THE_ANSWER
    return is_converted or isinstance(node, ast.UnaryOp | ast.BoolOp | ast.Compare | ast.NamedExpr)


def _readers(objects: Objects, file: PythonFile, holder: ast.AST | None) -> Iterator[tuple[PythonFile, ast.expr]]:
    """The expressions that give what an assignment stores or a function returns."""
    match holder.targets[0] if isinstance(holder, ast.Assign) else getattr(holder, "target", holder):
        case ast.Name(id=name) as flag:
            yield from ((file, read) for read in reads(file, flag, name))
            yield from objects.importers(file, name) if file.scope(flag) is file.tree else ()
        case ast.Attribute(attr=name, value=owner, ctx=ast.Store()):
            yield from (
                (file, at) for at in attributes(file, name, ast.Load) if file.text(at.value) == file.text(owner)
            )
        case ast.Return() as result if isinstance(function := file.scope(result), Function):
            yield from ((home, called(home, node) or node) for home, node in references(objects, file, function))
