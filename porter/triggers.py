"""The prefilter: which rules can have anything to say about a file."""

from collections.abc import Sequence
from functools import cache

from .declare import Rule
from .lines import is_word

_ONLY_WORDS = bytes(byte if is_word(bytes([byte])) else ord(" ") for byte in range(256))


def triggered(rules: Sequence[Rule], data: bytes) -> list[Rule]:
    """The rules with a trigger word in `data`, each cut down to the words that are there."""
    # A file's distinct words are a small part of it, and a hundred triggers are looked for.
    vocabulary = b" %b " % b" ".join(set(data.translate(_ONLY_WORDS).split()))
    present = {
        word
        for word in {word for rule in rules for word in rule.triggers}
        if (core := _core(word)) in vocabulary and (core == word or word.removesuffix(b"$") in data)
    }
    return [
        rule._replace(triggers=tuple(word for word in rule.triggers if word in present)) if rule.triggers else rule
        for rule in rules
        if not rule.triggers or not present.isdisjoint(rule.triggers)
    ]


@cache
def _core(trigger: bytes) -> bytes:
    """The longest word in a trigger, with a space on each side where it must end."""
    spaced = trigger.translate(_ONLY_WORDS)
    longest = max(spaced.split(), key=len, default=b"")
    at = spaced.index(longest)
    return spaced[max(at - 1, 0) : at + len(longest) + 1] if longest else b""
