"""What these rules share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from porter.rule import OBSERVED, Finding, Rule, Safety

from .._facts.targets import ALL_TARGETS

Observation = Mapping[str, Any]


def observed_rule(name: str) -> Callable[[Callable[[Observation], Iterable[Finding]]], Rule]:
    """Declare a rule that is called with an observation of its name. The command places the finding."""
    return lambda check: Rule(name, tuple(ALL_TARGETS), (), Safety.MANUAL, (OBSERVED,), check)


def report(message: str, remedy: str, *, blocker: bool = False) -> Finding:
    """A finding with no place."""
    return Finding(0, 0, message, remedy, blocker=blocker)


def operator_at(seen: Observation) -> str:
    """An operator, with how the reported line led to it."""
    place = seen["place"]
    ways = ["in the backward pass"] * bool(place.get("is_backward")) + [f"through {place['via']}"] * bool(place["via"])
    return f"`{seen['operator']}`" + f" ({', '.join(ways)})" * bool(ways)


def elsewhere(seen: Observation) -> str:
    """The clause for a fault's other lines."""
    count = seen["other_places"]
    return f", here and on {count:,} more line{'s' * (count > 1)}" * bool(count)


def for_the_vendor(seen: Observation) -> str:
    """The clause on a reproducer."""
    return (
        f"send {seen['reproducer']} to the vendor"
        if seen["reproducer"]
        else "`--reproduce DIR` writes a script for the vendor"
    )


def share(error: float) -> str:
    """A relative error."""
    return (
        f"{error * 100:,.{0 if error >= 0.1 else 1 if error >= 0.01 else 2}f}%"
        if 1e-3 <= error < 100
        else f"{error:.1e}"
    )
