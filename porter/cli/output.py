"""Plain output, for pipes. `terminal.py` has the coloured kind."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from ..core.files.paths import shown
from ..core.findings import Finding, Safety
from ..core.profile import profile
from ..core.rules import Rule
from ..engine.passes import Mode
from ..output.pages import targets_of
from ..output.wording import plural, printable
from ..run.plan import Problem
from ..run.run import Run
from . import layout


class Output:
    """Writes to one stream."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.width: int | None = None
        """None where lines may be of any length."""

    def patch(self, patch: bytes) -> None:
        """One file's patch."""
        self.stream.buffer.write(patch)

    def findings(self, findings: Sequence[Finding], full: bool | None = None) -> None:
        """With their source, which is the default on a terminal, or else one line each."""
        is_full = self.width is not None if full is None else full
        for finding in findings:
            self.rows([*layout.full(finding, self.width), []] if is_full else [layout.concise(finding)])

    def proposal(self, finding: Finding) -> None:
        """A finding with what its fix would change."""
        self.rows(layout.proposal(finding, self.width))

    def rows(self, rows: Iterable[layout.Row]) -> None:
        """Lines that are laid out already."""
        self.stream.write("".join(printable("".join(text for text, _ in row)) + "\n" for row in rows))

    def page(self, markdown: str) -> None:
        """A rule's page."""
        print(markdown, file=self.stream)

    def table(self, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Aligned columns."""
        widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
        for row in (heads, *rows):
            print("  ".join(map(str.ljust, row, widths)).rstrip(), file=self.stream)

    def rules(self, rules: Sequence[Rule]) -> None:
        """The list of rules."""
        rows = [(rule.name, rule.safety.value, targets_of(rule), rule.summary) for rule in rules]
        self.table(("Rule", "Fix", "Targets", "Summary"), rows)

    def line(self, text: str, style: str = "") -> None:
        """One line of status."""
        self.rows(layout.prose(text, self.width, style=style))

    @contextmanager
    def progress(self, total: int) -> Iterator[Callable[[], None]]:
        """Yield what to call after each file."""
        yield lambda: None

    def by_rule(self, run: Run) -> None:
        """The counts for each rule, where there is a person to read them."""

    def problems(self, warnings: Sequence[Problem], errors: Sequence[Problem]) -> None:
        """What went wrong."""
        for kind, style, problems in (("warning", "yellow", warnings), ("error", "red", errors)):
            for path, cause in problems:
                where = f"{shown(path, os.getcwd())}: " if path else ""
                self.rows([[(f"{kind}: ", f"bold {style}"), (where, "bold"), (cause, "")]])

    def status(self, run: Run) -> None:
        """What went wrong, what was done, and what to do next."""
        self.problems(run.warnings, run.errors)
        self.by_rule(run)
        self.line(_headline(run), "bold")
        for step in _next_steps(run):
            self.line(step)


def _headline(run: Run) -> str:
    failed = f" {plural(len(run.errors), 'error')}." if run.errors else ""
    checked = plural(run.files, "file")
    if not run.changes:
        if run.remaining:
            return f"{plural(len(run.remaining), 'finding')} in {checked}.{failed}"
        return f"No findings in {checked}.{failed}"
    verb = "Would fix" if run.mode is Mode.PREVIEW else "Fixed"
    left = f"{plural(len(run.remaining), 'finding')} left" if run.remaining else "nothing left"
    return f"{verb} {plural(len(run.fixed), 'site')} in {plural(len(run.changes), 'file')}; {left}.{failed}"


def _next_steps(run: Run) -> Iterator[str]:
    counts = Counter(finding.safety for finding in run.remaining)
    if counts[Safety.SAFE]:
        yield f"`porter apply` fixes {counts[Safety.SAFE]:,}."
    if counts[Safety.UNSAFE]:
        yield f"`porter apply --unsafe-fixes` fixes {counts[Safety.UNSAFE]:,} more, for you to review."
    if counts[Safety.MANUAL]:
        yield f"{counts[Safety.MANUAL]:,} to port by hand: `porter rule NAME` explains, `# porter: ignore` keeps one."
    if blockers := sum(finding.blocker for finding in run.remaining):
        yield f"{blockers:,} listed first will stop the program, or leave it on the CPU."
    if run.submodules:
        names = ", ".join(shown(path, os.getcwd()) for path in run.submodules)
        yield f"Some changes are in a submodule or another repository, to be committed there: {names}."
    if run.unread:
        names = ", ".join(shown(path, os.getcwd()) for path in sorted(run.unread)[:3]) + ", ..." * (len(run.unread) > 3)
        yield f"Not read: {plural(len(run.unread), 'file')} with a mention of {profile().subject} ({names})."
    if any(r.ported.needs_runtime and r.job.options.runtime_module == "porter_runtime" for r in run.changes):
        yield (
            "The ported code needs porter-runtime: `pip install ./runtime` in Porter's repository, "
            "or copy it into your package with `porter vendor DIR`."
        )
