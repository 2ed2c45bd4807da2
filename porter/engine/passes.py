"""Ports one file in memory: decode, run the rules, splice, repeat, verify."""

import os
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from typing import NamedTuple

from ..core.document import Document
from ..core.errors import FileError
from ..core.filetypes import language_of
from ..core.findings import Finding, Safety
from ..core.options import Options
from ..core.project import Project
from ..core.rules import Rule
from ..core.source import SourceFile
from ..core.splice import Splice, compatible, in_order
from ..languages.readers import open_document
from . import registry
from .find import RuleError, find, position
from .groups import Scope
from .history import IN_MAGIC, History, is_wanted, replacements, with_first_fixes
from .sharing import release, view
from .suppressions import Suppressions, skips_whole_file
from .triggers import triggered

MAX_PASSES = 50


class Mode(Enum):
    """What a run does with fixes."""

    CHECK = "check"
    """Make none. A run makes them in memory all the same, to tell which are automatic and what they bring out."""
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
    passes: list[Splice] | None = None,
    faults: list[RuleError] | None = None,
    scope: Scope | None = None,
) -> Ported:
    """Port the stored bytes of the file at `path`, or raise `FileError`.

    `accept` is asked once about each fix, which it sees placed in the file as it was. `passes` receives what was done.
    `faults` receives the faults of rules, which the port then goes without.
    """
    document = open_document(raw, path, language)
    if skips_whole_file(document.data):
        return Ported()
    original = view(document.data, path, language, options, project)
    history = History(document, options, accept, scope or Scope())
    while True:
        try:
            file, findings = _settle(original, document, history, mode, prefilter)
            break
        except RuleError as fault:
            if faults is None:
                raise
            faults.append(fault)
            history.restart(without=fault.rule)
    if passes is not None:
        passes += history.passes

    content = document.encode(history.passes) if file.data != document.data else None
    shown = document if content is None or mode is not Mode.APPLY else open_document(content, path, language)
    fixed = sorted(history.fixed, key=position)
    if shown.data != file.data:
        remaining = [history.place(finding) for finding in findings]
        if options.keep_edits and shown.is_text and mode is Mode.PREVIEW:
            fixed, remaining = (with_first_fixes(each, history.first, original, shown) for each in (fixed, remaining))
    else:
        if options.keep_edits and shown.is_text:
            findings = [f._replace(replacements=replacements(f, file, shown)) if f.edits else f for f in findings]
        remaining = [shown.locate(finding._replace(edits=(), needs=())) for finding in findings]
    if not document.is_text:
        remaining += _in_guests(document, shown, file)
        remaining.sort(key=lambda finding: (finding.cell, finding.line, finding.column))
    release(original)
    release(file)
    needs_runtime = content is not None and options.runtime_module.encode() in content
    return Ported(content, tuple(fixed), tuple(remaining), needs_runtime)


def port_embedded(file: SourceFile, text: bytes, suffix: str, target: str) -> Ported:
    """What becomes of source that `file` holds in a string, as if it were a file with that suffix beside it."""
    path, options = file.path + suffix, file.options._replace(target=target, select=())
    return _port_inside(file, text, path, options, Mode.PREVIEW)


def _port_inside(file: SourceFile, data: bytes, path: str, options: Options, mode: Mode) -> Ported:
    project = file.project.memo((_port_inside, options.target), file.project.apart)
    try:
        return port(data, path, language_of(path) or "", options, project, mode)
    finally:
        file.project.asked |= project.asked


def is_due(finding: Finding, options: Options) -> bool:
    """Whether `porter apply` makes this finding's fix."""
    return finding.safety is Safety.SAFE or (finding.safety is Safety.UNSAFE and options.unsafe_fixes)


def _settle(
    original: SourceFile, document: Document, history: History, mode: Mode, prefilter: bool
) -> tuple[SourceFile, list[Finding]]:
    """Fix until no fix is due. Returns the file then, and its findings."""
    file, options = original, original.options
    rules = registry.enabled(options, file.language)
    if history.dropped:
        rules = tuple(rule for rule in rules if rule.name not in history.dropped)
    while live := triggered(rules, file) if prefilter else rules:
        if file is original:
            document.check()
        # Only the last pass's reports are shown, so a first pass that has fixes skips the rules that only report.
        fixes = _fixes_alone(file, live, prefilter) if file is original and mode is not Mode.CHECK else []
        findings = history.admitted(fixes or find(file, live, prefilter), file)
        if file is original:
            history.first = findings
        due = history.accepted([f for f in findings if is_due(f, options)], file) if mode is not Mode.CHECK else []
        if not due:
            # If every fix was withheld or declined, this is the last pass after all.
            return file, (history.admitted(find(file, live, prefilter), file) if fixes else findings)
        if len(history.passes) == MAX_PASSES:
            raise RuleError(due[0].rule, "has fixes that never settle")
        # The project's own rules go first, and the built-in ones get what they leave.
        taken = compatible([f for f in due if not registry.is_built_in(f.rule, options)] or due, len(file.data))
        try:
            splice, file = _fixed(file, taken, original)
        except (FileError, ValueError) as error:
            raise RuleError(_culprit(file, taken, original), f"has a fix that would break it ({error})") from error
        history.add(splice, taken)
    return file, []


def _fixes_alone(file: SourceFile, rules: Sequence[Rule], prefilter: bool) -> list[Finding]:
    """The findings of the rules that fix. Empty if none is due, or if a report could hold one back or draw it in."""
    options = file.options
    fixing = [rule for rule in rules if rule.safety is not Safety.MANUAL and options.target in rule.targets]
    found = find(file, fixing, prefilter) if options.lines is None else []
    return found if any(is_due(each, options) for each in found) and not any(each.needs for each in found) else []


def _fixed(file: SourceFile, taken: list[Finding], original: SourceFile) -> tuple[Splice, SourceFile]:
    splice = Splice(file.data, in_order(taken, file.implied_edits(taken)))
    fixed = view(splice.data, file.path, file.language, file.options, file.project)
    fixed.follow(file, splice)
    fixed.kept(_fixed, lambda: fixed.verify(original))
    return splice, fixed


def _culprit(file: SourceFile, taken: list[Finding], original: SourceFile) -> str:
    """The first rule whose fixes break the file, when added to those of the rules before it."""
    names = sorted({finding.rule for finding in taken})
    for name in names[:-1]:
        try:
            _fixed(file, [finding for finding in taken if finding.rule <= name], original)
        except (FileError, ValueError):
            return name
    return names[-1]


def _in_guests(document: Document, shown: Document, file: SourceFile) -> Iterator[Finding]:
    """The findings in a notebook's magics, placed in `shown`, and without their fixes."""
    options = file.options._replace(lines=None, keep_edits=False)
    suppressions = Suppressions(file)
    for guest, moved in zip(document.guests(), shown.guests(), strict=True):
        path = os.path.join(os.path.dirname(file.path), guest.filename)
        try:
            found = _port_inside(file, guest.data, path, options, Mode.CHECK).remaining if language_of(path) else ()
        except FileError as error:
            raise FileError(f"cell {guest.cell}: {error}") from error
        for finding in found:
            is_hidden = suppressions.hides_everywhere(registry.known_rules(options)[finding.rule])
            if not is_hidden and is_wanted(guest.locate(finding), file.options):
                yield moved.locate(finding if finding.safety is Safety.MANUAL else finding.withheld(IN_MAGIC))
