"""Gives each value of a process its key and number, and writes it to the journal."""

from collections import Counter
from itertools import count
from typing import Any

from ..journal import Journal, first_sentence
from .instrument import Expression
from .values import Print, Value


class Ledger:
    """Expressions go by their index in `expressions`."""

    def __init__(self, journal: Journal, expressions: list[Expression]) -> None:
        self._journal, self.expressions = journal, expressions
        self.occurrences: Counter[object] = Counter()
        """How often each expression has been met in this step."""
        self.restart()

    def restart(self) -> None:
        """Begin again, as in a forked process."""
        self._numbers, self._told, self.step = count(), set[int](), 0

    def key(self, expression: int, part: str) -> str:
        """What the latest value of an expression is known by on every backend."""
        return f"{self.expressions[expression].key} {self.step} {self.occurrences[expression]} {part}"

    def write(self, expression: int, key: str, role: str, print_: Print, inputs: list[int], **more: Any) -> int:
        """Returns the value's number."""
        if expression not in self._told:
            self._told.add(expression)
            self._journal.write("expression", number=expression, **self.expressions[expression]._asdict())
        value = Value(next(self._numbers), key, expression, role, print_, inputs, self.step, **more)
        self._journal.write("value", fields=value)
        return value.number

    def unchecked(self, name: str, error: Exception) -> None:
        """Note what has no fingerprint."""
        self._journal.write_once("unchecked", name=name, reason=first_sentence(error))
