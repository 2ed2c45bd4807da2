"""Finds the tests for a GPU that pick something of NVIDIA's, and so must not become true on other GPUs."""

import ast
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from porter.rule import PythonFile

from .._facts import nvidia
from .._facts.libraries import Library, kind_of
from .._facts.packages import IMPORT_WORDS, by_module
from .._facts.vendors import PLUGINS
from .device_literals import read_literal
from .fallbacks import has_fallback, has_other_way
from .library_names import NAMES, has_equivalent, is_redirecting
from .modules import is_own_package
from .naming import names_device, names_settings
from .regions import Regions
from .syntax import EXITS, identifier, imported_names, is_self, words
from .values import values_of
from .vendor_tests import CUDA, GPU_QUERIES, asks_for_cuda, is_gpu_query, proves

_WORDS = frozenset(
    word.encode()
    for word in (*IMPORT_WORDS, *nvidia.STRING_WORDS, *nvidia.PICKED_WORDS, *nvidia.CALL_WORDS)
    if word != CUDA
)
_CUDA_PYTHON = rb"from cuda\b|import cuda\b|\bpycuda|numba"
_CUDA_PYTHON_WORDS = frozenset({b"from cuda", b"import cuda", b"pycuda", b"numba"})
_ASKS = re.compile("cuda|nccl|gpu|cpu")
_QUERIES = frozenset(map(str.encode, GPU_QUERIES))
_NARROWED = r"""DEVICE_TYPE [=!]= ["']cuda"""


class Choice(NamedTuple):
    """A test, and the code that one of its outcomes leads to."""

    test: ast.expr
    outcome: bool
    arm: Sequence[ast.AST]
    picked: ast.AST
    """What is NVIDIA's in the arm."""
    asks_cuda: bool
    """The test asks for CUDA itself, and not through a flag that other code shares."""
    picks_device: bool
    """The arm also puts work on the GPU."""


def nvidia_choices(file: PythonFile) -> list[Choice]:
    """For `file.memo`."""
    lines = _marked_lines(file)
    spanning = file.nodes_on(sorted(lines))
    # A test that returns early guards the statements after it.
    exits = (
        each for node in spanning if isinstance(node, ast.FunctionDef) for each in node.body if isinstance(each, ast.If)
    )
    nodes = list(dict.fromkeys([*spanning, *(each for each in exits if isinstance(each.body[-1], EXITS))]))
    choices = [choice for node in nodes if isinstance(node, ast.If | ast.IfExp) for choice in _choices(file, node)]
    switches = (node for node in nodes if isinstance(node, ast.keyword) and _is_switch(file, node))
    choices += (choice for node in nodes if isinstance(node, ast.Dict | ast.Match) for choice in _rows(file, node))
    return choices + [Choice(node.value, True, [], node, True, False) for node in switches]


def _marked_lines(file: PythonFile) -> set[int]:
    """The lines that may hold something of NVIDIA's: by its own name, or by one that the file gives it."""
    lines = {line for word in file.present(_WORDS) for line in file.lines.holding(word)}
    if file.present(_CUDA_PYTHON_WORDS):
        lines |= {file.lines.number(match.start()) for match in re.finditer(_CUDA_PYTHON, file.data)}
    names = set()
    for node in file.nodes_on(sorted(lines), statements=True):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names |= {alias.asname or alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.Assign) and file.parent(node) is file.tree:
            names.add(node.name if isinstance(node, ast.FunctionDef) else identifier(node.targets[0]))
    return lines.union(*(file.lines_with(name) for name in names if name.isidentifier()))


def _is_switch(file: PythonFile, keyword: ast.keyword) -> bool:
    """`load_in_8bit=torch.cuda.is_available()`, or such an argument of a library with devices of its own."""
    if not _may_ask(file, keyword.value) or CUDA not in proves(keyword.value, True, ()):
        return False
    callee = file.resolve(getattr(file.parent(keyword), "func", keyword)) or ""
    return keyword.arg in nvidia.SWITCHES or kind_of(callee) is Library.FOREIGN


def stays_for_nvidia(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is in a test for CUDA that picks something of NVIDIA's, or in the arm of one."""
    return node in file.memo(_staying)


def _staying(file: PythonFile) -> Regions:
    choices = (choice for choice in file.memo(nvidia_choices) if choice.asks_cuda)
    return Regions(part for choice in choices for part in (choice.test, *choice.arm))


def is_narrowed_to_nvidia(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is in an arm that only NVIDIA reaches, once the port is done."""
    return node in file.memo(_narrowed)


def _narrowed(file: PythonFile) -> Regions:
    choices = (choice for choice in file.memo(nvidia_choices) if choice.asks_cuda or not choice.picks_device)
    return Regions(part for choice in choices for part in choice.arm)


def is_narrowed(file: PythonFile, choice: Choice) -> bool:
    """Whether the test already tells NVIDIA from the other GPUs."""
    return re.search(_NARROWED, file.text(choice.test)) is not None


def _may_ask(file: PythonFile, test: ast.expr) -> bool:
    """Whether a test may be for a GPU, by its spelling or by that of the flags in it. Most are not."""
    text = file.text(test)
    return _ASKS.search(text.lower()) is not None or any(name in text for name in file.memo(_flags))


def _flags(file: PythonFile) -> set[str]:
    """The names that may be set from a query of the GPU."""
    lines = {line for word in file.present(_QUERIES) for line in file.lines.holding(word)}
    names = (getattr(part, "arg", None) or identifier(part) for part in _binders(file, sorted(lines)))
    return set(filter(None, names))


def _binders(file: PythonFile, lines: list[int]) -> Iterator[ast.AST]:
    for node in file.nodes_on(lines):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            yield from (part for part in file.walk(node) if isinstance(getattr(part, "ctx", None), ast.Store))
        elif isinstance(node, ast.arguments):
            defaults = filter(None, (*node.defaults, *node.kw_defaults))
            if any(is_gpu_query(part, ported=True) for each in defaults for part in file.walk(each)):
                yield from (*node.posonlyargs, *node.args, *node.kwonlyargs)


def _choices(file: PythonFile, node: ast.If | ast.IfExp) -> Iterator[Choice]:
    for outcome in (True, False) if _may_ask(file, node.test) else ():
        asks_cuda = CUDA in proves(node.test, outcome, ())
        if not asks_cuda and not _means_a_gpu(file, node.test, outcome):
            continue
        arm = _arm(file, node, outcome)
        parts = [part for top in arm for part in _unconditional(top)]
        picked = [part for part in parts if _is_nvidias(file, part)]
        needed = [part for part in picked if not isinstance(part, ast.Constant | ast.Name) or _is_picked(part)]
        if _takes_equivalents(file, picked) and not has_other_way(file, node, outcome):
            continue
        picks_device = any(_puts_on_gpu(file, part) for top in arm for part in file.walk(top)) if picked else False
        # A library passes over an option that it cannot honour, so that alone does not hold the device back.
        if needed or (picked and not picks_device):
            yield Choice(node.test, outcome, arm, (needed or picked)[0], asks_cuda, picks_device)


def _rows(file: PythonFile, table: ast.Dict | ast.Match) -> Iterator[Choice]:
    """The entry or the `case` for `"cuda"`, if all that it gives is something of NVIDIA's."""
    rows: list[tuple[ast.expr | None, Sequence[ast.AST]]]
    if isinstance(table, ast.Dict):
        rows = [(key, [value]) for key, value in zip(table.keys, table.values, strict=True)]
    else:
        rows = [(each.pattern.value, each.body) for each in table.cases if isinstance(each.pattern, ast.MatchValue)]
    for label, arm in rows:
        if isinstance(label, ast.Constant) and label.value == CUDA:
            picked = [part for top in arm for part in _unconditional(top) if _is_nvidias(file, part)]
            if picked and not any(_puts_on_gpu(file, part) for top in arm for part in file.walk(top)):
                is_told_apart = isinstance(table, ast.Match) or has_entry_for_others(table)
                yield Choice(label, True, arm if is_told_apart else [], picked[0], True, False)


def has_entry_for_others(table: ast.Dict) -> bool:
    """Whether a table has the key `prt.DEVICE_TYPE`, or that of a plug-in."""
    keys = filter(None, table.keys)
    return any(identifier(key) == "DEVICE_TYPE" or getattr(key, "value", None) in PLUGINS for key in keys)


def _takes_equivalents(file: PythonFile, picked: list[ast.AST]) -> bool:
    """Whether these are only imports that `library-equivalent` can port, and calls of what they bind."""
    imports = [part for part in picked if isinstance(part, ast.Import | ast.ImportFrom)]
    if not imports or not is_redirecting(file):
        return False
    libraries = ((each, name.partition(".")[0]) for each in imports for name in imported_names(each))
    return (
        all(part in imports or (isinstance(part, ast.Call) and file.resolve(part.func) in NAMES) for part in picked)
        and all(has_equivalent(file, alias) for each in imports for alias in each.names)
        and not any(has_fallback(file, each, library) for each, library in libraries)
    )


def _arm(file: PythonFile, node: ast.If | ast.IfExp, outcome: bool) -> Sequence[ast.AST]:
    if isinstance(node, ast.IfExp):
        return [node.body if outcome else node.orelse]
    own, other = (node.body, node.orelse) if outcome else (node.orelse, node.body)
    if own or not other or not isinstance(other[-1], EXITS) or isinstance(other[-1], ast.Raise):
        return own
    siblings = getattr(file.parent(node), "body", ())
    return siblings[siblings.index(node) + 1 :] if node in siblings else []


def _means_a_gpu(file: PythonFile, test: ast.expr, outcome: bool) -> bool:
    """By the words in it: `use_cuda`, `device.type != "cpu"`, `prt.gpu.is_available()`."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _means_a_gpu(file, operand, not outcome)
        case ast.BoolOp(op=operator, values=values):
            some = any if isinstance(operator, ast.And) is outcome else all
            return some(_means_a_gpu(file, value, outcome) for value in values)
        case ast.Compare(ops=[operator], comparators=[ast.Constant(value="cpu")]):
            return isinstance(operator, ast.NotEq) is outcome
        case ast.Name() | ast.Attribute() | ast.Call() if not asks_for_cuda(test, ()):
            spelt = (
                part for value in values_of(file, test) for part in file.walk(value) if is_gpu_query(part, ported=True)
            )
            said = {*words(identifier(test)), *("gpu" for _ in spelt)}
            is_negated = any(isinstance(getattr(value, "op", None), ast.Not) for value in values_of(file, test))
            is_negative = is_negated or not said.isdisjoint({"no", "disable", "cpu"})
            return not said.isdisjoint({CUDA, "gpu"}) and outcome is not is_negative
    return False


def _unconditional(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes that run whenever this one does."""
    if not isinstance(node, ast.If | ast.IfExp | ast.Try | ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.Raise):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _unconditional(child)


def _is_picked(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and re.fullmatch(nvidia.PICKED, str(node.value)) is not None


def _is_nvidias(file: PythonFile, node: ast.AST, *, follows: bool = True) -> bool:
    if isinstance(node, ast.Constant):
        return _is_picked(node) or nvidia.remedy_for(str(node.value), nvidia.STRINGS) is not None
    name = node.func if isinstance(node, ast.Call) else node
    if (
        follows
        and isinstance(name, ast.Name)
        and len(found := file.bindings(name)) == 1
        and found[0].scope is file.tree
    ):
        # One of the file's own constants, or a helper that is called.
        body = getattr(found[0].node, "body", ()) if name is not node else [found[0].value] if found[0].value else ()
        parts = (part for top in body for part in _unconditional(top))
        if any(_is_nvidias(file, part, follows=False) for part in parts):
            return True
    names = file.candidates(node.func) if isinstance(node, ast.Call) else imported_names(node)
    return any(
        nvidia.remedy_for(name, nvidia.CALLS) or (by_module(name) and not is_own_package(file, name)) for name in names
    )


def _puts_on_gpu(file: PythonFile, node: ast.AST) -> bool:
    """Whether a node moves work to the GPU, names it, or sets the flag by which other code does."""
    match node:
        case ast.Call() if identifier(node) in (CUDA, "to_device", "set_device"):
            return True
        case ast.Call(func=function, args=[first, *_]) if identifier(function) == "to" or (
            file.resolve(function) == "torch.device"
        ):
            is_given = isinstance(first, ast.Name) or is_self(holder := getattr(first, "value", first))
            is_given = is_given or names_settings(identifier(holder))
            return type(getattr(first, "value", None)) is int or (is_given and _names_a_gpu(identifier(first)))
        case ast.Assign(targets=[target], value=ast.Constant(value=int(value))):
            return _names_a_gpu(identifier(target)) and value is not False
    return read_literal(file, node) is not None or identifier(node) == "DEVICE_TYPE"


def _names_a_gpu(name: str) -> bool:
    return names_device(name) or words(name)[-1:] in ((CUDA,), ("gpu",), ("rank",))
