"""`--format json`. Within one version, fields are only ever added."""

import json
import os
from collections.abc import Mapping
from typing import Any

from ...core.files.paths import shown
from ...core.findings import Finding
from ...core.rules import Rule
from ...run.plan import Problem
from ...run.run import Run

VERSION = 1


def render(run: Run, rules: Mapping[str, Rule]) -> str:
    """The run as one JSON object."""
    document = {
        "version": VERSION,
        "findings": [_finding(finding) for finding in run.remaining],
        "fixed": [_finding(finding) for finding in run.fixed],
        "errors": [_problem(problem) for problem in run.errors],
        "warnings": [_problem(problem) for problem in run.warnings],
        "files": run.files,
        **({"verified": run.observed} if run.observed else {}),
    }
    return json.dumps(document, indent=2) + "\n"


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "path": finding.path,
        "cell": finding.cell,
        "line": finding.line,
        "column": finding.column,
        "end_line": finding.end_line,
        "end_column": finding.end_column,
        "message": finding.message,
        "remedy": finding.remedy,
        "fix": finding.safety.value,
        "blocker": finding.blocker,
        "edits": [replacement._asdict() for replacement in finding.replacements or ()],
    }


def _problem(problem: Problem) -> dict[str, Any]:
    return {"path": shown(problem.path, os.getcwd()) or None, "message": problem.cause}
