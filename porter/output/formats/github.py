"""`--format github`: workflow commands, which GitHub Actions shows as annotations."""

import os
from collections.abc import Iterator, Mapping

from ...core.files.paths import shown
from ...core.rules import Rule
from ...run.run import Run
from ..wording import printable, sentence
from ._checkout import top_of

_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(run: Run, rules: Mapping[str, Rule]) -> str:
    """One line for each finding that remains, and for each problem."""
    return "".join(_commands(run))


def _commands(run: Run) -> Iterator[str]:
    top = top_of(run)
    for finding in run.remaining:
        place = {"line": finding.stored_line or finding.line}
        if finding.cell is None:
            place["endLine"] = finding.end_line
            # GitHub refuses columns on an annotation of several lines.
            if finding.end_line == finding.line:
                place |= {"col": finding.column, "endColumn": finding.end_column}
        yield _command("error", top, finding.path, place, f"Porter ({finding.rule})", sentence(finding))
    for level, problems in (("warning", run.warnings), ("error", run.errors)):
        for path, cause in problems:
            yield _command(level, top, path, {}, "Porter", cause)


def _command(level: str, top: str, path: str, place: Mapping[str, int], title: str, message: str) -> str:
    properties = {**({"file": shown(os.path.abspath(path), top)} if path else {}), **place, "title": title}
    listed = ",".join(f"{key}={str(value).translate(_IN_PROPERTY)}" for key, value in properties.items())
    return printable(f"::{level} {listed}::{message.translate(_IN_MESSAGE)}") + "\n"
