"""The words that every kind of output uses for findings."""

import re

from ..core.findings import Finding, Safety

# C0 and C1, also as the stray bytes of a name, then line separators and the marks that reorder text.
_CONTROL = r"[\x00-\x1f\x7f-\x9f\udc80-\udc9f\u2028-\u202e\u2066-\u2069]"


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


def sentence(finding: Finding) -> str:
    """Cause and remedy, for a reader that knows only files and their lines."""
    cell = "" if finding.cell is None else f"cell {finding.cell}, line {finding.line}: "
    return f"{cell}{finding.message}: {finding.remedy or '`porter apply` fixes this'}"


def printable(text: str) -> str:
    """One line, with no control character for a terminal or a CI runner to obey."""
    return text if text.isprintable() else re.sub(_CONTROL, _stand_in, text)


def _stand_in(control: re.Match[str]) -> str:
    return " " if control[0].isspace() else "\ufffd"
