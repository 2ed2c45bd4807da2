"""The prefilter: which rules can have anything to say about a file."""

from collections.abc import Sequence

from ..core.rules import Rule
from ..core.source import SourceFile


def triggered(rules: Sequence[Rule], file: SourceFile) -> list[Rule]:
    """The rules with a trigger word in the file, each cut down to the words that are there."""
    present = file.present(frozenset().union(*(rule.triggers for rule in rules)))
    return [
        rule._replace(triggers=tuple(word for word in rule.triggers if word in present)) if rule.triggers else rule
        for rule in rules
        if not rule.triggers or not present.isdisjoint(rule.triggers)
    ]
