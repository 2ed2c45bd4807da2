"""Fixes that must agree with each other, and are made wholly or not at all."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ..core.findings import Finding, Safety, Site
from ..core.options import Options
from ..core.source import SourceFile

_ORDER = list(Safety)


class Scope:
    """A run, as the port of one of its files sees it."""

    def __init__(self, files: Mapping[str, Options] | None = None) -> None:
        self.files = files
        """Those that the run can change. None if every file is taken to be ported."""
        self.answers: dict[Site, bool] = {}
        """What the user has said of the members of groups."""
        self.refused: set[Site] = set()
        """Every site whose fix the user has refused. A group in a later file may need it."""
        self.shortfalls = 0
        """How often a group has waited for a file that is not in the run."""


class Member(NamedTuple):
    """What is known of one site of a group."""

    safety: Safety
    line: int
    needs: tuple[Site, ...] = ()
    is_asked_for: bool = False
    """It is on a line that the run speaks of."""
    is_left_out: bool = False
    """It could be fixed, but its file is not in the run."""


class Groups:
    """One file's findings with all that they need. `look_up` knows the sites of other files."""

    def __init__(
        self,
        file: SourceFile,
        findings: list[Finding],
        is_asked_for: Callable[[Finding], bool],
        look_up: Callable[[Site], Member | None],
    ) -> None:
        self._file = file
        self._members = members_of(file, findings, is_asked_for)
        # The writers of one flag share one tuple of needs. It is known by its `id`, and gone through once.
        self._sharers: dict[int, list[Site]] = {}
        self._needed_by: dict[Site, list[int]] = {}
        pending = list(self._members)
        for site in pending:
            needs = self._members[site].needs
            for needed in needs if id(needs) not in self._sharers else ():
                if needed not in self._members and (member := look_up(needed)):
                    self._members[needed] = member
                    pending.append(needed)
                self._needed_by.setdefault(needed, []).append(id(needs))
            self._sharers.setdefault(id(needs), []).append(site)

    def with_needs(self, sites: Iterable[Site]) -> list[Site]:
        """The sites, and all that they need in turn."""
        done: set[int] = set()

        def step(site: Site) -> Iterator[Site]:
            if id(needs := self._members[site].needs) not in done:
                done.add(id(needs))
                yield from (each for each in needs if each in self._members)

        return _reach(sites, step)

    def asked_for(self) -> list[Site]:
        """The sites on the lines that the run speaks of, and the rest of their groups."""
        return self.with_needs(site for site, member in self._members.items() if member.is_asked_for)

    def settled(self, shown: list[Finding]) -> Iterator[Finding]:
        """The findings, each no safer than what it needs. A group that cannot be fixed is left with one."""
        causes = self._causes()
        reported = {self._file.site(finding) for finding in shown if finding.safety is Safety.MANUAL}
        waiting: dict[Site, list[Finding]] = {}
        for finding in shown:
            site = self._file.site(finding)
            cause = causes.get(site)
            if cause is None or not (finding.needs or site == cause):
                yield finding
            elif self._members[cause].safety is Safety.MANUAL:
                waiting.setdefault(cause, []).append(finding)
            elif site == cause or finding.safety is not Safety.SAFE:
                yield finding
            else:
                remedy = f"it goes together with {self._place(cause)}, whose fix is unsafe"
                yield _with_outcome(finding._replace(safety=Safety.UNSAFE, remedy=remedy), [finding])
        for cause, group in waiting.items():
            own = [finding for finding in group if self._file.site(finding) == cause and cause in reported]
            first, *others = own or [group[0].withheld(self._remedy(cause))]
            lines = sorted({self._file.lines.number(finding.start) for finding in group})
            if len(lines) > 1:
                first = first._replace(remedy=f"{first.remedy}; this stands for sites on {len(lines)} lines")
            yield from (_with_outcome(first, group), *others)

    def _causes(self) -> dict[Site, Site]:
        """For each site that is not safe to fix, the first of the least safe that it needs."""
        causes: dict[Site, Site] = {}
        left = dict(self._sharers)

        def step(site: Site) -> Iterator[Site]:
            return (at for key in self._needed_by.get(site, ()) for at in left.pop(key, ()) if at not in causes)

        doubtful = [site for site, member in self._members.items() if member.safety is not Safety.SAFE]
        for cause in sorted(doubtful, key=lambda site: -_ORDER.index(self._members[site].safety)):
            if cause not in causes:
                causes.update(dict.fromkeys(_reach([cause], step), cause))
        return causes

    def _remedy(self, cause: Site) -> str:
        if self._members[cause].is_left_out:
            return f"it goes together with {self._place(cause)}, which this run leaves; port both files in one run"
        return f"it goes together with {self._place(cause)}, which has no fix; port that first"

    def _place(self, site: Site) -> str:
        return f"{os.path.relpath(site[0], self._file.project.root)}:{self._members[site].line}"


def members_of(
    file: SourceFile, findings: Iterable[Finding], is_asked_for: Callable[[Finding], bool]
) -> dict[Site, Member]:
    """Each site of a file, as the safest of its findings has it."""
    members: dict[Site, Member] = {}
    for finding in findings:
        known = members.get(site := file.site(finding))
        if known is None or _ORDER.index(finding.safety) < _ORDER.index(known.safety):
            members[site] = Member(finding.safety, file.lines.number(site[1]), finding.needs, is_asked_for(finding))
        elif finding.safety is known.safety:
            members[site] = known._replace(needs=known.needs + finding.needs)
    return members


def _with_outcome(finding: Finding, group: list[Finding]) -> Finding:
    outcome = next((each.otherwise for each in group if each.otherwise), "")
    return finding._replace(message=f"{finding.message}, so {outcome}", blocker=True) if outcome else finding


def _reach(starts: Iterable[Site], step: Callable[[Site], Iterable[Site]]) -> list[Site]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for site in found:
        for other in step(site):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
