"""Finds the code that already tells CUDA from other vendors, which must keep its meaning.

A ported CUDA test is true on every accelerator, so it would take the work of the vendors that have arms further on.

- A test or table that matches a device type against `"cuda"`, or asks `torch.cuda` whether there is a GPU, is ported
  with the arm that it guards, but must leave those vendors out.
- Any other CUDA test, such as of `torch.version.cuda`, is vendor-specific: it stays as it is, with its arm. So is an
  arm that only another vendor reaches, and every CUDA arm of a chain that names a plug-in such as MUSA.
- The rest needs no care: the last arm of a chain, a CUDA test that comes after all the others, and a test for CUDA *or*
  another vendor, such as `kind in ("cuda", "xpu")`.
"""

from __future__ import annotations

import ast
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from porter.rule import PythonFile

from .._facts.vendors import PLUGINS
from .nvidia_choices import stays_for_nvidia
from .regions import Regions
from .syntax import EXITS, identifier, is_within, words
from .vendor_tests import CUDA, RIVAL_WORDS, asks_for_cuda, can_leave_out, names_cuda, proves, rivals

_Located = ast.expr | ast.stmt | ast.pattern
_RIVALS = frozenset(map(str.encode, RIVAL_WORDS))
_LOWER_WORDS = bytes(byte if bytes([byte]).isalpha() else ord(" ") for byte in range(256)).lower()
_SPEAKS_OF_VENDORS = re.compile(rb"cuda|nccl|besides|(?:%b)\b" % b"|".join(sorted(_RIVALS)))


class Fork(NamedTuple):
    """A CUDA test that stays, because code singles out CUDA among vendors there."""

    node: ast.expr | ast.pattern
    """The CUDA test, or the CUDA entry of a table."""
    rivals: frozenset[str]
    """The device types of the other vendors."""
    owner: ast.AST
    """The `if`, conditional, `match`, table or definition that holds it."""
    picks_device: bool = False
    """Its arm is what puts the work on the GPU."""


def is_vendor_specific(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` must stay as it is. The `vendor-branch` rule speaks for it, so it needs no finding."""
    found = file.memo(vendor_branches)
    is_a_vendors = found is not None and found.is_specific(node)
    return is_a_vendors or _is_asked_of_the_runtime(file, node) or stays_for_nvidia(file, node)


def _is_asked_of_the_runtime(file: PythonFile, node: ast.AST) -> bool:
    """Whether a string is compared with `prt.DEVICE_TYPE`, which is how ported code singles out CUDA."""
    test = file.parent(node) if isinstance(node, ast.Constant) else None
    test = file.parent(test) if isinstance(test, ast.Tuple | ast.List | ast.Set) else test
    sides = (test.left, *test.comparators) if isinstance(test, ast.Compare) else ()
    name = f"{file.options.runtime_module}.DEVICE_TYPE"
    return any(identifier(side) == "DEVICE_TYPE" and file.resolve(side) == name for side in sides)


def excluded_vendors(file: PythonFile, node: ast.AST) -> list[str]:
    """The device types that the port of the `"cuda"` string at `node` must not match. Usually none."""
    found = file.memo(vendor_branches)
    return found.excluded(node) if found else []


def vendor_branches(file: PythonFile) -> VendorBranches | None:
    """The file's branches, for `file.memo`. None for a file that names no other vendor, as few do."""
    return branches_in(file.data, lambda: file.tree) if file.may_have_word(_names_a_rival) else None


def _names_a_rival(word: bytes) -> bool:
    return not _RIVALS.isdisjoint(word.translate(_LOWER_WORDS).split())


def branches_in(source: bytes, tree: Callable[[], ast.AST]) -> VendorBranches | None:
    """The branches of some source, whose tree is asked for only if it names another vendor."""
    spaced = source.translate(_LOWER_WORDS)
    if _RIVALS.isdisjoint(spaced.split()):
        return None
    starts = list(accumulate(map(len, source.splitlines(keepends=True)), initial=0))
    lines = {bisect_right(starts, match.start()) for match in _SPEAKS_OF_VENDORS.finditer(spaced)}
    return VendorBranches(tree(), sorted(lines))


class VendorBranches:
    """The forks of one module, and the code that they make vendor-specific."""

    def __init__(self, tree: ast.AST, lines: list[int]) -> None:
        self.forks: list[Fork] = []
        self._kept: list[_Located] = []
        self._narrowed: list[tuple[_Located, frozenset[str]]] = []
        self._before: dict[ast.AST, frozenset[str]] = {}
        self._start: dict[ast.AST, list[ast.stmt]] = {}
        self._nodes = nodes = _spanning(tree, lines)
        self._flags = _flags(nodes)
        self._ported_flags = {_defined_name(node) for node in nodes if _is_ported_flag(node)} - {""}
        self._tested = {part for node in nodes for part in _compared(node)}
        for node in nodes:
            for field in ("body", "orelse", "finalbody"):
                if isinstance(block := getattr(node, field, None), list):
                    self._block(block)
            if isinstance(node, ast.expr | ast.Match):
                self._expression(node)
        self._specific = Regions(self._kept)
        self._excluding = {
            vendor: Regions(test for test, vendors in self._narrowed if vendor in vendors)
            for vendor in sorted({vendor for _, vendors in self._narrowed for vendor in vendors})
        }

    def is_specific(self, node: ast.AST) -> bool:
        """Whether `node` is part of a vendor test, or inside an arm that only one vendor reaches."""
        return isinstance(node, _Located | ast.alias) and node in self._specific

    @property
    def has_tests(self) -> bool:
        """Whether any test stays, or leaves vendors out."""
        return bool(self._kept or self._narrowed)

    def excluded(self, node: ast.AST) -> list[str]:
        """The vendors that the test or table entry around `node` must leave out."""
        if not isinstance(node, _Located):
            return []
        return [vendor for vendor, tests in self._excluding.items() if node in tests]

    def _block(self, block: list[ast.stmt]) -> None:
        excluded: frozenset[str] = frozenset()
        before, after = _tested_before(block, False), _tested_before(block[::-1], True)[::-1]
        for index, statement in enumerate(block):
            if isinstance(statement, ast.If):
                self._start[statement] = block[max(index - 1, 0) : index]
                body_exits, orelse_exits = _exits(statement.body), _exits(statement.orelse)
                rest = block[index + 1 :] if body_exits != orelse_exits else []
                self._before[statement] = self._before.get(statement, frozenset()) | excluded
                self._branch(
                    statement,
                    [*statement.body, *(rest if orelse_exits and not body_exits else ())],
                    [*statement.orelse, *(rest if body_exits and not orelse_exits else ())],
                    before[index] | after[index],
                )
                excluded |= rivals(statement.test) if body_exits else frozenset()
        self._siblings(block)

    def _branch(
        self,
        node: ast.If | ast.IfExp,
        if_true: Sequence[_Located],
        if_false: Sequence[_Located],
        beside: frozenset[str] = frozenset(),
    ) -> None:
        test, before = node.test, self._before.get(node, frozenset())
        if if_false:
            self._before[if_false[0]] = before | rivals(test)
        for outcome, arm, other in ((True, if_true, if_false), (False, if_false, if_true)):
            vendors = proves(test, outcome, self._flags)
            if vendors and CUDA not in vendors:
                self._kept += arm
            elif vendors and identifier(test) not in self._ported_flags:
                exposed = (rivals(*other) | beside) - vendors
                known = exposed | before | rivals(test)
                if exposed and _offers_any_gpu(*other, *self._start.get(node, ())):
                    self._kept += [*self._with_definitions(test), *arm]
                elif exposed and known.isdisjoint(PLUGINS) and can_leave_out(test, outcome, self._flags):
                    self._narrowed += [(part, exposed) for part in self._with_definitions(test)]
                elif exposed or known & PLUGINS.keys():
                    picks_device = known.isdisjoint(PLUGINS) and _picks_device(arm)
                    self._fork(Fork(test, known, node, picks_device))
                    self._kept += self._decision_around(node) if picks_device else ()
                    self._kept += arm if vendors == {CUDA} else ()

    def _expression(self, node: ast.expr | ast.Match) -> None:
        match node:
            case ast.IfExp(body=body, orelse=orelse):
                self._branch(node, [body], [orelse])
            case ast.BoolOp() if rivals(node) & PLUGINS.keys() and asks_for_cuda(node, self._flags):
                self._fork(Fork(node, rivals(node), node))
            case ast.Dict(keys=keys, values=values):
                entries = [(key, value) for key, value in zip(keys, values, strict=True) if key]
                self._table(node, [(key, [value]) for key, value in entries])
                if not any(names_cuda(key) for key, _ in entries):
                    self._table(node, [(value, []) for _, value in entries if isinstance(value, ast.Constant)])
            case ast.Match(cases=cases):
                self._table(node, [(case.pattern, case.body) for case in cases])
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                if node not in self._tested or rivals(node) & PLUGINS.keys():
                    self._table(node, [(item, []) for item in items if _is_label(item)])

    def _table(self, owner: ast.AST, rows: Sequence[tuple[ast.expr | ast.pattern, Sequence[_Located]]]) -> None:
        """Keep the rows of a dict, a `match` or a list that has rows both for CUDA and for another vendor."""
        cudas = [label for label, _ in rows if asks_for_cuda(label, ()) or identifier(label).lower() == CUDA]
        if not cudas or not (others := rivals(*(label for label, _ in rows))):
            return
        # A pattern cannot hold a call.
        if others.isdisjoint(PLUGINS) and all(isinstance(x, ast.expr) and can_leave_out(x, True, {}) for x in cudas):
            self._narrowed += [
                (part, others) for label, content in rows if label in cudas for part in (label, *content)
            ]
            cudas = []
        elif not any(is_within(cudas[0], kept) for kept in self._kept):
            self._fork(Fork(cudas[0], others, owner))
        for label, content in rows:
            self._kept += [label, *content] if label in cudas or rivals(label) else ()

    def _siblings(self, block: list[ast.stmt]) -> None:
        """Keep `HAS_CUDA` or `is_cuda()` beside `HAS_XPU` or `is_xpu()`: other files tell them apart."""
        defined = {words(_defined_name(statement)): statement for statement in block}
        for name, statement in defined.items():
            if CUDA not in name or _is_ported_flag(statement):
                continue
            siblings = frozenset(
                vendor
                for word, vendor in RIVAL_WORDS.items()
                if tuple(word if part == CUDA else part for part in name) in defined
            )
            tests = self._flags.get(_defined_name(statement), []) if siblings else []
            if tests and siblings.isdisjoint(PLUGINS) and all(can_leave_out(test, True, {}) for test in tests):
                self._narrowed += [(test, siblings) for test in tests]
            elif siblings:
                self._kept.append(statement)
                sites = (node for node in ast.walk(statement) if isinstance(node, ast.expr) and _is_cudas(node))
                if site := next(sites, None):
                    self.forks.append(Fork(site, siblings, statement))

    def _fork(self, fork: Fork) -> None:
        if not any(known.node is fork.node for known in self.forks):
            self.forks.append(fork)
        self._kept += self._with_definitions(fork.node)

    def _decision_around(self, node: ast.If | ast.IfExp) -> list[_Located]:
        """The function that picks the device, or else the module's demands for CUDA. Half a port would mislead."""
        definitions = (each for each in self._nodes if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef))
        functions = [each for each in definitions if is_within(node, each)]
        demands = (each for each in self._nodes if isinstance(each, ast.Assert) and asks_for_cuda(each, self._flags))
        return [*functions[-1:]] or [*demands]

    def _with_definitions(self, test: _Located) -> list[_Located]:
        return [test, *(value for node in ast.walk(test) for value in self._flags.get(identifier(node), ()))]


def _spanning(tree: ast.AST, lines: list[int]) -> list[ast.AST]:
    """Every node but those in statements that span none of the sorted `lines`, parents first."""
    nodes = [tree]
    for node in nodes:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.stmt):
                first = min((each.lineno for each in getattr(child, "decorator_list", ())), default=child.lineno)
                if bisect_left(lines, first) == bisect_left(lines, (child.end_lineno or 0) + 1):
                    continue
            nodes.append(child)
    return nodes


def _flags(nodes: list[ast.AST]) -> dict[str, list[ast.expr]]:
    """The names that stand for a CUDA test in this file, with the tests."""
    flags: dict[str, list[ast.expr]] = {}
    for node in nodes:
        match node:
            case ast.ImportFrom(module="torch.cuda" | "torch.distributed", names=names):
                tests = (alias for alias in names if alias.name in ("is_available", "is_nccl_available"))
                flags |= {alias.asname or alias.name: [] for alias in tests}
            case (
                ast.Assign(value=value)
                | ast.AnnAssign(value=ast.expr() as value)
                | ast.FunctionDef(body=[*_, ast.Return(value=ast.expr() as value)])
            ) if _is_test(value) and CUDA in proves(value, True, ()):
                flags.setdefault(_defined_name(node), []).append(value)
    flags.pop("", None)
    return flags


def _is_ported_flag(node: ast.AST) -> bool:
    """Whether a statement sets a name such as `self.is_cuda` from a test that leaves other vendors out."""
    return isinstance(node, ast.Assign) and any(getattr(part, "arg", None) == "besides" for part in ast.walk(node))


def _offers_any_gpu(*code: ast.AST) -> bool:
    """Whether a chain has an arm under `prt.gpu.is_available()` already."""
    nodes = (node for top in code for node in ast.walk(top) if isinstance(node, ast.Attribute))
    return any((identifier(node.value), node.attr) == ("gpu", "is_available") for node in nodes)


def _picks_device(arm: Sequence[_Located]) -> bool:
    nodes = (node for top in arm for node in ast.walk(top))
    return any(
        str(getattr(node, "value", "")).partition(":")[0] == CUDA for node in nodes if isinstance(node, ast.Constant)
    )


def _is_cudas(node: ast.expr) -> bool:
    return names_cuda(node) or (isinstance(node, ast.Attribute) and node.attr in (CUDA, "is_cuda"))


def _is_test(value: ast.expr) -> bool:
    if isinstance(value, ast.BoolOp | ast.Compare | ast.UnaryOp):
        return True
    return identifier(value).startswith(("is_", "startswith")) or identifier(value) == "bool"


def _is_label(item: ast.expr) -> bool:
    """Whether an item of a list may just name a vendor: `"xpu"`, `ProfilerActivity.XPU` or `("xpu", torch.xpu)`."""
    if isinstance(item, ast.Tuple):
        return any(map(_is_label, item.elts))
    return names_cuda(item) or isinstance(item, ast.Constant) or identifier(item).lower() in (CUDA, *RIVAL_WORDS)


def _compared(node: ast.AST) -> Iterator[ast.expr]:
    """The collections that `node` only searches."""
    if isinstance(node, ast.Compare):
        yield from node.comparators
    elif isinstance(node, ast.Call) and identifier(node) in ("startswith", "isinstance"):
        yield from node.args


def _defined_name(node: ast.AST) -> str:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return identifier(target)
    return ""


def _tested_before(block: list[ast.stmt], leaving_counts: bool) -> list[frozenset[str]]:
    """For each statement, the vendors that the unbroken run of `if` statements before it tests for."""
    found: list[frozenset[str]] = [frozenset()]
    for statement, following in pairwise(block):
        if isinstance(statement, ast.If) and isinstance(following, ast.If):
            counts = leaving_counts or not _exits(statement.body)
            found.append(found[-1] | rivals(statement.test) if counts else found[-1])
        else:
            found.append(frozenset())
    return found


def _exits(block: list[ast.stmt]) -> bool:
    return bool(block) and isinstance(block[-1], EXITS)
