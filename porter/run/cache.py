"""Remembers the files that need no change, or that were only checked, with their findings.

An entry is plain JSON, never code. It holds while the file's bytes, the options, Porter, Python, the rules' source and
every answer that the project gave to a rule are the same. The cache is one file a project, which is replaced whole, so
concurrent runs can only lose each other's entries.
"""

import json
import os
import sys
from functools import cache

from ..core import __version__, store
from ..core.findings import Finding, Safety
from ..core.options import Options
from ..core.project import Project, Question
from ..core.store import digest, source_stamp
from ..engine import registry
from ..engine.passes import Ported
from .plan import Job


def _answer(project: Project, question: Question) -> str:
    def compute() -> str:
        answer = project.answer(question)
        if isinstance(answer, dict):
            answer = [(path, digest(content)) for path, content in answer.items()]
        return digest(answer if isinstance(answer, bytes) else ascii(answer).encode())

    return project.memo(("cache", question), compute)


def entry(job: Job, raw: bytes, ported: Ported, project: Project) -> str:
    """What to store about a file that did not change. `project.asked` holds the questions that its rules asked."""
    answers = [[*question, _answer(project, question)] for question in sorted(project.questions())]
    findings = [finding._replace(safety=finding.safety.value) for finding in ported.remaining]  # type: ignore[arg-type]
    ported_text = None if ported.content is None else ported.content.decode("latin-1")
    return json.dumps([_key(job.options, job.language), digest(raw), answers, findings, ported_text])


class Cache:
    """The entries of one project, as lines of `path digest`, tab, JSON. A line is decoded only when it is asked for."""

    def __init__(self, root: str, out: str = "") -> None:
        self._root = root
        self._project = Project(root, out=out)
        self._entries = self._load()
        self._added: dict[str, str] = {}

    def get(self, job: Job, raw: bytes) -> Ported | None:
        """The result of a job on these bytes, if it is known."""
        try:
            key, content, answers, findings, ported_text = json.loads(self._entries[_name(job)])
            if key != _key(job.options, job.language) or content != digest(raw):
                return None
            if any(_answer(self._project, (kind, argument)) != then for kind, argument, then in answers):
                return None
            found = (Finding(*row) for row in findings)
            remaining = tuple(f._replace(edits=(), needs=(), edited=(), safety=Safety(f.safety)) for f in found)
            return Ported(None if ported_text is None else ported_text.encode("latin-1"), remaining=remaining)
        except (AttributeError, KeyError, TypeError, ValueError):
            return None

    def __contains__(self, job: Job) -> bool:
        return _name(job) in self._entries

    def put(self, job: Job, text: str) -> None:
        """Add what `entry` made."""
        self._added[_name(job)] = text

    def save(self) -> None:
        """Write the new entries."""
        if self._added:
            entries = {**self._load(), **self._added}
            store.save(self._root, "\n".join(f"{name}\t{text}" for name, text in entries.items()))

    def _load(self) -> dict[str, str]:
        return dict(line.split("\t", 1) for line in store.load(self._root).split("\n") if "\t" in line)


def _name(job: Job) -> str:
    return digest(os.fsencode(f"{job.options.target} {job.path}"))


@cache
def _key(options: Options, language: str) -> str:
    modules = {__name__, *(rule.check.__module__ for rule in registry.enabled(options, language))}
    sources = [source_stamp(package) for package in sorted({module.partition(".")[0] for module in modules})]
    return digest(ascii((__version__, sys.version, options, language, sources)).encode())
