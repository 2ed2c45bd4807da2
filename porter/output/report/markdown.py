"""A summary that fits a pull request. Its lists are cut short, so its size does not grow with the project's."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from ...core import __version__
from ...core.findings import Finding
from ..wording import place, plural, printable
from .data import KINDS, Report, Trial, grouped, kind_of, tally

_ROWS = 15
_LONGEST = 300
_BAR = 20
_MARKS = "█▒░"


def render(report: Report) -> str:
    """The report as GitHub's Markdown."""
    return "\n\n".join(_blocks(report)) + "\n"


def _blocks(report: Report) -> Iterator[str]:
    first = report.first
    scope = f", on the lines changed since {_code(report.since)}" if report.since else ""
    yield f"## Porter report: {_text(report.title)}"
    yield f"A dry run of Porter {__version__} on {plural(first.run.files, 'file')}{scope}."
    yield from _causes(first, "blocker", f"What will stop the program on {_code(first.target)}")
    most = max(len(trial.findings) for trial in report.trials)
    rows = [
        (_code(trial.target), *_counts(trial.findings), f"{trial.files:,}", _bar(tally(trial.findings), most))
        for trial in report.trials
    ]
    yield "### By target"
    yield _table(("Target", *KINDS.values(), "Files", ""), rows)
    yield (
        f"{_MARKS[0]} `porter apply` fixes these. {_MARKS[1]} These have an unsafe fix, or must be ported by hand. "
        f"{_MARKS[2]} These cannot work on the target until they are rewritten."
    )
    if findings := first.findings:
        yield f"### Target {_code(first.target)}"
        by_rule = grouped(findings, lambda finding: finding.rule)
        by_folder = grouped(findings, lambda finding: posixpath.dirname(finding.path) or ".")
        for head, groups in (("Rule", by_rule), ("Folder", by_folder)):
            rows = [(_code(name), *_counts(members)) for name, members in groups[:_ROWS]]
            if rest := [finding for _, members in groups[_ROWS:] for finding in members]:
                rows.append((f"{len(groups) - _ROWS:,} more", *_counts(rest)))
            yield _table((head, *KINDS.values()), rows)
    yield from _causes(first, "review", "What needs review")
    yield from _errors(report)


def _causes(trial: Trial, kind: str, head: str) -> Iterator[str]:
    if causes := grouped((each for each in trial.findings if kind_of(each) == kind), lambda each: each.message):
        listed = _list([_cause(members) for _, members in causes])
        is_folded = kind != "blocker"
        yield from (
            (f"<details><summary>{head}</summary>", listed, "</details>") if is_folded else (f"### {head}", listed)
        )


def _errors(report: Report) -> Iterator[str]:
    targets: dict[tuple[str, str], list[str]] = {}
    for trial in report.trials:
        for error in report.errors_of(trial):
            targets.setdefault(error, []).append(_code(trial.target))
    if targets:
        yield f"### {plural(len({path for path, _ in targets}), 'file')} could not be wholly ported"
        scopes = {error: f" ({', '.join(some)})" * (len(some) < len(report.trials)) for error, some in targets.items()}
        yield _list([f"{_code(path)}{scope}: {_prose(cause)}" for (path, cause), scope in sorted(scopes.items())])


def _cause(findings: Sequence[Finding]) -> str:
    first = findings[0]
    more = f" and {len(findings) - 1:,} more" if len(findings) > 1 else ""
    return f"{_code(place(first))}{more}: {_prose(first.message)}<br>{_prose(first.remedy)}"


def _counts(findings: Sequence[Finding]) -> list[str]:
    return [f"{count:,}" for count in tally(findings)]


def _bar(counts: Sequence[int], most: int) -> str:
    return "".join(mark * max(round(_BAR * n / most), 1) for mark, n in zip(_MARKS, counts, strict=True) if n)


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    rule = [":--", *("--:" if head else ":--" for head in heads[1:])]
    return "\n".join(f"| {' | '.join(row)} |" for row in (heads, rule, *rows))


def _list(items: Sequence[str]) -> str:
    rest = [f"and {len(items) - _ROWS:,} more"] if len(items) > _ROWS else []
    return "\n".join(f"- {item}" for item in (*items[:_ROWS], *rest))


def _prose(text: str) -> str:
    """A message, which quotes source between backticks."""
    return "".join(_code(piece) if index % 2 else _text(piece) for index, piece in enumerate(_cut(text).split("`")))


def _code(text: str) -> str:
    text = printable(_cut(text))
    return f"`{text}`" if re.fullmatch(r"[^`<|]+", text) else f"<code>{_text(text)}</code>"


def _text(text: str) -> str:
    """Text in which Markdown and HTML find nothing to obey."""
    return re.sub(r"[][\\`*_<>&|~#@$!]", lambda mark: f"&#{ord(mark[0])};", printable(text))


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "..."
