"""The backward search: all the places that the value of an expression may come from."""

from __future__ import annotations

from typing import NamedTuple

from porter.rule import PythonFile

from ._backward import sources
from ._facts import MOST_NESTING, MOST_STEPS, Fact, Kind, Source, Stored, Value
from ._literals import Literal, read_whole
from ._modules import remembered
from ._objects import Objects


class Origin(NamedTuple):
    """What is known of where a value comes from."""

    facts: list[Fact]
    holders: list[Stored]
    """The variables, attributes and options on the way."""
    literals: list[tuple[PythonFile, Literal]]

    @property
    def kinds(self) -> set[Kind]:
        """The kinds of the facts."""
        return {fact.kind for fact in self.facts}

    @property
    def may_say_cuda(self) -> bool:
        """Whether the value can be an untranslated `"cuda"` once its literals are ported."""
        return Kind.OUTSIDE in self.kinds or any(_is_ignored(*found) for found in self.literals)


@remembered
def origin(objects: Objects, start: Value) -> Origin:
    """Search backwards from an expression."""
    found = Origin([], [], [])
    values, seen = [start], {start}
    for value in values:
        if literal := read_whole(value.file, value.node):
            found.literals.extend([] if value.shape else [(value.file, literal)])
            continue
        for lead in sources(objects, value):
            if isinstance(lead, Fact):
                found.facts.append(lead)
            elif isinstance(lead, Stored):
                found.holders.append(lead)
            elif isinstance(lead, Source) and lead.value not in seen:
                if len(lead.value.shape) > MOST_NESTING or len(seen) > MOST_STEPS:
                    found.facts.append(Fact(Kind.OUTSIDE))
                else:
                    seen.add(lead.value)
                    values.append(lead.value)
    return found


def _is_ignored(file: PythonFile, literal: Literal) -> bool:
    """Whether a comment on the literal's line may tell Porter to leave it."""
    return b"porter:" in file.data and b"porter:" in file.data[file.span(literal.node)[0] :].partition(b"\n")[0]
