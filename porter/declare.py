"""How a function becomes a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .findings import Finding, Generated, Safety

if TYPE_CHECKING:
    import ast

    from .cpp.file import CppFile
    from .options import Options
    from .project import Project
    from .python.file import PythonFile
    from .source import SourceFile


class Rule(NamedTuple):
    """A rule's declaration and its function."""

    name: str
    targets: tuple[str, ...]
    triggers: tuple[bytes, ...]
    safety: Safety
    languages: tuple[str, ...]
    check: Callable[..., Iterable[Any]]
    nodes: tuple[type[ast.AST], ...] = ()
    whole_project: bool = False

    @property
    def family(self) -> str:
        """The folder that the rule lives in. `--select` and `--ignore` take it too."""
        return self.check.__module__.split(".")[-2:][0].strip("_").replace("_", "-")

    @property
    def page(self) -> str:
        """The rule's documentation, in Markdown."""
        from inspect import cleandoc

        return cleandoc(self.check.__doc__ or "")

    @property
    def summary(self) -> str:
        """The first paragraph of the page."""
        return " ".join(self.page.partition("\n\n")[0].split())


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
    """Declare a rule on the bytes of `cmake`, `make`, `requirements` or `shell` files that hold a trigger word."""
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
