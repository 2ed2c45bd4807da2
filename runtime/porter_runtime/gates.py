"""Faults of torch_musa, and the releases that mend them."""

import re
from importlib import import_module

from . import backends
from .tables import GATES as GATES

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
    return (
        tuple(numbers),
        stage,
        (-1 if post is None else int(post or 0), float("inf") if dev is None else int(dev or 0)),
    )


def active(name: str) -> bool:
    """Whether the backend in use has this fault."""
    backend = backends.current()
    if backend.name != "musa":
        return False
    gate = GATES[name]
    if gate.fixed_in is None:
        return True
    if gate.package == "torch":
        # Only the series counts: a pre-release of 2.11 has the headers of 2.11.
        return version_key(import_module("torch").__version__)[:1] < version_key(gate.fixed_in)[:1]
    return version_key(getattr(backend.module, "__version__", None)) < version_key(gate.fixed_in)


def markdown() -> str:
    """The table in the docs."""
    rows = [
        f"| {f'{gate.package} below {gate.fixed_in}' if gate.fixed_in else 'every release'} | {gate.fault} "
        f"| {gate.remedy or f'`{gate.rule}` reports the code; upgrade'} |"
        for gate in GATES.values()
    ]
    return "\n".join(["| Affects | Fault | What Porter does |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(markdown())
