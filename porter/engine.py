"""Ports one file in memory: decode, run the rules, splice, repeat, verify."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

from . import languages, registry
from .declare import Rule
from .document import Document
from .errors import FileError
from .findings import Finding, Safety
from .options import Options
from .project import Project
from .source import SourceFile
from .splice import Splice, compatible, in_order
from .suppress import Suppressions, skips_whole_file
from .triggers import triggered

MAX_PASSES = 50


class Mode(Enum):
    """What a run does with fixes."""

    CHECK = "check"
    """Make none."""
    PREVIEW = "preview"
    """Make them, and place what remains in the file as it was."""
    APPLY = "apply"
    """Make them, and place what remains in the ported file."""


class Ported(NamedTuple):
    """The result for one file."""

    content: bytes | None = None
    """None if nothing changes."""
    fixed: tuple[Finding, ...] = ()
    """Placed in the file as it was."""
    remaining: tuple[Finding, ...] = ()
    needs_runtime: bool = False


def port(
    raw: bytes,
    path: str,
    language: str,
    options: Options,
    project: Project,
    mode: Mode = Mode.APPLY,
    *,
    accept: Callable[[Finding], bool] | None = None,
    prefilter: bool = True,
) -> Ported:
    """Port the stored bytes of the file at `path`, or raise `FileError`.

    `accept` is asked once about each fix, which it sees placed in the file as it was.
    """
    document = languages.open_document(raw, path, language)
    rules = registry.enabled(options, language)

    def rules_for(data: bytes) -> Sequence[Rule]:
        return triggered(rules, data) if prefilter else rules

    live = rules_for(document.data)
    if not live or skips_whole_file(document.data):
        return Ported()
    document.check()
    original = file = languages.file_class(language)(document.data, path, language, options, project)
    history = _History(document, accept)
    findings = _find(file, live, prefilter)
    while mode is not Mode.CHECK and (due := history.due(findings, options)):
        if len(history.passes) == MAX_PASSES:
            raise FileError(f"left as it was: the fixes of `{due[0].rule}` never settle. This is a fault in the rule")
        taken = compatible(due, len(file.data))
        try:
            splice = Splice(file.data, in_order(taken, file.implied_edits(taken)))
            file = type(file)(splice.data, path, language, options, project)
            file.verify(original)
        except (FileError, ValueError) as error:
            names = ", ".join(sorted({finding.rule for finding in taken}))
            raise FileError(f"left as it was: the fixes of {names} would break it ({error})") from error
        history.add(splice, taken)
        findings = _find(file, rules_for(file.data), prefilter)

    content = document.encode(history.passes) if file.data != document.data else None
    if content is not None and mode is Mode.APPLY:
        ported = languages.open_document(content, path, language)
        remaining = [ported.locate(finding._replace(edits=())) for finding in findings]
    else:
        remaining = [history.place(finding) for finding in findings]
    needs_runtime = content is not None and options.runtime_module.encode() in content
    return Ported(content, tuple(sorted(history.fixed, key=_position)), tuple(remaining), needs_runtime)


def is_due(finding: Finding, options: Options) -> bool:
    """Whether `porter apply` makes this finding's fix."""
    return finding.safety is Safety.SAFE or (finding.safety is Safety.UNSAFE and options.unsafe_fixes)


def _position(finding: Finding) -> tuple[int, int, str]:
    return finding.start, -finding.end, finding.rule


def _find(file: SourceFile, rules: Sequence[Rule], prefilter: bool) -> list[Finding]:
    calls = list(file.calls(rules, prefilter)) if rules else []
    suppressions = Suppressions(file)
    own: list[Finding] = []
    borrowed: list[Finding] = []
    for rule, arguments in calls:
        try:
            found = list(rule.check(*arguments))
        except (FileError, RecursionError, MemoryError):
            raise
        except Exception as error:
            raise FileError(f"rule `{rule.name}` failed: {type(error).__name__}: {error}") from error
        for finding in found:
            if not suppressions.hides(finding, rule):
                (own if file.target in rule.targets else borrowed).append(_stamp(finding, rule))
    return sorted([*own, *_uncovered(borrowed, own, file)], key=_position)


def _stamp(finding: Finding, rule: Rule) -> Finding:
    if not finding.edits or rule.safety is Safety.MANUAL:
        return finding._replace(rule=rule.name, safety=Safety.MANUAL, edits=())
    return finding._replace(rule=rule.name, safety=Safety.UNSAFE if rule.safety is Safety.UNSAFE else finding.safety)


def _uncovered(borrowed: list[Finding], own: list[Finding], file: SourceFile) -> list[Finding]:
    """Another target's findings, as reports, except at the sites that this target's own rules speak of."""
    sites = {(finding.start, finding.end) for finding in own} if borrowed else set()
    remedy = f"`--target {file.target}` has no fix for this; port it by hand, or use the default target"
    return [
        finding.withheld(remedy) if finding.edits else finding
        for finding in borrowed
        if (finding.start, finding.end) not in sites
    ]


class _History:
    """The passes made so far, which lead each later finding back to its place in the original."""

    def __init__(self, document: Document, accept: Callable[[Finding], bool] | None) -> None:
        self.passes: list[Splice] = []
        self.fixed: list[Finding] = []
        self._document = document
        self._accept = accept
        self._answers: dict[tuple[str, int, int], bool] = {}

    def place(self, finding: Finding) -> Finding:
        start, end = finding.start, finding.end
        for splice in reversed(self.passes):
            start, end = splice.origin(start), splice.origin(end)
        return self._document.locate(finding._replace(start=start, end=end, edits=()))

    def due(self, findings: list[Finding], options: Options) -> list[Finding]:
        return [finding for finding in findings if is_due(finding, options) and self._accepted(finding)]

    def add(self, splice: Splice, taken: list[Finding]) -> None:
        self.fixed += map(self.place, taken)
        self.passes.append(splice)

    def _accepted(self, finding: Finding) -> bool:
        if self._accept is None:
            return True
        placed = self.place(finding)
        key = (placed.rule, placed.start, placed.end)
        if key not in self._answers:
            self._answers[key] = self._accept(placed)
        return self._answers[key]
