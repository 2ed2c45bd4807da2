"""The passes over one file, which lead each later finding back to its place in the original."""

from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress

from ..core.document import Document
from ..core.errors import FileError
from ..core.filetypes import language_of
from ..core.findings import Edit, Finding, Replacement, Safety, Site
from ..core.options import Options
from ..core.project import Project
from ..core.source import SourceFile
from ..core.splice import Splice, compatible, in_order, own_edits
from ..languages.readers import file_class, open_document
from . import registry
from .find import find, position
from .groups import Groups, Member, Scope, members_of
from .suppressions import skips_whole_file
from .triggers import triggered

IN_MAGIC = "Porter leaves magics as they are; port this by hand, or move it to a plain cell"


class History:
    """What has been fixed so far, and what the user has said of each fix."""

    def __init__(
        self, document: Document, options: Options, accept: Callable[[Finding], bool] | None, scope: Scope
    ) -> None:
        self.passes: list[Splice] = []
        self.fixed: list[Finding] = []
        self.first: list[Finding] = []
        """The findings of the file as it was, with their edits."""
        self.dropped: set[str] = set()
        """The rules that have failed on this file."""
        self._document = document
        self._options = options
        self._accept = accept
        self._scope = scope
        self._groups: Groups | None = None
        self._answers: dict[tuple[str, int, int], bool] = {}
        self._drawn_in: set[int] = set()
        """The sites that are off the lines that count, but in a group with one that is on them."""

    def restart(self, without: str) -> None:
        """Forget the passes, but not the user's answers."""
        self.passes, self.fixed = [], []
        self.dropped.add(without)

    def add(self, splice: Splice, taken: list[Finding]) -> None:
        """Record one pass."""
        for finding in taken:
            edited = tuple((self._origin(start), self._origin(end)) for start, end, _ in own_edits(finding))
            self.fixed.append(self.place(finding._replace(edited=edited)))
        self.passes.append(splice)

    def place(self, finding: Finding) -> Finding:
        """A finding of the latest pass, placed in the file as it was."""
        start, end = self._origin(finding.start), self._origin(finding.end)
        return self._document.locate(finding._replace(start=start, end=end, edits=(), needs=()))

    def admitted(self, findings: list[Finding], file: SourceFile) -> list[Finding]:
        """The findings on the lines that count, less the fixes that the document or their group cannot take."""
        if not self._document.is_text:
            findings = [finding.withheld(IN_MAGIC) if self._is_protected(finding) else finding for finding in findings]
        self._groups = None
        if any(finding.needs for finding in findings):
            now = {(file.path, self._origin(finding.start)): file.site(finding) for finding in findings}
            self._groups = Groups(file, findings, self._is_asked_for, lambda site: self._member(site, file, now))
        if self._options.lines is not None:
            sites = self._groups.asked_for() if self._groups else ()
            self._drawn_in |= {self._origin(start) for path, start in sites if path == file.path}
            findings = list(filter(self._is_asked_for, findings))
        return sorted(self._groups.settled(findings), key=position) if self._groups else findings

    def accepted(self, due: list[Finding], file: SourceFile) -> list[Finding]:
        """The fixes to make. Nobody is asked twice about one, or about two of one group."""
        return [finding for finding in due if self._accepts(finding, due, file)] if self._accept else due

    def _accepts(self, finding: Finding, due: list[Finding], file: SourceFile) -> bool:
        assert self._accept
        placed, said = self.place(finding), self._scope.answers
        key = (placed.rule, placed.start, placed.end)
        if key not in self._answers:
            group = self._groups.with_needs([file.site(finding)]) if self._groups else [file.site(finding)]
            own, *others = [(path, self._origin(at) if path == file.path else at) for path, at in group]
            if own in said or not self._scope.refused.isdisjoint(others):
                answer = said.get(own, False)
            else:
                together = [finding, *(each for each in due if others and file.site(each) in group[1:])]
                message = placed.message + (f" (and {len(others)} more that go with it)" if others else "")
                answer = self._accept(placed._replace(message=message, preview=_preview(together, file)))
            if self._groups:
                said |= dict.fromkeys([own, *others] if answer else [own], answer)
            if not answer:
                self._scope.refused.add(own)
            self._answers[key] = answer
        return self._answers[key]

    def _is_asked_for(self, finding: Finding) -> bool:
        if self._options.lines is None or self._origin(finding.start) in self._drawn_in:
            return True
        return is_wanted(self.place(finding), self._options)

    def _member(self, site: Site, file: SourceFile, now: dict[Site, Site]) -> Member | None:
        """A site that has no finding in this pass. Other files know this one's sites as they were, and not `now`."""
        path, start = site
        if path == file.path:
            # The rule that failed may have been the one to fix it.
            return Member(Safety.MANUAL, file.lines.number(start)) if self.dropped else None
        options = self._options if self._scope.files is None else self._scope.files.get(path)
        stored = _stored_members(file.project, path, options or self._options._replace(lines=()))
        member = Member(Safety.MANUAL, 1) if stored is None else stored.get(site)
        if member is None:
            return None
        member = member._replace(needs=tuple(now.get(at, at) for at in member.needs if at in now or at[0] != file.path))
        if member.safety is Safety.MANUAL:
            return member
        self._scope.shortfalls += 1
        return member if options else member._replace(safety=Safety.MANUAL, is_left_out=True)

    def _origin(self, offset: int) -> int:
        for splice in reversed(self.passes):
            offset = splice.origin(offset)
        return offset

    def _is_protected(self, finding: Finding) -> bool:
        spans = (
            [(finding.start, finding.start + 1), *(edit[:2] for edit in own_edits(finding))] if finding.edits else []
        )
        return any(self._document.protects(self._origin(start), self._origin(end)) for start, end in spans)


def _stored_members(project: Project, path: str, options: Options) -> dict[Site, Member] | None:
    """The sites of another file, as the first pass over it finds them. None if that fails."""

    def read() -> dict[Site, Member] | None:
        language = language_of(path) or "python"
        with suppress(FileError):
            document = open_document(project.read(path) or b"", path, language)
            file = file_class(language)(document.data, path, language, options, project)
            rules = [] if skips_whole_file(file.data) else triggered(registry.enabled(options, language), file)
            return members_of(file, find(file, rules, True), lambda each: is_wanted(document.locate(each), options))
        return None

    return project.memo((Member, path, options), read)


def is_wanted(placed: Finding, options: Options) -> bool:
    """Whether a placed finding touches one of `options.lines`."""
    if options.lines is None:
        return True
    cell = placed.cell or 0
    last = max(placed.line, placed.end_line - (placed.end_column == 1))
    index = bisect_right(options.lines, (cell, last), key=lambda lines: lines[:2]) - 1
    return index >= 0 and options.lines[index][0] == cell and options.lines[index][2] >= placed.line


def replacements(finding: Finding, file: SourceFile, document: Document) -> tuple[Replacement, ...]:
    """One fix on its own, by line and column. `document` holds the same bytes as `file`."""
    return tuple(
        Replacement(*document.position(start), *document.position(end), text.decode(errors="replace"))
        for start, end, text in _whole_fix([finding], file)
    )


def with_first_fixes(
    placed: list[Finding], first: list[Finding], file: SourceFile, document: Document
) -> list[Finding]:
    """Findings of any pass, each with the fix that it had in `file`, the original. One that came later has none."""
    by_start = {(finding.rule, finding.start): finding for finding in first if finding.edits}
    by_span = {(finding.rule, finding.start, finding.end): finding for finding in first if finding.edits}
    twins = (by_span.get((f.rule, f.start, f.end)) or by_start.get((f.rule, f.start)) for f in placed)
    return [
        finding._replace(replacements=replacements(twin, file, document))
        if twin and finding.safety is not Safety.MANUAL
        else finding
        for finding, twin in zip(placed, twins, strict=True)
    ]


def _whole_fix(findings: list[Finding], file: SourceFile) -> list[Edit]:
    """Edits that touch are joined, so that their order cannot matter."""
    joined: list[Edit] = []
    for edit in in_order(findings, file.implied_edits(findings)):
        if joined and joined[-1].end == edit.start:
            joined[-1] = Edit(joined[-1].start, edit.end, joined[-1].text + edit.text)
        else:
            joined.append(edit)
    return joined


def _preview(findings: list[Finding], file: SourceFile) -> tuple[str, ...]:
    from ..core.diff import changes

    edits = _whole_fix(compatible(findings, len(file.data)), file)
    before, after = file.data.splitlines(), Splice(file.data, edits).data.splitlines()
    return tuple(
        mark + line.decode(errors="replace")
        for old_start, old_end, new_start, new_end in changes(before, after)
        for mark, lines in (("-", before[old_start:old_end]), ("+", after[new_start:new_end]))
        for line in lines
    )
