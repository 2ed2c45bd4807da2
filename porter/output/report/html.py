"""One page that needs nothing else.

The overview is plain HTML. The rest is data, which page.js shows a screenful at a time and only ever as text nodes. The
page's own policy forbids any other script, and any request.
"""

import json
from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template

from ...core import __version__
from ...core.profile import profile
from ..wording import plural, printable
from .data import KINDS, Report, tally
from .payload import Payload


def render(report: Report) -> str:
    """The report as HTML."""
    page, style, script = (
        (files(__package__) / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    scope = f" · lines changed since {printable(report.since)}" if report.since else ""
    counts = {kind: f"{count:,}" for kind, count in zip(KINDS, tally(report.first.findings), strict=True)}
    return Template(page).substitute(
        counts,
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        title=escape(printable(report.title)),
        facts=escape(f"{plural(report.first.run.files, 'file')} checked{scope} · dry run · Porter {__version__}"),
        target=report.first.target,
        targets="\n".join(_target_rows(report)),
        data=_as_script(Payload(report).whole()),
    )


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _as_script(data: object) -> str:
    """JSON that cannot end the element which holds it."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c").replace(">", "\\u003e")


def _target_rows(report: Report) -> Iterator[str]:
    most = max(1, *(len(trial.findings) for trial in report.trials))
    for trial in report.trials:
        counts = dict(zip(KINDS, tally(trial.findings), strict=True))
        bars, left = [], 0.0
        for kind, count in counts.items():
            if count:
                width = max(98 * count / most, 0.6)
                bars.append(f'<rect class="{kind}" x="{left:.2f}%" width="{width:.2f}%" height="100%" rx="2"/>')
                left += width + 0.25
        summary = ", ".join(f"{KINDS[kind]}: {count}" for kind, count in counts.items())
        about = escape(profile().targets[trial.target].replace("`", ""))
        cells = "".join(f'<td class="count{" none" * (not n)}">{n:,}</td>' for n in (*counts.values(), trial.files))
        yield (
            f'<tr data-target="{trial.target}"><th scope="row"><button title="{about}">{trial.target}</button></th>'
            f'<td class="chart"><svg role="img" aria-label="{summary}">{"".join(bars)}</svg></td>{cells}</tr>'
        )
