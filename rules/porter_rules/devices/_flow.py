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
from ._backward import is_a_tensors_device, sources
from ._facts import ITEM, MOST_NESTING, Fact, Kind, Lead, Met, Source, Step, Stored, Value
from ._foreign import OWN_DEVICES
from ._forward import uses
from ._libraries import BUILT_ON_TORCH
from ._literals import Literal, read_whole
from ._modules import imported_by
from ._objects import Objects
from ._storage import reads

_MOST_STEPS = 3000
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


class Origin(NamedTuple):
    """What is known of where an expression's value comes from."""

    kinds: frozenset[Kind]
    literals: tuple[tuple[PythonFile, Literal], ...]

    @property
    def may_say_cuda(self) -> bool:
        """Whether the value can be an untranslated `"cuda"` once its literals are ported."""
        return Kind.OUTSIDE in self.kinds or any(_is_ignored(*found) for found in self.literals)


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
    source = _Search(objects, []).origin(Value(file, node))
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
    return any(_Search(file.memo(Objects), [Value(file, at.node, fixed=True)]).run().is_foreign for at in literals)


def is_a_device(file: PythonFile, node: ast.expr) -> bool:
    """Whether an expression may be one of torch's devices, by where it comes from or what it is called."""
    kinds = _Search(file.memo(Objects), []).origin(Value(file, node)).kinds
    return Kind.TORCH in kinds or (Kind.NAMED in kinds and Kind.FOREIGN not in kinds)


def is_torchs(file: PythonFile, node: ast.expr) -> bool:
    """Whether an expression may be a device that torch or the runtime made."""
    return Kind.TORCH in _Search(file.memo(Objects), []).origin(Value(file, node)).kinds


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
    search = _Search(objects, [start], home)
    judgement = search.run().judgement()
    if judgement.verdict is not Verdict.PORT:
        return judgement
    # Another file sees this value only from its own side, and may come to another verdict.
    for file, literal in search.literals:
        if file is not home and not _vendors.keeps(file, literal.node):
            theirs = _Search(objects, [Value(file, literal.node, fixed=True)], file).run().judgement()
            if theirs.verdict is not Verdict.PORT:
                verdict = Verdict.UNSURE if theirs.verdict is Verdict.UNSURE else Verdict.CONFLICT
                reason = f"it meets `{file.text(literal.node)}` in {_place(file, literal.node)}, which is not ported"
                return judgement._replace(verdict=verdict, reason=reason)
    return judgement


class _Search:
    def __init__(self, objects: Objects, start: Iterable[Lead], home: PythonFile | None = None) -> None:
        self.literals: list[tuple[PythonFile, Literal]] = []
        self._objects = objects
        self._home = home or objects.home
        self._facts: dict[Kind, str] = {}
        self._outside: dict[ast.expr, None] = {}
        self._besides: set[str] = set()
        self._pending = deque(start)
        self._seen: set[tuple[type, Lead]] = set()

    @property
    def is_foreign(self) -> bool:
        return Kind.FOREIGN in self._facts

    def run(self) -> _Search:
        while self._pending:
            lead = self._pending.popleft()
            if (type(lead), lead) in self._seen:
                continue
            self._seen.add((type(lead), lead))
            if isinstance(lead, Fact):
                self._facts.setdefault(*lead)
            elif len(self._seen) > _MOST_STEPS or len(_value_of(lead).shape) > MOST_NESTING:
                self._facts.setdefault(Kind.ESCAPES, "")
            elif isinstance(lead, Value):
                self._pending += uses(self._objects, lead)
            elif isinstance(lead, Stored):
                self._pending += reads(self._objects, lead.value)
            elif isinstance(lead, Met):
                self._meet(lead.other)
        return self

    def origin(self, start: Value, found: list[Lead] | None = None) -> Origin:
        """Search backwards. The facts and variables on the way are added to `found`."""
        found = [] if found is None else found
        literals = []
        values = [start._replace(fixed=False)]
        seen = set(values)
        for value in values:
            if literal := read_whole(value.file, value.node):
                literals += [] if value.shape else [(value.file, literal)]
                continue
            for lead in sources(self._objects, value):
                if not isinstance(lead, Source):
                    found.append(lead)
                elif len(lead.value.shape) > MOST_NESTING or len(seen) > _MOST_STEPS:
                    found.append(Fact(Kind.OUTSIDE))
                elif lead.value not in seen:
                    seen.add(lead.value)
                    values.append(lead.value)
        return Origin(frozenset(lead.kind for lead in found if isinstance(lead, Fact)), tuple(literals))

    def _meet(self, other: Value) -> None:
        found: list[Lead] = []
        source = self.origin(other, found)
        self.literals += source.literals
        self._pending.append(Fact(Kind.VISIBLE))
        if other.fixed and not other.shape and (source.literals or Kind.TORCH in source.kinds):
            self._besides.update(lead.detail for lead in found if isinstance(lead, Fact) and lead.kind is Kind.RIVAL)
        if not other.fixed:
            # A parameter is compared with all sorts of things. They tell what it is, but do not share its fate.
            self._pending += (lead for lead in found if isinstance(lead, Fact))
        elif Kind.TORCH in source.kinds and not source.may_say_cuda and not source.literals:
            self._pending.append(Fact(Kind.TORCH))
        else:
            self._pending += found
            self._pending += (Value(file, literal.node) for file, literal in source.literals)
            if source.may_say_cuda and other.shape in ((), (Step(ITEM),)):
                self._translate(other)

    def _translate(self, other: Value) -> None:
        if other.file is self._home and isinstance(other.node, ast.expr):
            self._outside[other.node] = None
        elif not is_a_tensors_device(self._objects, other.file, other.node):
            reason = f"{_place(other.file, other.node)} compares it with a value that nothing translates"
            self._facts.setdefault(Kind.RIGID, reason)

    def judgement(self) -> Judgement:
        return Judgement(*self._verdict(), tuple(self._outside), frozenset(self._besides))

    def _verdict(self) -> tuple[Verdict, str]:
        facts = self._facts
        is_sure = Kind.TORCH in facts
        is_device = is_sure or Kind.NAMED in facts
        is_word = not is_device and (Kind.LABEL in facts or Kind.FIELD in facts)
        is_printed = Kind.TEXT in facts and not facts.keys() & {Kind.TORCH, Kind.ESCAPES, Kind.UNKNOWN}
        is_word |= is_printed and not (is_device and Kind.VISIBLE in facts)
        if "musa" in self._besides or (Kind.FOREIGN in facts and not is_sure) or is_word:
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

    def _foreign_taker(self) -> str | None:
        """A library that the project gives a device whose source is out of sight."""
        for file in self._objects.foreign_users():
            for library, value in self._objects.handed_out(file):
                if {Kind.OUTSIDE, Kind.NAMED} <= self.origin(Value(file, value)).kinds:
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


def _is_ignored(file: PythonFile, literal: Literal) -> bool:
    """Whether a comment on the literal's line may tell Porter to leave it."""
    return b"porter:" in file.data and b"porter:" in file.data[file.span(literal.node)[0] :].partition(b"\n")[0]


def _place(file: PythonFile, node: ast.AST) -> str:
    return f"{file.path.removeprefix(file.project.root).lstrip('/')}:{getattr(node, 'lineno', 1)}"
