"""Tells a value that has gone wrong from one that has drifted.

Two right backends round differently, and training makes more of that with each step. So no fixed tolerance will do.
Each value gets a *level*: the largest error in it or in anything that it was made from. A value diverges if its error
is far above the level of its inputs, with more allowed where the expression cancels, is deep, or makes a choice.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median_low
from typing import NamedTuple

from ..journal import Event
from .values import FIRST_STEPS, Print, Value

_FLOOR = 1e-6
_COARSE = 1e-4
_GROWTH, _GROWTH_WHEN_COARSE = 16, 8
_FLIPS = 6
"""Inputs that are out by `e` tip about that share of a function's choices, which is an error of `e ** 0.5`."""
_HOPELESS = 0.5
_CHOOSES = re.compile(r"relu|max|min|abs|clamp|clip|where|sort|topk|hard|l1|sign|round|floor|ceil|mod|median|grid")
_KEEPS_SCALE = re.compile(
    r"(mult?|div|pow|usub|subscript|view|reshape|transpose|permute|contiguous|to|float|dropout)_?$"
)
_EXPONENTIAL = re.compile(r"exp|softmax|sigmoid")
_SUMS = re.compile(r"sum|dot|trace")


class Divergence(NamedTuple):
    """A value that drift does not explain."""

    value: Value
    recorded: Print
    error: float
    limit: float
    expressions: list[int]
    """Where it arose. For a gradient, each use of the tensor."""
    is_doubtful: bool = False
    """One tipped choice would do as much."""


class Comparison:
    """One process's values against the recorded ones."""

    def __init__(
        self, values: Sequence[Value], recorded: Mapping[str, Print], at: Mapping[int, Event], capped: Sequence[Event]
    ) -> None:
        self.counts: Counter[str] = Counter()
        """How many values `agree`, were `lost` in drift, or were `unmatched`."""
        self._values = {value.number: value for value in values}
        self._recorded, self._at = recorded, at
        self._levels: dict[int, float] = {}
        self._tipped: set[int] = set()
        self._uses: dict[int, list[Value]] = defaultdict(list)
        self._gradients: dict[int, Value] = {}
        self._errors: dict[tuple[int, str], list[float]] = defaultdict(list)
        self._updates: dict[str, float] = {}
        self._forward = self._backward = self._worst = 0.0
        self._has_gap = self._has_trained = False
        self._found: list[Divergence] = []
        ends = {(each["expression"], each["step"]) for each in capped}
        last = {(value.expression, value.step): value.number for value in values}
        self._gaps = {last[end] for end in ends if end in last}
        batch: list[Value] = []
        step = 0
        for value in values:
            if batch and value.expression != batch[0].expression:
                self._judge_step(batch)
                batch = []
            self._has_gap |= value.step > step + 1 or (step >= FIRST_STEPS and value.step > step)
            step = value.step
            if value.role == "update":
                batch.append(value)
            elif value.role == "absent":
                self._judge_absence(value)
            else:
                self._judge(value)
        self._judge_step(batch)

    def divergences(self) -> Iterator[Divergence]:
        """In the order in which they came about."""
        for found in self._found:
            errors = self._errors[found.value.expression, found.value.role]
            # A wrong kernel is wrong each time, and a choice that is tipped is a matter of luck.
            if not (found.is_doubtful and 2 * sum(error < found.error / 4 for error in errors) >= len(errors)):
                yield found

    def _judge(self, value: Value) -> None:
        number, recorded = value.number, self._recorded.get(value.key)
        if value.role == "gradient":
            self._has_trained, self._gradients[value.inputs[0]] = True, value
        elif not value.is_passed_on:
            for each in value.inputs:
                self._uses[each].append(value)
        level = self._level_of_inputs(value)
        if self._tipped.intersection(value.inputs) or (self._tipped and value.role == "gradient"):
            self._tipped.add(number)
        if recorded is None:
            self.counts["unmatched"] += value.role in ("result", "gradient")
            self._levels[number] = level
            return
        error = value.fingerprint.error(recorded)
        inherited = max((self._levels.get(each, 0) for each in value.inputs), default=0)
        self._levels[number] = max(min(error, 1), inherited)
        if value.role == "context":
            return
        self._errors[value.expression, value.role].append(error)
        limit, is_choice, gain = self._limit(value, recorded, level)
        if number in self._tipped:
            limit = math.inf
        # However far two runs have drifted, neither should turn to NaN alone. A scaled gradient may.
        has_broken = bool(value.fingerprint.nans) != bool(recorded.nans) and value.role in ("result", "parameters")
        if (error > limit and limit < _HOPELESS) or (has_broken and number not in self._tipped):
            is_doubtful = is_choice and error < 8 / math.sqrt(value.fingerprint.size or 1)
            self._found.append(Divergence(value, recorded, error, limit, self._blamed(value), is_doubtful))
        else:
            self.counts["agree" if limit < _HOPELESS or error < _GROWTH * _FLOOR else "lost"] += 1
        if error and not value.fingerprint.eps:
            self._tipped.add(number)
        self._has_gap |= bool(error) and number in self._gaps
        self._worst = max(self._worst, min(error, 1))
        if value.role == "gradient" and not value.is_leaf:
            self._backward = max(self._backward, min(error, 1) / gain)
        elif value.role == "result" and value.fingerprint.eps:
            self._forward = max(self._forward, min(error, 1) / gain)

    def _judge_absence(self, value: Value) -> None:
        """A choice that tipped may leave a part of the model unused."""
        recorded = self._recorded.get(value.key)
        if recorded and recorded.norm:
            if self._tipped:
                self.counts["lost"] += 1
            else:
                self._found.append(Divergence(value, recorded, 1, 0, [value.expression]))

    def _level_of_inputs(self, value: Value) -> float:
        level = max((self._levels.get(each, 0) for each in value.inputs), default=0)
        if value.role == "gradient":
            uses = (self._levels.get(use.number, 0) for use in self._uses[value.inputs[0]])
            return max(level, self._forward, self._backward, *uses)
        if value.is_passed_on:
            return level
        if value.hides == "all" or not value.inputs:
            is_as_made = value.role == "parameters" and not self._has_trained
            return 1 if self._has_gap and not is_as_made else max(level, self._worst)
        return max(level, self._forward) if value.hides else level

    def _limit(self, value: Value, recorded: Print, level: float) -> tuple[float, bool, float]:
        """The largest error that drift explains, whether choices are involved, and by what cancelling multiplies it."""
        makers = self._uses[value.inputs[0]] if value.role == "gradient" else [value]
        names = [(each.name or self._at[each.expression]["name"]).lower() for each in makers]
        if not value.fingerprint.eps:
            return self._limit_of_choice(value, level), True, 1
        prints = [value.fingerprint, recorded, *(each.fingerprint for each in makers)]
        prints += [self._recorded[each.key] for each in makers if each.key in self._recorded]
        floor = max(_FLOOR, *(each.eps / 2 for each in prints))
        depth = max((each.depth for each in makers), default=4)
        gain = self._gain(value, recorded, makers, names)
        limit = (_GROWTH if floor < _COARSE else _GROWTH_WHEN_COARSE) * max(level, floor) * gain * math.sqrt(depth or 1)
        is_choice = any(map(_CHOOSES.search, names))
        if value.role == "gradient" and (is_choice or depth):
            return max(limit, _FLIPS * math.sqrt(max(self._forward, floor))), True, gain
        if any(re.search("sign|round|floor|ceil|mod", name) for name in names) and level:
            return max(limit, _FLIPS * math.sqrt(level)), True, gain
        return limit, False, gain

    def _limit_of_choice(self, value: Value, level: float) -> float:
        """For integers and booleans, which are either the same or not."""
        inputs = [self._values[each].fingerprint for each in value.inputs]
        if not (value.depth or any(each.eps for each in inputs)):
            return math.inf if (value.hides or not inputs) and (self._tipped or level > _COARSE) else 0
        if level > _COARSE:
            return math.inf
        may_tip = level * max((each.size for each in inputs), default=1) > _COARSE
        return max(_FLIPS * math.sqrt(level), may_tip * 8 / math.sqrt(value.fingerprint.size or 1))

    def _gain(self, value: Value, recorded: Print, makers: list[Value], names: list[str]) -> float:
        """A result that is small beside its inputs may be what is left when they cancel, with their error."""
        if value.role == "gradient":
            sources = [self._gradients[each.number].fingerprint for each in makers if each.number in self._gradients]
        else:
            sources = [self._values[each].fingerprint for each in value.inputs]
        sources = [each for each in sources if each.eps and each.size]
        # A value that is wrongly small must not excuse itself.
        own = max(value.fingerprint, recorded, key=lambda each: each.norm)
        is_single = value.role != "gradient" or not value.is_leaf
        if not sources or not own.norm or (is_single and len(names) == 1 and _KEEPS_SCALE.match(names[0])):
            return 1
        typical = max(each.norm / math.sqrt(each.size) for each in sources)
        if value.role != "gradient" and _EXPONENTIAL.search(names[0]):
            return min(max(typical, 1), 100)
        whole = max(each.norm for each in sources)
        is_sum = value.role == "gradient" or _SUMS.search(names[0])
        return max(1, (whole if is_sum else min(whole, typical * math.sqrt(own.size))) / own.norm)

    def _blamed(self, value: Value) -> list[int]:
        if value.role != "gradient":
            return [value.expression]
        every = self._uses[value.inputs[0]]
        uses = dict.fromkeys(use.expression for use in [use for use in every if use.number in self._gradients] or every)
        return sorted(uses, key=self._plainness) or [value.expression]

    def _plainness(self, expression: int) -> int:
        """An operator or a view is the least likely to have a wrong gradient."""
        at = self._at[expression]
        return bool(_KEEPS_SCALE.match(at["name"].lower())) + bool(at["kind"] != "call")

    def _judge_step(self, updates: list[Value]) -> None:
        """Adam makes a whole step of a gradient that is only noise, so most of the matrices or vectors must be out."""
        groups: dict[bool, list[Divergence]] = defaultdict(list)
        for value in updates:
            if (recorded := self._recorded.get(value.key)) is not None:
                error = value.fingerprint.error(recorded)
                level = max(self._levels[value.inputs[0]], self._backward, self._updates.get(value.name, 0), _FLOOR)
                self._updates[value.name] = level
                limit = max(_FLIPS * math.sqrt(level), _GROWTH * max(value.fingerprint.eps, recorded.eps))
                groups[len(recorded.shape) > 1].append(Divergence(value, recorded, error, limit, [value.expression]))
                self._worst = max(self._worst, min(error, 1))
        for group in groups.values():
            middle = median_low(each.error / each.limit for each in group)
            found = next(each for each in group if each.error / each.limit == middle)
            if middle > 1 and found.limit < _HOPELESS and not self._tipped:
                self._found.append(found)
            else:
                self.counts["agree" if found.limit < _HOPELESS and not self._tipped else "lost"] += 1
