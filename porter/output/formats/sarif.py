"""`--format sarif`: SARIF 2.1.0, for code scanning services and editors."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...core import __version__
from ...core.files.paths import shown
from ...core.findings import Finding, Replacement, Safety
from ...core.rules import Rule
from ...run.run import Run
from ..wording import sentence
from ._checkout import top_of

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_BASE = "SRCROOT"


def render(run: Run, rules: Mapping[str, Rule]) -> str:
    """The run as one SARIF log."""
    names = sorted({finding.rule for finding in run.remaining})
    top = top_of(run)
    notifications = [
        {
            "level": level,
            "message": _message(cause),
            "locations": [{"physicalLocation": {"artifactLocation": _artifact(path, top)}}] if path else [],
        }
        for level, problems in (("warning", run.warnings), ("error", run.errors))
        for path, cause in problems
    ]
    record = {
        "tool": {"driver": {"name": "Porter", "version": __version__, "rules": [_rule(rules[n]) for n in names]}},
        "invocations": [{"executionSuccessful": not run.errors, "toolExecutionNotifications": notifications}],
        "originalUriBaseIds": {_BASE: {"uri": Path(top).as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(finding, names.index(finding.rule), top) for finding in run.remaining],
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [record]}, indent=2) + "\n"


def _rule(rule: Rule) -> dict[str, Any]:
    page = rule.page or rule.name
    return {
        "id": rule.name,
        "shortDescription": _message(rule.summary or rule.name),
        "help": {**_message(page), "markdown": _message(page)["text"]},
        "properties": {"tags": [rule.family]},
    }


def _result(finding: Finding, rule_index: int, top: str) -> dict[str, Any]:
    artifact = _artifact(finding.path, top)
    region = _region(finding) if finding.cell is None else {"startLine": finding.stored_line}
    result = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": "error" if finding.blocker else "warning",
        "message": _message(sentence(finding)),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
        "properties": {"fix": finding.safety.value},
    }
    if finding.replacements:
        edits = [{"deletedRegion": _region(e), "insertedContent": {"text": e.text}} for e in finding.replacements]
        kind = "safe fix" if finding.safety is Safety.SAFE else "unsafe fix, which needs review"
        change = {"artifactLocation": artifact, "replacements": edits}
        result["fixes"] = [{"description": _message(f"Make Porter's {kind}"), "artifactChanges": [change]}]
    return result


def _region(span: Finding | Replacement) -> dict[str, int]:
    return {"startLine": span.line, "startColumn": span.column, "endLine": span.end_line, "endColumn": span.end_column}


def _artifact(path: str, top: str) -> dict[str, str]:
    path = shown(os.path.abspath(path), top)
    if os.path.isabs(path):
        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(path)), "uriBaseId": _BASE}


def _message(text: str) -> dict[str, str]:
    """A single brace would start a placeholder."""
    return {"text": text.replace("{", "{{").replace("}", "}}")}
