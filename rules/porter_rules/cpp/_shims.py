"""Reads the shims*.txt files: the definitions that give other vendors what CUDA has built in."""

import os
import re
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

# One definition stands for an overload of each. `-1` and `0xffff` are masks too, and their type is `int`.
_OVERLOADS = {"MASK": ("unsigned", "int"), "INTEGER": ("unsigned", "int")}
_GROUPS = "cooperative_groups"
_FOR_HOST_TOO = ("cuda::std", "ArrayGetInfo", "EventCreate")


class _Part(NamedTuple):
    name: str
    uses: tuple[str, ...]
    text: str


@cache
def _parts() -> dict[str, _Part]:
    sections = []
    for kind in ("", "_groups", "_numbers", "_ptx"):
        with open(os.path.join(os.path.dirname(__file__), f"shims{kind}.txt"), encoding="utf-8") as stream:
            sections += stream.read().split("\n//:")[1:]
    parts = {}
    for section in sections:
        heading, _, text = section.partition("\n")
        names, _, uses = (side.split() for side in heading.partition(" : "))
        for name in names:
            parts[name] = _Part(name if "NAME" in text else names[0], tuple(uses), text)
    return parts


@cache
def shimmed_names() -> frozenset[bytes]:
    helpers = {used for part in _parts().values() for used in part.uses}
    return frozenset(name.encode() for name in _parts() if name not in helpers or name == _GROUPS)


@cache
def in_groups() -> frozenset[bytes]:
    """Every word of the header's cooperative groups."""
    texts = (part.text for name, part in _parts().items() if name.startswith(_GROUPS))
    return frozenset(re.findall(rb"\w+", re.sub(r"//.*", "", "".join(texts)).encode()))


def definitions(names: Iterable[str]) -> tuple[str, str, str]:
    """What these names need: macros, C++ for any compiler, and C++ for the device's."""
    wanted = set(names)
    for name, part in reversed(_parts().items()):
        if name in wanted:
            wanted.update(part.uses)
    macros = host = device = ""
    for part in dict.fromkeys(part for name, part in _parts().items() if name in wanted):
        comment = "".join(re.findall(r"\A(?://.*\n)+", part.text))
        code = part.text.removeprefix(comment).strip() + "\n"
        code = code.replace("NAME", part.name).replace("STEM", part.name.partition("_")[0])
        for placeholder, types in _OVERLOADS.items():
            code = "".join(code.replace(placeholder, each) for each in types) if placeholder in code else code
        if all(line.startswith("#") for line in code.splitlines()):
            macros += comment + code
        else:
            # One source file can see the headers of several projects, in either format.
            guard = f"PORTER_HAS_{part.name.strip('_').removeprefix('porter_').replace('::', '_').upper()}"
            guarded = f"#ifndef {guard}\n#define {guard}\n{comment}{code}#endif\n"
            if part.name in _FOR_HOST_TOO:
                host += guarded
            else:
                device += guarded
    return macros, host, device
