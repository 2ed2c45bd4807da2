"""What a test for a GPU guards. Ported alone, it would lead another GPU into code that still needs CUDA."""

import ast
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from porter.rule import Finding, PythonFile, Site

from .device_literals import read_literal
from .flow.storage import references
from .modules import remembered
from .objects import Function, Objects, attributes
from .syntax import arms, called, guards_the_rest, identifier, statements_after
from .values import reads
from .vendor_tests import is_gpu_query

ON_THE_CPU = "on another GPU this will run on the CPU"
_MOST_FLAGS = 2
"""How many variables or functions a test's result is followed through."""
_KEEP_THE_ANSWER = ("bool", "int", "range")


class _Guarded(NamedTuple):
    sites: tuple[Site, ...]
    picks_device: bool


def with_guarded(file: PythonFile, finding: Finding, *uses: ast.expr) -> Finding:
    """The fix of some members of `torch.cuda`, held to the fixes of what those that are tests guard."""
    for use in uses:
        if is_gpu_query(file.resolve(use) or ""):
            finding = with_arms(file, finding, called(file, use) or use)
    return finding


def with_arms(file: PythonFile, finding: Finding, test: ast.expr) -> Finding:
    """The fix of a test, held to the fixes of what it guards."""
    sites, picks = _guarded_by(file.memo(Objects), file, test, _MOST_FLAGS)
    return finding.needing(sites, ON_THE_CPU if picks else "")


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


def _guarded_by(objects: Objects, file: PythonFile, test: ast.expr, flags: int) -> _Guarded:
    """The sites that depend on a test, also through the variables and functions that give its result."""
    whole = test
    regions: list[ast.AST] = []
    holders: list[ast.AST | None] = []
    while isinstance(parent := file.parent(whole), ast.expr) and _keeps_the_answer(parent):
        whole = parent
        regions += (value for value in getattr(parent, "values", ()) if file.span(value) > file.span(test))
        holders += [parent] if isinstance(parent, ast.NamedExpr) else []
    if isinstance(parent, ast.If | ast.IfExp | ast.Assert) and parent.test is whole:
        regions += (node for _, _, region in arms(parent) for node in region)
        if guards_the_rest(parent):
            regions += statements_after(file, parent)
    elif isinstance(parent, ast.For | ast.While):
        regions += parent.body
    elif isinstance(parent, ast.comprehension):
        regions += [file.parent(parent) or parent]
    elif parent in getattr(statement := file.statement(whole), "decorator_list", ()):
        regions += getattr(statement, "body", ())
    else:
        holders.append(parent)
    own = [(site, moves and _is_an_arm(file, top)) for top in regions for site, moves in _sites(file, top)]
    further = [_through(objects, file, holder, flags - 1) for holder in holders if flags]
    return _joined([*further, _Guarded(tuple(site for site, _ in own), any(picks for _, picks in own))])


def _joined(parts: Iterable[_Guarded]) -> _Guarded:
    """A lone part stays the same object, so that all the writers of a flag share one."""
    some = [part for part in parts if part.sites]
    if len(some) == 1:
        return some[0]
    return _Guarded(tuple(chain.from_iterable(part.sites for part in some)), any(part.picks_device for part in some))


def _keeps_the_answer(node: ast.expr) -> bool:
    is_converted = isinstance(node, ast.Call) and identifier(node) in _KEEP_THE_ANSWER
    return is_converted or isinstance(node, ast.UnaryOp | ast.BoolOp | ast.Compare | ast.NamedExpr)


def _through(objects: Objects, file: PythonFile, holder: ast.AST | None, flags: int) -> _Guarded:
    """The sites that depend on what an assignment stores or a function returns."""
    match holder.targets[0] if isinstance(holder, ast.Assign) else getattr(holder, "target", holder):
        case ast.Name(id=name) as flag if bindings := file.bindings(flag):
            return _by_variable(objects, file, bindings[0].node, name, file.scope(flag) is file.tree, flags)
        case ast.Attribute(attr=name, value=owner, ctx=ast.Store()):
            return _by_attribute(objects, file, file.text(owner), name, flags)
        case ast.Return() as result if isinstance(function := file.scope(result), Function):
            return _by_function(objects, file, function, flags)
    return _joined(())


@remembered
def _by_variable(
    objects: Objects, file: PythonFile, binder: ast.AST, name: str, is_global: bool, flags: int
) -> _Guarded:
    readers = [
        *((file, read) for read in reads(file, binder, name)),
        *(objects.importers(file, name) if is_global else ()),
    ]
    return _joined(_guarded_by(objects, home, read, flags) for home, read in readers)


@remembered
def _by_attribute(objects: Objects, file: PythonFile, owner: str, name: str, flags: int) -> _Guarded:
    readers = (at for at in attributes(file, name, ast.Load) if file.text(at.value) == owner)
    return _joined(_guarded_by(objects, file, read, flags) for read in readers)


@remembered
def _by_function(objects: Objects, file: PythonFile, function: Function, flags: int) -> _Guarded:
    readers = references(objects, file, function)
    return _joined(_guarded_by(objects, home, called(home, node) or node, flags) for home, node in readers)
