"""Faults of torch_musa, and the releases that mend them."""

import re
from typing import NamedTuple

from . import backends


class Gate(NamedTuple):
    """One fault, and what the runtime does about it."""

    fixed_in: str | None
    fault: str
    remedy: str


GATES = {
    "log_": Gate("2.11.0.post2", "`log_` rejects float64", "computes out of place and copies back"),
}

_VERSION = re.compile(r"v?(\d+(?:\.\d+)*)(?:[-_.]?(a|b|rc)[-_.]?(\d*))?(?:[-_.]?post[-_.]?(\d*))?(?:[-_.]?dev(\d*))?")


def version_key(version: object) -> tuple[tuple[float, ...], ...]:
    """Order versions by PEP 440, without the part after `+`. A missing or unreadable one ranks lowest."""
    match = _VERSION.fullmatch(str(version).partition("+")[0].strip().lower())
    if not match:
        return ()
    release, phase, pre, post, dev = match.groups()
    numbers = [int(part) for part in release.split(".")]
    while numbers and not numbers[-1]:
        numbers.pop()
    if phase:
        stage = (("a", "b", "rc").index(phase), int(pre or 0))
    else:
        stage = (-1, 0) if dev is not None and post is None else (3, 0)
    return tuple(numbers), stage, (-1 if post is None else int(post or 0), float("inf") if dev is None else int(dev or 0))


def active(name: str) -> bool:
    """Whether the stack in use has this fault."""
    backend = backends.current()
    if backend.name != "musa":
        return False
    fixed_in = GATES[name].fixed_in
    return fixed_in is None or version_key(getattr(backend.module, "__version__", None)) < version_key(fixed_in)
