"""The names that CUDA's headers declare, and their counterparts."""

import os
from functools import cache
from typing import NamedTuple

from ._hip_names import hip_name
from ._musa_names import musa_name

ROCM, MUSA = "rocm", "musa"
BOTH = frozenset({ROCM, MUSA})
TITLES = {ROCM: "ROCm", MUSA: "MUSA"}


class Known(NamedTuple):
    library: str
    vendors: frozenset[str]
    """Those that have a counterpart."""
    hip: int
    """The first major version of HIP that has it."""


@cache
def known_names() -> dict[bytes, Known]:
    with open(os.path.join(os.path.dirname(__file__), "known_names.txt"), "rb") as stream:
        sections = stream.read().split(b"[")[1:]
    table: dict[bytes, Known] = {}
    for section in sections:
        heading, _, names = section.partition(b"]")
        library, *vendors = heading.decode().split()
        hip = 7 if "rocm7" in vendors else 6 if "rocm6" in vendors else 5
        known = Known(library, frozenset(vendor.rstrip("67") for vendor in vendors), hip)
        table.update(dict.fromkeys(names.split(), known))
    return table


@cache
def counterpart(name: str, vendor: str) -> str | None:
    """The vendor's spelling of a known name, or None if it has no such thing."""
    known = known_names()[name.encode()]
    if vendor not in known.vendors:
        return None
    return name if known.library in ("builtin", "hip") else hip_name(name) if vendor == ROCM else musa_name(name)


@cache
def respelled_on(name: bytes) -> frozenset[str]:
    """The vendors that have a known name under another spelling."""
    text = name.decode()
    return frozenset(vendor for vendor in BOTH if counterpart(text, vendor) not in (None, text))


def titles(vendors: frozenset[str]) -> str:
    return " and ".join(title for vendor, title in TITLES.items() if vendor in vendors)
