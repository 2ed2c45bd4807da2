"""The strings of TOML, YAML, JSON, INI and pip's files, with their places. Each library is loaded on first use."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..core.errors import FileError
from .scripts import code_of

Keys = tuple[str, ...]

_HARMLESS = {ord("\f"): ord(" ")} | {byte: 0x100 + byte for byte in range(0x80, 0x100)}
_MOST_LEVELS = 50
_SIGN = r"""(?s)\"\"\"(?:\\.|[^\\])*?\"\"\"|'''.*?'''|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?|#[^\n]*|[][{}.,=\n]"""


class Entry(NamedTuple):
    """One string. In TOML an empty list or inline table is an entry with no text, placed after its bracket."""

    keys: Keys
    """The keys that lead to it. Positions in lists are left out."""
    text: str
    start: int
    end: int


class Requirement(NamedTuple):
    """One line for pip or conda."""

    name: str
    project: str
    """The name in lower case with hyphens."""
    extras: frozenset[str] = frozenset()
    version: str = ""


def entries(data: bytes, path: str) -> list[Entry]:
    """The strings of a file in the format that its name gives it. Raises `FileError` if it is not in that format."""
    readers = {".toml": _toml, ".yml": _yaml, ".yaml": _yaml, ".json": _json}
    read = (readers | dict.fromkeys((".cfg", ".ini", ".gin", ".env"), _ini)).get(
        os.path.splitext(path)[1].lower(), _lines
    )
    return list(read(as_text(data)))


def check_nesting(toml: str) -> None:
    """Raise for TOML so deep in brackets or dotted keys that its parsers would overflow or take minutes."""
    brackets = dots = 0
    for sign in re.findall(_SIGN, toml):
        brackets += (sign in "[{") - (sign in "]}")
        dots = 0 if sign in ",=\n" else dots + (sign == ".")
        if max(brackets, dots) > _MOST_LEVELS:
            raise FileError(f"is nested too deeply: the limit is {_MOST_LEVELS} levels")


def as_text(data: bytes) -> str:
    """One character a byte, so that offsets in the text are the file's. Each is one that parsers take."""
    return re.sub(r"\r(?!\n)", "\n", re.sub(rb"^\xef\xbb\xbf", b"  \n", data).decode("latin-1")).translate(_HARMLESS)


def requirement(text: str) -> Requirement | None:
    """What a requirement, a conda specification, or the address of a wheel or a repository asks for."""
    from packaging import requirements, utils

    # pip and conda take more than `packaging` does, so it may get just the name and the extras.
    head = re.match(r"\s*([A-Za-z0-9][\w.-]*\s*(?:\[[^]]*\])?)\s*([<>=!~@;(\d*].*|--.*|$)", text)
    for spelling, rest in [(text, ""), *([head.groups()] if head else [])]:
        with suppress(requirements.InvalidRequirement):
            parsed = requirements.Requirement(spelling)
            version = rest or parsed.url or str(parsed.specifier)
            return Requirement(parsed.name, utils.canonicalize_name(parsed.name), frozenset(parsed.extras), version)
    found = re.search(r"://.*?(?:#egg=([\w.-]+)|/([\w.]+)-\d[^/]*\.whl|/([\w-]+)(?:\.git)?(?:@[^/]*)?/?\s*$)", text)
    return Requirement(name := found[found.lastindex or 0], utils.canonicalize_name(name)) if found else None


def yaml_trees(text: str) -> list[Any]:
    """PyYAML's nodes for each document. They know their offsets."""
    import yaml

    try:
        return list(yaml.compose_all(text, yaml.SafeLoader))
    except yaml.MarkedYAMLError as error:
        raise FileError(
            f"line {getattr(error.problem_mark, 'line', 0) + 1}: is not valid YAML: {error.problem}"
        ) from error
    except yaml.YAMLError as error:
        raise FileError("is not valid YAML: it holds a control character") from error


def _yaml(text: str) -> Iterator[Entry]:
    pending: list[tuple[Keys, Any]] = [((), root) for root in yaml_trees(text)]
    seen = set()
    for keys, node in pending:
        if node in seen:
            continue
        seen.add(node)
        if node.id == "scalar":
            quote = node.style in ("'", '"')
            yield Entry(keys, node.value, node.start_mark.index + quote, node.end_mark.index - quote)
        elif node.id == "mapping":
            pending += (((*keys, str(key.value)), value) for key, value in node.value)
        else:
            pending += ((keys, item) for item in node.value)


def _json(text: str) -> Iterator[Entry]:
    """JSON is YAML but for its tabs, and Python's own parser gives no offsets."""
    return _yaml(text.replace("\t", " "))


def _toml(text: str) -> Iterator[Entry]:
    """tomlkit gives no offsets but prints a file as it was, so each string is swapped for a mark to look for."""
    import tomlkit

    check_nesting(text)
    try:
        document = tomlkit.parse(text)
    except tomlkit.exceptions.TOMLKitError as error:
        raise FileError(f"is not valid TOML: {error}") from error
    leaves = [(keys, holder, at, holder[at]) for keys, holder, at in _toml_leaves(document, ())]
    for number, (_, holder, at, _) in enumerate(leaves):
        holder[at] = f"é{number}"
    end = 0
    pieces = re.split(r'"é(\d+)"', tomlkit.dumps(document))
    for between, number in zip(pieces[::2], map(int, pieces[1::2]), strict=False):
        keys, _, _, item = leaves[number]
        spelt = item.as_string()
        # Should tomlkit have moved a table, the string is where it first stands.
        start = end + len(between) if text.startswith(spelt, end + len(between)) else text.find(spelt)
        end = start + len(spelt)
        quote = 3 if spelt.startswith(('"""', "'''")) else 1
        yield Entry(keys, str(item or ""), start + quote, end - quote if item else start + quote)


def _toml_leaves(holder: Any, keys: Keys) -> Iterator[tuple[Keys, Any, str | int]]:
    for at, item in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        path = (*keys, at) if isinstance(at, str) else keys
        if isinstance(item, str) or item == [] or (item == {} and item.as_string().startswith("{")):
            yield path, holder, at
        elif isinstance(item, dict | list):
            yield from _toml_leaves(item, path)


def _ini(text: str) -> Iterator[Entry]:
    """Each line of each value. configparser gives no offsets."""
    section = key = ""
    for line in re.finditer(
        r"(?m)^(?:\[(.+)\]|([\w.*-]+)[ \t]*[=:])?[ \t]*((?:[^\r\n]*\S)?)", code_of(text.encode("ascii", "replace"), "")
    ):
        section, key = line[1] or section, line[2] or key
        if line[3]:
            yield Entry((*section.split("."), key), line[3], *line.span(3))


def _lines(text: str) -> Iterator[Entry]:
    lines = re.finditer(r"[^\s\\](?:[^\r\n]*[^\s\\])?", code_of(text.encode("ascii", "replace"), ""))
    return (Entry((), line[0], *line.span()) for line in lines)
