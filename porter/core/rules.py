"""A rule, as the engine sees it."""

import ast
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from .findings import Safety

OBSERVED = "run"
"""The language of the rules that read no file, and word what `porter verify` observed."""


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

    def is_among(self, names: Collection[str]) -> bool:
        """Whether `names` holds the rule or its family."""
        return self.name in names or self.family in names
