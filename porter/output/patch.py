"""Patches that `git apply` accepts."""

import os
import re
from collections.abc import Iterator, Sequence
from io import BytesIO

from ..core.diff import Change, changes
from ..core.files.paths import is_inside, nearest, shown
from ..core.findings import REMOVED
from ..run.work import Result
from .wording import printable

_CONTEXT = 3


def patches(results: Sequence[Result]) -> Iterator[bytes]:
    """Each change as a patch. Their paths cannot climb, so they start at the current folder or else the project's."""
    base = os.getcwd()
    if not all(is_inside(change.job.path, base) for change in results):
        base = os.path.commonpath([nearest(root, ".git") or root for root in {change.job.root for change in results}])
    for job, ported, old, *_ in results:
        if ported.content is not None:
            yield unified(shown(job.path, base), old, ported.content)


def unified(path: str, old: bytes | None, new: bytes) -> bytes:
    """The patch from `old` to `new`, byte for byte. `old` is None for a new file."""
    # To git only LF ends a line.
    before, after = (BytesIO(data).readlines() for data in (old or b"", new))
    name = os.fsencode(path)
    source = b"/dev/null" if old is None else _quoted(b"a/" + name)
    out = [b"--- %b\n+++ %b\n" % (source, b"/dev/null" if new is REMOVED else _quoted(b"b/" + name))]
    for hunk in _hunks(list(changes(before, after))):
        lead, trail = min(hunk[0][0], _CONTEXT), min(len(before) - hunk[-1][1], _CONTEXT)
        at, end = hunk[0][0] - lead, hunk[-1][1] + trail
        out.append(b"@@ -%b +%b @@\n" % (_range(at, end), _range(hunk[0][2] - lead, hunk[-1][3] + trail)))
        for old_start, old_end, new_start, new_end in hunk:
            out += _marked(b" ", before[at:old_start])
            out += _marked(b"-", before[old_start:old_end]) + _marked(b"+", after[new_start:new_end])
            at = old_end
        out += _marked(b" ", before[at:end])
    return b"".join(out)


def _hunks(differences: list[Change]) -> list[list[Change]]:
    hunks: list[list[Change]] = []
    for change in differences:
        if not hunks or change[0] - hunks[-1][-1][1] > 2 * _CONTEXT:
            hunks.append([])
        hunks[-1].append(change)
    return hunks


def _marked(mark: bytes, lines: list[bytes]) -> list[bytes]:
    return [mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n") for line in lines]


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _quoted(name: bytes) -> bytes:
    if re.search(rb'["\\]', name) or printable(path := os.fsdecode(name)) != path:
        return b'"%b"' % re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" * (b" " in name)
