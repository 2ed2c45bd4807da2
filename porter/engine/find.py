"""Runs the rules over one state of a file."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

from ..core.errors import FileError
from ..core.findings import Finding, Safety
from ..core.options import Options
from ..core.rules import Rule
from ..core.source import SourceFile
from ..core.splice import joins_tokens
from . import registry
from .suppressions import UNUSED, Suppressions


class RuleError(FileError):
    """A fault of one rule, which the file can be ported without."""

    def __init__(self, rule: str, cause: str) -> None:
        super().__init__(f"rule `{rule}` {cause}")
        self.rule = rule


def described(error: BaseException) -> str:
    """An exception in words that are the same in each run, and so with no object's address."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", f"{type(error).__name__}: {error}")


def position(finding: Finding) -> tuple[int, int, str]:
    """The order of findings in a file."""
    return finding.start, -finding.end, finding.rule


def find(file: SourceFile, rules: Sequence[Rule], prefilter: bool) -> list[Finding]:
    """What the rules find in the file, less what is suppressed. Raises `RuleError` for one that fails."""
    calls = file.kept((find, prefilter), dict[str, list[tuple[Any, ...]]])
    if unseen := [rule for rule in rules if rule.name not in calls and rule.name != UNUSED]:
        fresh: dict[str, list[tuple[Any, ...]]] = {rule.name: [] for rule in unseen}
        for rule, arguments in file.calls(unseen, prefilter):
            fresh[rule.name].append(arguments)
        calls |= fresh
    suppressions = Suppressions(file)
    own: list[Finding] = []
    borrowed: list[Finding] = []
    # The rule for unused suppressions can only speak once all the others have.
    for rule in sorted(rules, key=lambda rule: rule.name == UNUSED):
        if rule.name == UNUSED:
            known, running = registry.known_rules(file.options), registry.enabled(file.options, file.language)
            found = _called(rule, [(file, suppressions, known.values(), running)], file)
        elif calls[rule.name]:
            found = file.kept((find, rule.name), partial(_called, rule, calls[rule.name], file))
        else:
            continue
        if found:
            shown = [finding for finding in found if not suppressions.hides(finding, rule)]
            (own if file.options.target in rule.targets else borrowed).extend(shown)
    # Two reports that read the same tell no more than one.
    distinct = {id(f) if f.edits else f: f for f in (*own, *_uncovered(borrowed, own, file))}
    return sorted(_not_overruled(list(distinct.values()), file.options), key=position)


def _called(rule: Rule, calls: list[tuple[Any, ...]], file: SourceFile) -> list[Finding]:
    try:
        found = [finding for arguments in calls for finding in rule.check(*arguments)]
    except (FileError, RecursionError, MemoryError):
        raise
    except Exception as error:
        raise RuleError(rule.name, f"failed: {described(error)}") from error
    return [_stamp(finding, rule, file) for finding in found]


def _not_overruled(findings: list[Finding], options: Options) -> list[Finding]:
    """Where one of the project's own rules has a fix, the built-in ones keep quiet about that site."""
    ends = {f.start: f.end for f in findings if f.edits and not registry.is_built_in(f.rule, options)}
    return [f for f in findings if f.end > ends.get(f.start, -1) or not registry.is_built_in(f.rule, options)]


def _stamp(finding: Finding, rule: Rule, file: SourceFile) -> Finding:
    if file.language in ("cpp", "python") and joins_tokens(finding, file.data):
        finding = finding.withheld("the fix would run two words together; port this by hand")
    if not finding.edits or rule.safety is Safety.MANUAL:
        return finding._replace(rule=rule.name, safety=Safety.MANUAL, edits=())
    return finding._replace(rule=rule.name, safety=Safety.UNSAFE if rule.safety is Safety.UNSAFE else finding.safety)


def _uncovered(borrowed: list[Finding], own: list[Finding], file: SourceFile) -> list[Finding]:
    """Another target's findings, as reports, except at the sites that this target's own rules speak of."""
    sites = {(finding.start, finding.end) for finding in own} if borrowed else set()
    remedy = f"`--target {file.options.target}` has no fix for this; port it by hand, or use the default target"
    return [
        finding.withheld(remedy) if finding.edits else finding
        for finding in borrowed
        if (finding.start, finding.end) not in sites
    ]
