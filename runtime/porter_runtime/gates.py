"""Faults of torch_musa, and the releases that mend them."""

import re
from importlib import import_module
from typing import NamedTuple

from . import backends


class Gate(NamedTuple):
    """One fault, and what the runtime does about it."""

    fixed_in: str | None
    fault: str
    remedy: str | None
    """None where the runtime can do nothing, so that only an upgrade helps."""
    package: str = "torch_musa"
    """The package whose version `fixed_in` is."""


GATES = {
    "log_": Gate("2.11.0.post2", "`log_` rejects float64", "computes out of place and copies back"),
    "accelerator_memory": Gate(
        "2.11.0.post2", "the memory calls of `torch.accelerator` fail", "makes the same call on `torch.musa`"
    ),
    "graph_kernels": Gate("2.11.0.post2", "`multinomial`, `log` and `log_` lack kernels that a graph can replay", None),
    "inductor_templates": Gate("2.11.0.post2", "Inductor has no template heuristics for `musa`", None),
    "out_dtype": Gate(
        "2.13.0",
        "`mm` with `out_dtype` silently gives zeros, and `bmm` garbage",
        "drops an `out_dtype` equal to the inputs', and casts half-precision inputs for a float32 product",
    ),
    "isfinite": Gate(None, "`isfinite` blocks the host", "compares `abs()` with infinity, for real floating types"),
    "stable_abi": Gate(
        "2.11", "the stable-ABI headers lack Tensor accessors, `TORCH_BOX` and `THO_DISPATCH`", None, "torch"
    ),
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
    return (
        tuple(numbers),
        stage,
        (-1 if post is None else int(post or 0), float("inf") if dev is None else int(dev or 0)),
    )


def active(name: str) -> bool:
    """Whether the stack in use has this fault."""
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
        f"| {gate.remedy or 'nothing: upgrade'} |"
        for gate in GATES.values()
    ]
    return "\n".join(["| Affects | Fault | What the runtime does |", "|---|---|---|", *rows])


if __name__ == "__main__":
    print(markdown())
