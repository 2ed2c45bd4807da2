"""The prefilter: which rules can have anything to say about a file."""

from collections.abc import Sequence

from .declare import Rule


def triggered(rules: Sequence[Rule], data: bytes) -> list[Rule]:
    """The rules with a trigger word in `data`, each cut down to the words that are there."""
    present = {word for word in {word for rule in rules for word in rule.triggers} if word in data}
    return [
        rule._replace(triggers=words)
        for rule in rules
        if (words := tuple(word for word in rule.triggers if word in present)) or not rule.triggers
    ]
