"""Makes ordinary findings of what was observed: worded by their rules, and subject to settings and suppressions."""

import os
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from ..core.errors import FileError
from ..core.files.paths import shown
from ..core.files.read import read_file
from ..core.findings import Finding
from ..core.options import Options
from ..core.project import NOWHERE, Project
from ..core.rules import OBSERVED, Rule
from ..engine import registry
from ..engine.suppressions import Suppressions
from ..languages.python.document import PythonDocument
from ..languages.python.file import PythonFile
from ..run.settings import Settings
from .journal import Event

_LONGEST_QUOTE = 60


def findings(observations: Iterable[Event], settings: Settings) -> list[Finding]:
    """One for each rule and topic, in the order given."""
    topics: dict[object, list[tuple[Event, Rule, Finding]]] = defaultdict(list)
    for each in observations:
        path, span = each["place"]["path"], each["place"]["span"]
        rules = {rule.name: rule for rule in registry.enabled(settings.options_for(path), OBSERVED)}
        if (rule := rules.get(each["rule"])) and (placed := _placed(path, tuple(span), rule)):
            topics[rule.name, each.get("topic") or placed].append((each, rule, placed))
    return [_worded(alike) for alike in topics.values()]


def unselected(observations: Iterable[Event], settings: Settings) -> list[str]:
    """The rules that had something to report, and are off only since `select` names others."""
    names = set()
    for each in observations:
        options = settings.options_for(each["place"]["path"])
        chosen, every = (
            {r.name for r in registry.enabled(o, OBSERVED)} for o in (options, options._replace(select=()))
        )
        names |= (every - chosen) & {each["rule"]}
    return sorted(names)


def _worded(alike: list[tuple[Event, Rule, Finding]]) -> Finding:
    observed, rule, placed = alike[0]
    code = placed.message if len(placed.message) <= _LONGEST_QUOTE else f"{placed.message[: _LONGEST_QUOTE - 3]}..."
    reproducer = observed.get("reproducer") and shown(observed["reproducer"], os.getcwd())
    others = len({(each.path, each.line) for _, _, each in alike}) - 1
    [worded] = rule.check({**observed, "code": code, "reproducer": reproducer, "other_places": others})
    ranks = sorted({each["rank"] for each, _, _ in alike if each["rank"] is not None})
    lead = f"on rank{'s' * (len(ranks) > 1)} {', '.join(map(str, ranks))}, " * bool(ranks)
    return placed._replace(message=lead + worded.message, remedy=worded.remedy, blocker=worded.blocker)


def _placed(path: str, span: tuple[int, int, int, int], rule: Rule) -> Finding | None:
    """A finding whose message is the source of its span. None if a comment hides it."""
    found = Finding(0, 0, "", rule=rule.name, path=shown(path, os.getcwd()))
    line, column, end_line, end_column = span
    source = _source(path)
    if source is None or end_line >= len(source[1].lines.starts):
        return found._replace(line=line, column=1, end_line=line, end_column=1)
    document, file, suppressions = source
    start, end = file.lines.starts[line - 1] + column, file.lines.starts[end_line - 1] + end_column
    if start == end:
        start, end = start + len(file.lines.indent(start)), len(file.data[: file.lines.end(start)].rstrip())
    found = found._replace(
        start=start, end=end, message=" ".join(file.data[start:end].decode(errors="replace").split())
    )
    return None if suppressions.hides(found, rule) else document.locate(found)


@cache
def _source(path: str) -> tuple[PythonDocument, PythonFile, Suppressions] | None:
    try:
        document = PythonDocument(read_file(path))
        file = PythonFile(document.data, path, "python", Options(), Project(NOWHERE))
        return document, file, Suppressions(file)
    except FileError:
        return None
