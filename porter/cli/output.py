"""Plain output, for pipes. `terminal.py` has the coloured kind."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from ..engine import Mode
from ..findings import Finding, Safety
from ..run import Run, shown


def output_for(stream: TextIO) -> "Output":
    """Rich on a terminal, plain elsewhere."""
    if stream.isatty():
        from .terminal import Terminal

        return Terminal(stream)
    return Output(stream)


def plural(count: int, noun: str, many: str = "") -> str:
    """`1 file`, `2 files`."""
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def place(finding: Finding) -> str:
    """`path:line:column`, with the cell of a notebook."""
    cell = "" if finding.cell is None else f":cell {finding.cell}"
    return f"{finding.path}{cell}:{finding.line}:{finding.column}"


def label(finding: Finding) -> str:
    """What it takes to deal with a finding."""
    if finding.safety is Safety.MANUAL:
        return "blocker" if finding.blocker else "manual"
    return "fixable" if finding.safety is Safety.SAFE else "unsafe fix"


class Output:
    """Writes to one stream."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def patch(self, patch: bytes) -> None:
        """One file's patch."""
        self.stream.buffer.write(patch)

    def findings(self, findings: Sequence[Finding]) -> None:
        """One line each."""
        for finding in findings:
            remedy = f": {finding.remedy}" if finding.remedy else ""
            self.stream.write(f"{place(finding)}: {finding.rule} [{label(finding)}] {finding.message}{remedy}\n")

    def page(self, markdown: str) -> None:
        """A rule's page."""
        print(markdown, file=self.stream)

    def table(self, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Aligned columns."""
        widths = [max(map(len, column)) for column in zip(heads, *rows, strict=True)]
        for row in (heads, *rows):
            print("  ".join(map(str.ljust, row, widths)).rstrip(), file=self.stream)

    def line(self, text: str, style: str = "") -> None:
        """One line of status."""
        print(text, file=self.stream)

    @contextmanager
    def progress(self, total: int) -> Iterator[Callable[[], None]]:
        """Yield what to call after each file."""
        yield lambda: None

    def by_rule(self, run: Run) -> None:
        """The counts for each rule, where there is a person to read them."""

    def status(self, run: Run) -> None:
        """What went wrong, what was done, and what to do next."""
        for kind, problems in (("warning", run.warnings), ("error", run.errors)):
            for path, cause in problems:
                where = f"{shown(path, os.getcwd())}: " if path else ""
                self.line(f"{kind}: {where}{' '.join(cause.splitlines())}", "red" if kind == "error" else "yellow")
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
    if any(r.ported.needs_runtime and r.job.options.runtime_module == "porter_runtime" for r in run.changes):
        yield "The ported code needs porter-runtime: `pip install ./runtime` in Porter's repository."
