"""One page that needs nothing else.

The overview is plain HTML. The rest is data, which page.js shows a screenful at a time and only ever as text nodes. The
page's own policy forbids any other script, and any request.
"""

import json
from base64 import b64encode
from collections.abc import Hashable, Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

from .. import __version__, registry
from ..errors import FileError
from ..files.read import read_file
from ..findings import Finding, Safety
from ..languages import open_document
from ..run import shown
from ..wording import plural
from .hunks import hunks
from .survey import KINDS, Survey, Trial, grouped, kind_of, tally


def render(survey: Survey) -> str:
    """The report as HTML."""
    page, style, script = (
        (files(__package__) / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    scope = f" · lines changed since {survey.since}" if survey.since else ""
    counts = {kind: f"{count:,}" for kind, count in zip(KINDS, tally(survey.first.findings), strict=True)}
    return Template(page).substitute(
        counts,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        title=escape(survey.title),
        facts=escape(f"{plural(survey.first.run.files, 'file')} checked{scope} · dry run · Porter {__version__}"),
        target=survey.first.target,
        targets="\n".join(_target_rows(survey)),
        errors=_errors(survey),
        data=_as_script(_Data(survey).whole()),
    )


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _as_script(data: object) -> str:
    """JSON that cannot end the element which holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c").replace(">", "\\u003e")


def _target_rows(survey: Survey) -> Iterator[str]:
    most = max(1, *(len(trial.findings) for trial in survey.trials))
    for trial in survey.trials:
        counts = dict(zip(KINDS, tally(trial.findings), strict=True))
        bars, left = [], 0.0
        for kind, count in counts.items():
            if count:
                width = max(98 * count / most, 0.6)
                bars.append(f'<rect class="{kind}" x="{left:.2f}%" width="{width:.2f}%" height="100%" rx="2"/>')
                left += width + 0.25
        summary = ", ".join(f"{KINDS[kind]}: {count}" for kind, count in counts.items())
        about = escape(registry.TARGETS[trial.target].replace("`", ""))
        cells = "".join(f'<td class="count{" none" * (not n)}">{n:,}</td>' for n in (*counts.values(), trial.files))
        yield (
            f'<tr data-target="{trial.target}"><th scope="row"><button title="{about}">{trial.target}</button></th>'
            f'<td class="chart"><svg role="img" aria-label="{summary}">{"".join(bars)}</svg></td>{cells}</tr>'
        )


def _errors(survey: Survey) -> str:
    if not survey.errors:
        return ""
    items = "".join(f"<li><code>{escape(path)}</code>: {escape(cause)}</li>" for path, cause in survey.errors)
    head = f"{plural(len(survey.errors), 'file')} could not be ported, and the counts leave that work out"
    return f'<details id="errors" class="panel" open><summary>{head}</summary><ul>{items}</ul></details>'


class _Data:
    """What page.js reads. Targets share most of their messages and hunks, so each is stored once."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._notes: dict[Hashable, int] = {}
        self._hunks: dict[Hashable, int] = {}

    def whole(self) -> dict[str, Any]:
        survey = self._survey
        targets = {
            trial.target: {"about": registry.TARGETS[trial.target], "files": sorted(self._files(trial))}
            for trial in survey.trials
        }
        used = sorted({finding.rule for trial in survey.trials for finding in trial.findings})
        return {
            "first": survey.first.target,
            "targets": targets,
            "rules": {name: survey.rules[name].page for name in used},
            "notes": list(self._notes),
            "hunks": list(self._hunks),
        }

    def _files(self, trial: Trial) -> Iterator[tuple[str, list[int]]]:
        base = self._survey.base
        changes = {shown(change.job.path, base): change for change in trial.run.changes}
        jobs = {shown(job.path, base): job for job in (*trial.jobs, *(change.job for change in changes.values()))}
        is_made = set(map(id, trial.run.fixed))
        for path, findings in grouped(trial.findings, lambda finding: finding.path):
            job, change = jobs[path], changes.get(path)
            try:
                old = (change.old or b"") if change else read_file(job.path)
                sides = (old, change.ported.content or b"") if change else (old,)
                lines = [open_document(raw, job.path, job.language).numbered_lines() for raw in sides]
            except FileError:
                lines = [[]]
            indexes = []
            for rows, notes in hunks(lines[0], lines[-1], findings):
                placed = tuple((row, self._note(finding, id(finding) in is_made)) for row, finding in notes)
                indexes.append(self._hunks.setdefault((tuple(rows), placed), len(self._hunks)))
            yield path, indexes

    def _note(self, finding: Finding, is_made: bool) -> int:
        badge = {Safety.SAFE: "automatic", Safety.UNSAFE: "unsafe fix", Safety.MANUAL: "by hand"}[finding.safety]
        kind = kind_of(finding)
        remedy = finding.remedy
        if finding.safety is Safety.UNSAFE and not is_made:
            remedy += " (`--unsafe-fixes` makes the fix)"
        note = (kind, "blocks" if kind == "blocker" else badge, finding.rule, finding.message, remedy)
        return self._notes.setdefault(note, len(self._notes))
