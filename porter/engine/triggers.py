"""The prefilter: which rules can have anything to say about a file."""

from collections.abc import Callable
from functools import lru_cache

from ..core.rules import Rule
from ..core.source import SourceFile


def triggered(rules: tuple[Rule, ...], file: SourceFile) -> list[Rule]:
    """The rules with a trigger word in the file."""
    present = file.present(_triggers(rules))
    return [rule for rule in rules if not rule.triggers or not present.isdisjoint(rule.triggers)]


_triggers: Callable[..., frozenset[bytes]] = lru_cache(maxsize=64)(
    lambda rules: frozenset().union(*(rule.triggers for rule in rules))
)
