"""Remembers the files that need no change, with their findings.

An entry is plain JSON, never code. It holds while the file's bytes, the options, Porter, Python, the rules' source and
every answer that the project gave to a rule are the same. The cache is one file a project, which is replaced whole, so
concurrent runs can only lose each other's entries.
"""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from . import __version__, registry
from .engine import Ported
from .findings import Finding, Safety
from .options import Options
from .plan import Job
from .project import Project, Question

try:
    # hashlib has the same function, but loads OpenSSL first, which the hook would feel.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

_FORMAT = b"porter-cache-1"
_SKIP = ("__pycache__", "_runtime")


def digest(data: bytes) -> str:
    """A name for some bytes."""
    return blake2b(data, digest_size=16).hexdigest()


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
    return json.dumps([_key(job.options, job.language), digest(raw), answers, findings])


def folder() -> str:
    """Outside the project, so that a check writes nothing there and a repository cannot bring entries along."""
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or os.path.expanduser("~/.cache")
    return os.environ.get("PORTER_CACHE_DIR") or os.path.join(base, "porter")


class Cache:
    """The entries of one project, as lines of `path digest`, tab, JSON. A line is decoded only when it is asked for."""

    def __init__(self, root: str) -> None:
        self._path = os.path.join(folder(), digest(os.fsencode(root)))
        self._project = Project(root)
        self._entries = self._load()
        self._added: dict[str, str] = {}

    def get(self, job: Job, raw: bytes) -> Ported | None:
        """The result of a job on these bytes, if it is known."""
        try:
            key, content, answers, findings = json.loads(self._entries[_name(job)])
            if key != _key(job.options, job.language) or content != digest(raw):
                return None
            if any(_answer(self._project, (kind, argument)) != then for kind, argument, then in answers):
                return None
            found = (Finding(*row) for row in findings)
            return Ported(remaining=tuple(f._replace(edits=(), safety=Safety(f.safety)) for f in found))
        except (KeyError, TypeError, ValueError):
            return None

    def __contains__(self, job: Job) -> bool:
        return _name(job) in self._entries

    def put(self, job: Job, text: str) -> None:
        """Add what `entry` made."""
        self._added[_name(job)] = text

    def save(self) -> None:
        """Write the new entries. A cache that cannot be written is no fault."""
        if not self._added:
            return
        body = "\n".join(f"{name}\t{text}" for name, text in {**self._load(), **self._added}.items()).encode()
        spare = f"{self._path}.{os.getpid()}.tmp"
        try:
            os.makedirs(folder(), mode=0o700, exist_ok=True)
            with open(spare, "wb") as stream:
                stream.write(_header(body) + b"\n" + body)
            os.replace(spare, self._path)
        except OSError:
            with suppress(OSError):
                os.unlink(spare)

    def _load(self) -> dict[str, str]:
        with suppress(OSError, ValueError), open(self._path, "rb") as stream:
            header, _, body = stream.read().partition(b"\n")
            if header == _header(body):
                return dict(line.split("\t", 1) for line in body.decode().split("\n"))
        return {}


def _name(job: Job) -> str:
    return digest(os.fsencode(f"{job.options.target} {job.path}"))


def _header(body: bytes) -> bytes:
    return b"%b %b" % (_FORMAT, digest(body).encode())


@cache
def _key(options: Options, language: str) -> str:
    modules = {__name__, *(rule.check.__module__ for rule in registry.enabled(options, language))}
    sources = [_source_stamp(package) for package in sorted({module.partition(".")[0] for module in modules})]
    return digest(ascii((__version__, sys.version, options, language, sources)).encode())


@cache
def _source_stamp(package: str) -> str:
    """Changes when any file of a package does, as in an editable install or a project's own rules."""
    module: Any = sys.modules.get(package)
    paths: Iterable[str] = getattr(module, "__path__", None) or filter(None, [getattr(module, "__file__", None)])
    stack = list(paths)
    stamps = []
    while stack:
        path = stack.pop()
        with suppress(OSError):
            if not os.path.isdir(path):
                status = os.stat(path)
                stamps.append((path, status.st_size, status.st_mtime_ns))
            else:
                stack += [os.path.join(path, name) for name in os.listdir(path) if name[0] != "." and name not in _SKIP]
    return digest(ascii(sorted(stamps)).encode())
