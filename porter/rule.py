"""All that a rule needs. `porter_rules/tensors/inplace_log.py` is a whole example."""

import ast
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .core.bundled import COPY_MARK, runtime_tables
from .core.errors import FileError, UsageError
from .core.files.paths import ROOT_MARKERS
from .core.filetypes import language_of
from .core.findings import REMOVED, Edit, Finding, Generated, Safety, Site
from .core.options import Diagnostic, Options
from .core.profile import Framework, Profile
from .core.project import Project
from .core.rules import OBSERVED, Rule
from .core.source import SourceFile
from .engine.passes import port_embedded
from .languages import manifests, scripts
from .languages.cpp.conditions import holds
from .languages.cpp.file import Call, CppFile
from .languages.cpp.preprocessor import Arm, Directive, Include
from .languages.cpp.word import Word
from .languages.python.file import PythonFile
from .languages.python.scopes import Binding

__all__ = [
    "COPY_MARK",
    "OBSERVED",
    "REMOVED",
    "ROOT_MARKERS",
    "Arm",
    "Binding",
    "Call",
    "CppFile",
    "Diagnostic",
    "Directive",
    "Edit",
    "FileError",
    "Finding",
    "Framework",
    "Generated",
    "Include",
    "Options",
    "Profile",
    "Project",
    "PythonFile",
    "Rule",
    "Safety",
    "Site",
    "SourceFile",
    "UsageError",
    "Word",
    "cpp_rule",
    "holds",
    "language_of",
    "manifests",
    "port_embedded",
    "project_rule",
    "python_rule",
    "runtime_tables",
    "scripts",
    "text_rule",
]


def python_rule(
    name: str, *, targets: Sequence[str], triggers: Sequence[str], nodes: Sequence[type[ast.AST]], safety: Safety
) -> Callable[[Callable[[Any, PythonFile], Iterable[Finding]]], Rule]:
    """Declare a rule that is called with each node of a type in `nodes` that spans a trigger line.

    A trigger line holds one of `triggers` (case counts), or a name that an import or a plain alias on such a line
    binds. `"log_$"` must end a name, so `log_softmax` is no match. With no triggers, every line is one.
    `safety` is the best that the rule's fixes can be.
    """
    return lambda check: Rule(name, tuple(targets), _words(triggers), safety, ("python",), check, tuple(nodes))


def cpp_rule(
    name: str, *, targets: Sequence[str], triggers: Sequence[str], safety: Safety
) -> Callable[[Callable[[CppFile], Iterable[Finding]]], Rule]:
    """Declare a rule that is called with each C++ file that holds a trigger word, or with each if there are none."""
    return lambda check: Rule(name, tuple(targets), _words(triggers), safety, ("cpp",), check)


def text_rule(
    name: str, *, languages: Sequence[str], targets: Sequence[str], triggers: Sequence[str], safety: Safety
) -> Callable[[Callable[[SourceFile], Iterable[Finding]]], Rule]:
    """Declare a rule on the bytes of files that hold a trigger word.

    The languages are `cmake`, `docker`, `make`, `requirements`, `settings` and `shell`.
    """
    return lambda check: Rule(name, tuple(targets), _words(triggers), safety, tuple(languages), check)


def project_rule(
    name: str, *, languages: Sequence[str], targets: Sequence[str]
) -> Callable[[Callable[[Project, Options], Iterable[Generated]]], Rule]:
    """Declare a rule that yields whole files. It runs once, after a run that met a file of one of `languages`.

    The project shows each file as it will be once the run has written it.
    """
    return lambda check: Rule(name, tuple(targets), (), Safety.SAFE, tuple(languages), check, whole_project=True)


def _words(triggers: Sequence[str]) -> tuple[bytes, ...]:
    if isinstance(triggers, str):
        raise TypeError("triggers must be a list of words, not one string")
    return tuple(word.encode() for word in triggers)
