"""Writes cases from the examples in the docstrings of torch's tensor functions and methods."""

import ast
import contextlib
import doctest
import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from .case import HEADER, Case

_OWNERS = ("", "Tensor", "linalg", "fft", "special", "signal.windows")
# Examples that touch files, devices or global settings would leak into the next case.
_NOT_SELF_CONTAINED = r"cuda|\bset_(?!\()|use_determ|open\(|\.(?:save|load|from_file)\(|import \*|_ptr\(|plt\.|\bid\("
_OPEN_VALUES = r"empty|Tensor\(\d|resize_\(|poisson|lowrank|\.(?:eigh?|svd|qr)\("


def _statements(text: str) -> Iterator[str]:
    for example in doctest.DocTestParser().get_examples(text):
        with contextlib.suppress(SyntaxError):
            for node in ast.parse(example.source).body:
                shown = isinstance(node, ast.Expr) and not ast.unparse(node).startswith(("print(", "torch.manual_seed"))
                yield f"shown.append({ast.unparse(node)})" if shown else ast.unparse(node)


def _cases(name: str, text: str) -> Iterator[list[Case]]:
    """One case, of the statements that run on torch. Some examples show an error, or use names they never define."""
    kept = ["torch.manual_seed(0)", "shown = []"]
    names: dict[str, Any] = {}
    exec(HEADER + "\n".join(kept), names)
    with contextlib.suppress(ValueError):
        for statement in _statements(text):
            with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
                exec(statement, names)
                kept.append(statement)
    body = "\n".join([*kept, "return shown"])
    if names["shown"]:
        yield [Case(name, "example", body, compare_values=not re.search(_OPEN_VALUES, body))]


def writers(dtypes: list[str], count: int) -> dict[str, Callable[[], Iterator[list[Case]]]]:
    """For each public function and method with an example, what writes its case."""
    found = {}
    for path in _OWNERS:
        owner = torch
        for part in filter(None, path.split(".")):
            owner = getattr(owner, part)
        for name in (name for name in dir(owner) if not name.startswith("_") and name.islower()):
            member = getattr(owner, name)
            text = (member.__doc__ or "") if callable(member) and not isinstance(member, type) else ""
            code = "\n".join(re.findall(r"(?m)^\s*(?:>>>|\.\.\.) (.*)", text))
            if code and not re.search(_NOT_SELF_CONTAINED, code):
                full = f"{path}.{name}".lstrip(".")
                found[full] = partial(_cases, full, text)
    return found
