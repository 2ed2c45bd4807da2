"""The file of `--record`: gzipped JSON, which docs/verify.md describes."""

import gzip
import json
import os
import struct
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...core.errors import FileError, UsageError
from ...core.files.write import replace_file
from ..journal import Events, state
from .values import Print, Value

FORMAT, VERSION = "porter-trace", 1
_MOST_BYTES = 1 << 30


class Recording(NamedTuple):
    """The values of one run."""

    steps: int | None
    """`--steps`."""
    packages: list[str]
    """`--trace`."""
    sources: dict[str, list[str]]
    """The digests of each traced module."""
    processes: dict[str, dict[str, Print]]
    """Each process's values, by their keys."""


def traced(journals: Iterable[Events]) -> Iterator[tuple[str, Events, list[Value]]]:
    """The processes that can be told again in another run, each with its name. The workers of a pool cannot."""
    counts: Counter[str] = Counter()
    for events in journals:
        said = state(events)
        if events["value"] and (said.get("rank") is not None or not said.get("is_child") or said.get("steps")):
            values = [Value(*each["fields"]) for each in events["value"]]
            name = "main" if said.get("rank") is None else f"rank {said['rank']}"
            counts[name] += 1
            name += f", process {counts[name]}" * (counts[name] > 1)
            yield name, events, [value._replace(fingerprint=Print(*value.fingerprint)) for value in values]


def made_from(journals: list[Events], steps: int | None, packages: list[str]) -> Recording:
    """The recording of a run."""
    sources = defaultdict(set)
    for source in (source for events in journals for source in events["source"]):
        sources[source["module"]].add(source["digest"])
    processes = {
        name: {value.key: value.fingerprint for value in values if value.role != "absent"}
        for name, _, values in traced(journals)
    }
    return Recording(steps, packages, {module: sorted(digests) for module, digests in sources.items()}, processes)


def save(recording: Recording, path: str) -> int:
    """Returns the size of the file."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **recording._asdict()}, separators=(",", ":"))
    data = gzip.compress(text.encode(), mtime=0)
    try:
        old = _bytes_of(path) if os.path.exists(path) else None
        replace_file(os.path.abspath(path), old, data)
    except FileError as error:
        raise UsageError(f"{path}: {error}") from error
    return len(data)


def refuse_to_replace(path: str) -> None:
    """Raise unless a recording can go there. `--record train.py` is an easy slip."""
    if not os.access(os.path.dirname(os.path.abspath(path)), os.W_OK | os.X_OK):
        raise UsageError(f"{path}: its folder is missing, or cannot be written")
    if os.path.exists(path) and not (os.path.isfile(path) and _is_recording(_bytes_of(path, 4096))):
        raise UsageError(f"{path}: is not a recording, and is not replaced; --record takes the file to write")


def load(path: str) -> Recording:
    """Raises `UsageError` for anything but a whole recording of a known version."""
    if not _is_recording(head := _bytes_of(path, 4096)) or not head:
        raise UsageError(f"{path}: is not a recording of `porter verify --record`")
    try:
        with gzip.open(path) as stream:
            document = json.loads(stream.read(_MOST_BYTES))
        if document["version"] != VERSION:
            raise UsageError(f"{path}: has version {document['version']}, and this Porter reads {VERSION}; upgrade it")
        return Recording(
            document["steps"] and int(document["steps"]),
            [str(name) for name in document["packages"]],
            {module: [str(each) for each in digests] for module, digests in document["sources"].items()},
            {name: {key: _print(*row) for key, row in rows.items()} for name, rows in document["processes"].items()},
        )
    except (OSError, EOFError, zlib.error, struct.error, ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(f"{path}: is damaged; record it again, or copy it again as a binary file") from error


def _print(shape: Any, eps: Any, size: Any, norm: Any, nans: Any, infinite: Any, sums: Any) -> Print:
    found = Print([int(each) for each in shape], float(eps), int(size), float(norm), int(nans), int(infinite), sums)
    found.unpacked()
    return found


def _is_recording(head: bytes) -> bool:
    """Whether a file starts as one, damaged or not. An empty file may be replaced too."""
    try:
        start = zlib.decompressobj(wbits=31).decompress(head, 64)
    except zlib.error:
        return head.startswith(b"\x1f\x8b\x08\0\0\0\0\0")
    return FORMAT.encode() in start or (len(start) < 64 and (not head or head.startswith(b"\x1f\x8b")))


def _bytes_of(path: str, most: int = -1) -> bytes:
    try:
        with open(path, "rb") as stream:
            return stream.read(most)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error
