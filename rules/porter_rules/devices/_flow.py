"""Decides whether a string is one of torch's devices, from everywhere that it goes and all that it meets.

The search runs forwards from a literal through variables, containers, attributes, calls and imports. Where the value
is compared with something, it runs backwards from that, and forwards again from what it finds. So an origin and its
tests see the same facts, and are ported together or not at all.

The analysis ignores the order of statements: a variable holds every value that is ever put in it.
"""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from porter.rule import PythonFile

from .. import _vendors
from ._backward import is_a_tensors_device
from ._facts import (
    BESIDE_CPU,
    FROM_CALLER,
    ITEM,
    MOST_NESTING,
    MOST_STEPS,
    Fact,
    Kind,
    Lead,
    Met,
    Source,
    Step,
    Stored,
    Value,
)
from ._foreign import OWN_DEVICES
from ._forward import uses
from ._libraries import BUILT_ON_TORCH
from ._literals import Literal, read_whole
from ._modules import imported_by, remembered
from ._objects import Objects
from ._origins import Origin, origin
from ._storage import reads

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


def judge(file: PythonFile, literal: Literal) -> Judgement:
    """What to do with a device literal."""
    return _judge(file.memo(Objects), Value(file, literal.node, fixed=True), file)


def judge_stored(file: PythonFile, target: Value) -> Judgement:
    """What to do with the values that are put in a parameter or an option."""
    return _judge(file.memo(Objects), Stored(target), file)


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
    return any(
        _Search(file.memo(Objects), [Value(file, at.node, fixed=True)], file).run().is_foreign for at in literals
    )


def is_a_device(file: PythonFile, node: ast.expr) -> bool:
    """Whether an expression may be one of torch's devices, by where it comes from or what it is called."""
    kinds = origin(file.memo(Objects), Value(file, node)).kinds
    return Kind.TORCH in kinds or (Kind.NAMED in kinds and Kind.FOREIGN not in kinds)


def is_torchs(file: PythonFile, node: ast.expr) -> bool:
    """Whether an expression may be a device that torch or the runtime made."""
    return Kind.TORCH in origin(file.memo(Objects), Value(file, node)).kinds


def demands(file: PythonFile, literal: Literal) -> bool:
    """Whether the literal is the device of a call that raised on a machine with no card, so that it still may."""
    parent = file.parent(literal.node)
    call = file.parent(parent) if isinstance(parent, ast.keyword) else parent
    if not isinstance(call, ast.Call) or b"FakeTensor" in file.data:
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
    search = _Search(objects, [start], home).run()
    # Another file sees this value only from its own side, and may come to another verdict.
    others = {
        (file, literal.node): _seen_from(objects, file, literal.node)
        for file, literal in dict.fromkeys(search.literals)
        if file is not home and not _vendors.keeps(file, literal.node)
    }
    if Verdict.PORT in others.values():
        # What a second run would find there.
        search.learn(Fact(Kind.TORCH))
    judgement = search.judgement()
    for (file, node), theirs in others.items():
        if judgement.verdict is Verdict.PORT and theirs is not Verdict.PORT:
            reason = f"it meets `{file.text(node)}` in {_place(file, node)}, which is not ported"
            return judgement._replace(verdict=theirs if theirs is Verdict.UNSURE else Verdict.CONFLICT, reason=reason)
    return judgement


@remembered
def _seen_from(objects: Objects, file: PythonFile, node: ast.expr) -> Verdict:
    return _Search(objects, [Value(file, node, fixed=True)], file).run().judgement().verdict


class _Search:
    def __init__(self, objects: Objects, start: Iterable[Lead], home: PythonFile) -> None:
        self.literals: list[tuple[PythonFile, Literal]] = []
        self._objects = objects
        self._home = home
        self._facts: dict[Kind, str] = {}
        self._outside: dict[ast.expr, None] = {}
        self._besides: set[str] = set()
        self._pending = deque(start)
        self._seen: set[tuple[type, Lead]] = set()

    @property
    def is_foreign(self) -> bool:
        return Kind.FOREIGN in self._facts

    def learn(self, fact: Fact) -> None:
        self._facts.setdefault(*fact)

    def run(self) -> _Search:
        while self._pending:
            lead = self._pending.popleft()
            if (type(lead), lead) in self._seen:
                continue
            self._seen.add((type(lead), lead))
            if isinstance(lead, Fact):
                self.learn(lead)
            elif len(self._seen) > MOST_STEPS or len(_value_of(lead).shape) > MOST_NESTING:
                self.learn(Fact(Kind.ESCAPES))
            elif isinstance(lead, Value):
                self._pending += uses(self._objects, lead)
            elif isinstance(lead, Stored):
                self._pending += reads(self._objects, lead.value)
            elif isinstance(lead, Met):
                self._meet(lead.other)
        return self

    def _meet(self, other: Value) -> None:
        source = origin(self._objects, other._replace(fixed=False))
        self.literals += source.literals
        self._pending += (Fact(Kind.VISIBLE), *(Value(file, literal.node) for file, literal in source.literals))
        if other.fixed and not other.shape and (source.literals or Kind.TORCH in source.kinds):
            self._besides.update(detail for kind, detail in source.facts if kind is Kind.RIVAL)
        if not other.fixed:
            # A parameter is compared with all sorts of things. They tell what it is, but do not share its fate.
            self._pending += source.facts
        elif Kind.TORCH in source.kinds and not source.may_say_cuda and not source.literals:
            self._pending.append(Fact(Kind.TORCH))
        else:
            self._pending += (*source.facts, *source.holders)
            if source.may_say_cuda and other.shape in ((), (Step(ITEM),)):
                self._translate(other, source)

    def _translate(self, other: Value, source: Origin) -> None:
        # In another file, a parameter can be let be: its callers' literals are ported on their own account.
        if other.file is self._home and isinstance(other.node, ast.expr):
            self._outside[other.node] = None
        elif Fact(Kind.OUTSIDE) in source.facts and not is_a_tensors_device(self._objects, other.file, other.node):
            reason = f"{_place(other.file, other.node)} compares it with a value that nothing translates"
            self.learn(Fact(Kind.RIGID, reason))

    def judgement(self) -> Judgement:
        return Judgement(*self._verdict(), tuple(self._outside), frozenset(self._besides))

    def _verdict(self) -> tuple[Verdict, str]:
        facts = self._facts
        is_sure = Kind.TORCH in facts
        is_device = is_sure or Kind.NAMED in facts
        if "musa" in self._besides or (not is_sure and (Kind.FOREIGN in facts or self._is_a_word())):
            return Verdict.KEEP, ""
        if Kind.FOREIGN in facts:
            return Verdict.CONFLICT, f"torch shares the value with {facts[Kind.FOREIGN]}"
        if is_device and Kind.RIGID in facts:
            return Verdict.CONFLICT, facts[Kind.RIGID]
        if Kind.UNKNOWN in facts:
            return Verdict.UNSURE, f"it goes to {facts[Kind.UNKNOWN]}, which may not be built on torch"
        if is_device and not is_sure and Kind.SETTING in facts and (library := self._foreign_taker()):
            return Verdict.UNSURE, f"the project also gives a device setting to `{library}`"
        if is_sure or (is_device and self._names_can_be_trusted()):
            return Verdict.PORT, ""
        return Verdict.UNSURE, "it is never seen to reach torch"

    def _is_a_word(self) -> bool:
        """Whether a string that is never seen to reach torch is surely text, a label or the name of a field."""
        facts = self._facts
        is_printed = Kind.TEXT in facts and Kind.ESCAPES not in facts and Kind.UNKNOWN not in facts
        if Kind.NAMED in facts:
            return is_printed and Kind.VISIBLE not in facts
        is_table = (Fact, BESIDE_CPU) in self._seen and Kind.OUTSIDE in facts
        is_field = Kind.FIELD in facts and not is_table
        return Kind.LABEL in facts or is_field or (is_printed and (Fact, FROM_CALLER) not in self._seen)

    def _foreign_taker(self) -> str | None:
        """A library that the project gives a device whose source is out of sight."""
        for file in self._objects.foreign_users():
            for library, value in self._objects.handed_out(file):
                if {Kind.OUTSIDE, Kind.NAMED} <= origin(self._objects, Value(file, value)).kinds:
                    return library
        return None

    def _names_can_be_trusted(self) -> bool:
        """Whether something that is called a device, and is seen to reach no library, is torch's."""
        imports = imported_by(self._home.data)
        if imports & OWN_DEVICES:
            return bool(imports & BUILT_ON_TORCH) and Kind.ESCAPES not in self._facts
        return bool(imports & BUILT_ON_TORCH) or self._objects.uses_torch()


def _value_of(lead: Value | Stored | Met | Source) -> Value:
    return lead if isinstance(lead, Value) else lead[0]


def _place(file: PythonFile, node: ast.AST) -> str:
    return f"{file.path.removeprefix(file.project.root).lstrip('/')}:{getattr(node, 'lineno', 1)}"
