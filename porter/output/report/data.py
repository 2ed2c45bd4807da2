"""What the dry runs of a report found."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ...core.files.paths import shown
from ...core.findings import Finding, Safety
from ...core.rules import Rule
from ...run.plan import Job, Problem
from ...run.run import Run

KINDS = {"automatic": "Automatic", "review": "Needs review", "blocker": "Blocks"}


def kind_of(finding: Finding) -> str:
    """An unsafe fix needs a person's eyes just as a manual one does."""
    return "automatic" if finding.safety is Safety.SAFE else "blocker" if finding.blocker else "review"


def tally(findings: Iterable[Finding]) -> list[int]:
    """How many findings there are of each of `KINDS`."""
    counts = Counter(map(kind_of, findings))
    return [counts[kind] for kind in KINDS]


def grouped(findings: Iterable[Finding], key: Callable[[Finding], str]) -> list[tuple[str, list[Finding]]]:
    """The largest group first."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return sorted(groups.items(), key=lambda group: (-len(group[1]), group[0]))


class Trial(NamedTuple):
    """The dry run for one target. Every finding is placed in the files as they are."""

    target: str
    jobs: Sequence[Job]
    run: Run

    @property
    def findings(self) -> list[Finding]:
        return [*self.run.fixed, *self.run.remaining]

    @property
    def files(self) -> int:
        """How many files have a finding."""
        return len({finding.path for finding in self.findings})


class Report(NamedTuple):
    """A whole report."""

    title: str
    base: str
    """The folder that paths start at."""
    trials: Sequence[Trial]
    first: Trial
    """The target that the project has set, or else the first that was asked for."""
    rules: Mapping[str, Rule]
    unreached: Sequence[Problem]
    """What stood in the way of every target, before any ran."""
    since: str | None

    def errors_of(self, trial: Trial) -> list[tuple[str, str]]:
        """Each path that was not wholly ported for a target, with the cause."""
        return sorted({(shown(path, self.base), cause) for path, cause in (*self.unreached, *trial.run.errors)})
