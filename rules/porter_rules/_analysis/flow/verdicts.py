"""Decides whether a string is one of torch's devices, from everywhere that it goes and all that it meets.

The search runs forwards from a literal through variables, containers, attributes, calls and imports. Where the value
is compared with something, it runs backwards from that, and forwards again from what it finds. So an origin and its
tests see the same facts, and are ported together or not at all.

The analysis ignores the order of statements: a variable holds every value that is ever put in it.
"""

from __future__ import annotations

import ast
from collections.abc import Collection
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from porter.rule import PythonFile, Site

from ..._facts.libraries import BUILT_ON_TORCH, OWN_DEVICES
from ..._facts.vendors import PLUGINS
from ..context import may_call_runtime
from ..device_literals import Literal, read_literal, read_whole
from ..mocks import may_fake_gpu
from ..modules import imports_of, remembered
from ..objects import Function, Objects
from ..syntax import called, identifier, is_in_literal_type
from ..vendor_branches import is_vendor_specific
from .backward import is_a_tensors_device
from .leads import BESIDE_CPU, FROM_CALLER, Fact, Kind, Stored, Value
from .options import read_option
from .origins import origin
from .trail import Trail, place

_NEVER_RAISE = frozenset({"GradScaler", "ShardedGradScaler", "device", "get_device_module", "set_default_device"})


class Verdict(Enum):
    """What to do with a string."""

    PORT = auto()
    """It is one of torch's devices."""
    KEEP = auto()
    """It is prose, a path, a label or another library's."""
    UNSURE = auto()
    """It may be either."""
    CONFLICT = auto()
    """It is one of torch's devices, and some code needs it to stay `cuda`."""


class Judgement(NamedTuple):
    """A verdict, with what a finding needs."""

    verdict: Verdict
    reason: str = ""
    """Why it is `UNSURE` or a `CONFLICT`, as a clause."""
    outside: tuple[ast.expr, ...] = ()
    """What the string is compared with that may still say `cuda` after the port, and must be translated."""
    besides: frozenset[str] = frozenset()
    """The vendors that the source of the compared value tells from CUDA, and that the test must go on leaving out."""
    partners: tuple[Site, ...] = ()
    """The device literals that it must agree with."""
    facts: Collection[Fact] = ()


def portable_literal(file: PythonFile, node: ast.AST) -> Literal | None:
    """The device literal whose string is `node`, if it stands where a port may change it."""
    literal = read_literal(file, node)
    if not literal or is_in_literal_type(file, node) or not may_call_runtime(file, node):
        return None
    # `getattr(torch, "cuda")` is `torch.cuda`, and `click.Choice` checks the user's word before any translation.
    parent = file.parent(node)
    if isinstance(parent, ast.Call) and file.resolve(parent.func) in ("builtins.getattr", "builtins.hasattr"):
        is_module = node in parent.args[1:2] and (file.resolve(parent.args[0]) or "").startswith("torch")
        is_method = node in parent.args[1:2] and called(file, parent) is not None
        return None if is_module or is_method else literal
    is_patch = isinstance(parent, ast.Call) and identifier(parent) in ("object", "setattr")
    if is_patch and node in (given := getattr(parent, "args", []))[1:2] and identifier(given[0]) == "torch":
        return None
    taker = file.parent(literal.node)
    if isinstance(taker, ast.Call) and file.resolve(taker.func) == f"{file.options.runtime_module}.translate":
        return None
    options = (read_option(file, holder) for holder in file.ancestors(node))
    return None if any(option and option.checks_first for option in options) else literal


def judge(file: PythonFile, literal: Literal) -> Judgement:
    """What to do with a device literal."""
    return _judge(file.memo(Objects), Value(file, literal.node, fixed=True), file)


def conflicting_tests(file: PythonFile, literal: Literal) -> list[Site]:
    """For a test, the literals of its function that cannot be ported. A selector that is half ported picks wrongly."""
    function = file.scope(literal.node)
    holders = islice(file.ancestors(literal.node), 2)
    if not isinstance(function, Function) or not any(isinstance(node, ast.Compare) for node in holders):
        return []
    return _conflicts_in(file.memo(Objects), file, function)


@remembered
def _conflicts_in(objects: Objects, file: PythonFile, function: Function) -> list[Site]:
    literals = filter(None, (portable_literal(file, node) for node in file.nodes_with("cuda", function)))
    judged = ((literal, judge(file, literal)) for literal in literals)
    rigid = (
        at
        for at, found in judged
        if found.verdict is Verdict.CONFLICT and any(kind is Kind.RIGID for kind, _ in found.facts)
    )
    return [file.site(literal.node) for literal in rigid]


def judge_stored(file: PythonFile, target: Value) -> Judgement:
    """What to do with the values that are put in a parameter or an option."""
    return _judge(file.memo(Objects), Stored(target), file)


def judge_value(file: PythonFile, value: Value) -> Judgement:
    """What to do with the value of an expression, or with a value inside it."""
    return _judge(file.memo(Objects), value, file)


def foreign_taker(file: PythonFile) -> str | None:
    """A library with devices of its own that the project gives a device from its settings."""
    return _foreign_taker(file.memo(Objects))


def needs_translating(file: PythonFile, node: ast.expr) -> bool:
    """Whether an expression may still say `cuda` once everything that can be ported is."""
    objects = file.memo(Objects)
    if isinstance(node, ast.IfExp):
        return needs_translating(file, node.body) or needs_translating(file, node.orelse)
    if is_a_tensors_device(objects, file, node):
        return False
    source = origin(objects, Value(file, node))
    verdicts = (_judge(objects, Value(home, at.node, fixed=True), home).verdict for home, at in source.literals)
    return source.may_say_cuda or any(verdict is not Verdict.PORT for verdict in verdicts)


def picks_for_another_library(file: PythonFile, test: ast.AST) -> bool:
    """Whether `test` is in a condition that does no more than choose `"cuda"` for a library with devices of its own.

    That string stays, so the condition must go on asking about CUDA.
    """
    holders = [test, *file.ancestors(test)]
    choice = next((node for node in holders if isinstance(node, ast.If | ast.IfExp) and node.test in holders), None)
    if choice is None:
        return False
    if isinstance(choice, ast.IfExp):
        arms: list[ast.AST] = [choice.body, choice.orelse]
    else:
        arms = [getattr(statement, "value", None) or statement for statement in (*choice.body, *choice.orelse)]
    literals = filter(None, (read_whole(file, arm) for arm in arms))
    return any(Trail(file.memo(Objects), file, Value(file, at.node, fixed=True)).has(Kind.FOREIGN) for at in literals)


def is_a_device(file: PythonFile, node: ast.expr) -> bool:
    """Whether an expression may be one of torch's devices, by where it comes from or what it is called."""
    kinds = origin(file.memo(Objects), Value(file, node)).kinds
    return Kind.TORCH in kinds or (Kind.NAMED in kinds and Kind.FOREIGN not in kinds)


def comes_from_torch(file: PythonFile, node: ast.expr) -> bool:
    """Whether an expression may be a device that torch or the runtime made."""
    return Kind.TORCH in origin(file.memo(Objects), Value(file, node)).kinds


def requires_gpu(file: PythonFile, literal: Literal) -> bool:
    """Whether the literal is the device of a call that raised on a machine with no GPU, so that it still may."""
    parent = file.parent(literal.node)
    call = file.parent(parent) if isinstance(parent, ast.keyword) else parent
    if not isinstance(call, ast.Call) or file.lines_with("FakeTensorMode") or may_fake_gpu(file):
        return False
    for holder in file.ancestors(call):
        # The handler expects torch's own exception.
        if isinstance(holder, ast.Try) and holder.handlers:
            return False
    keyword, method = getattr(parent, "arg", None), getattr(call.func, "attr", "")
    if dotted := file.resolve(call.func):
        is_torchs = dotted.startswith("torch.") and dotted.rpartition(".")[2] not in _NEVER_RAISE
        return is_torchs and keyword == "device" and not dotted.startswith("torch.cuda.")
    return (method == "to" and keyword in (None, "device")) or (method.startswith("new_") and keyword == "device")


def _judge(objects: Objects, start: Value | Stored, home: PythonFile) -> Judgement:
    trail = Trail(objects, home, start)
    peers = [peer for peer in trail.peers if not is_vendor_specific(*peer)]
    # Another file sees this value only from its own side, and may come to another verdict.
    others = {peer: _seen_from(objects, *peer) for peer in peers if peer[0] is not home}
    if Verdict.PORT in others.values():
        # What a second run would find there.
        trail.facts[Fact(Kind.TORCH)] = None
    verdict, reason = _verdict(trail)
    for (file, node), theirs in others.items():
        if verdict is Verdict.PORT and theirs is not Verdict.PORT:
            verdict = theirs if theirs is Verdict.UNSURE else Verdict.CONFLICT
            reason = f"it meets `{file.text(node)}` in {place(file, node)}, which is not ported"
    partners = tuple(file.site(node) for file, node in trail.peers)
    return Judgement(verdict, reason, tuple(trail.outside), frozenset(trail.besides), partners, trail.facts)


@remembered
def _seen_from(objects: Objects, file: PythonFile, node: ast.expr) -> Verdict:
    return _verdict(Trail(objects, file, Value(file, node, fixed=True)))[0]


def _verdict(trail: Trail) -> tuple[Verdict, str]:
    is_sure = trail.has(Kind.TORCH)
    is_device = is_sure or trail.has(Kind.NAMED)
    if trail.besides & PLUGINS.keys() or (not is_sure and (trail.has(Kind.FOREIGN) or _is_a_word(trail))):
        return Verdict.KEEP, ""
    if library := trail.detail(Kind.FOREIGN):
        return Verdict.CONFLICT, f"torch shares the value with {library}"
    if is_device and (reason := trail.detail(Kind.RIGID)):
        return Verdict.CONFLICT, reason
    if library := trail.detail(Kind.UNKNOWN):
        return Verdict.UNSURE, f"it goes to {library}, which may not be built on torch"
    if is_device and not is_sure and trail.has(Kind.SETTING) and (library := _foreign_taker(trail.objects)):
        return Verdict.UNSURE, f"the project also gives a device setting to `{library}`"
    if is_sure or trail.has(Kind.CHOSEN) or (is_device and _names_can_be_trusted(trail)):
        return Verdict.PORT, ""
    return Verdict.UNSURE, "it is never seen to reach torch"


def _is_a_word(trail: Trail) -> bool:
    """Whether a string that is never seen to reach torch is surely text, a label or the name of a field."""
    is_printed = trail.has(Kind.TEXT) and not trail.has(Kind.ESCAPES, Kind.UNKNOWN)
    if trail.has(Kind.NAMED):
        return is_printed and not trail.has(Kind.VISIBLE)
    is_field = trail.has(Kind.FIELD) and not (BESIDE_CPU in trail.facts and trail.has(Kind.OUTSIDE))
    return trail.has(Kind.LABEL) or is_field or (is_printed and FROM_CALLER not in trail.facts)


@remembered
def _foreign_taker(objects: Objects) -> str | None:
    """A library that the project gives a device whose source is out of sight."""
    for file in objects.foreign_users():
        for library, value in objects.handed_out(file):
            if {Kind.OUTSIDE, Kind.NAMED} <= origin(objects, Value(file, value)).kinds:
                return library
    return None


def _names_can_be_trusted(trail: Trail) -> bool:
    """Whether something that is called a device, and is seen to reach no library, is torch's."""
    imports = trail.home.memo(imports_of)
    if imports & OWN_DEVICES:
        return bool(imports & BUILT_ON_TORCH) and not trail.has(Kind.ESCAPES)
    return bool(imports & BUILT_ON_TORCH) or trail.objects.uses_torch()
