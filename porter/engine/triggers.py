"""The prefilter: which rules can have anything to say about a file."""

from functools import lru_cache

from ..core.rules import Rule
from ..core.source import SourceFile


def triggered(rules: tuple[Rule, ...], file: SourceFile) -> list[Rule]:
    """The rules with a trigger word in the file."""
    present = file.present(_all_of(*[rule.triggers for rule in rules]))
    return [rule for rule in rules if not rule.triggers or not present.isdisjoint(rule.triggers)]


@lru_cache(maxsize=64)
def _all_of(*triggers: tuple[bytes, ...]) -> frozenset[bytes]:
    return frozenset().union(*triggers)
