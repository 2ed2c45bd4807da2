"""Makes the ports that a running program asks for."""

import ast
import gc
import marshal
import os
import pickle
import re
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from importlib.util import decode_source
from typing import Any

from ..core.diff import changes
from ..core.errors import FileError
from ..core.options import Options
from ..core.profile import profile
from ..core.project import NOWHERE, Project
from ..engine import index
from ..engine.find import RuleError
from ..engine.passes import Mode, port
from ..engine.suppressions import skips_whole_file
from .ports import CELL, Port

_TESTS = re.compile(rb"pytest|def test|\A.*test")
"""Searched in a module's path and source. A tree that is kept for nothing slows every warm start."""


def serve(given: dict[str, Any]) -> None:
    """Answer requests until the program ends."""
    options = Options(**{key: _frozen(value) for key, value in given.items()})
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    index.use()
    gc.set_threshold(500_000, 10, 10)
    warnings.simplefilter("ignore")
    with suppress(EOFError, BrokenPipeError):
        while True:
            path, source, optimize, keeps_tree = marshal.load(sys.stdin.buffer)
            try:
                made = make(path, source, options, optimize, keeps_tree)
            except Exception as error:
                fault = str(error) if isinstance(error, FileError) else f"{type(error).__name__}: {error}"
                # Python tells of a syntax error itself.
                made = Port(fault=fault) if _compiles(source) else Port()
            marshal.dump(tuple(made), answers)
            answers.flush()


def make(path: str, source: bytes, options: Options, optimize: int = 0, keeps_tree: bool = False) -> Port:
    """Port one module on its own, so that its port holds for as long as its bytes do."""
    launcher = import_module(profile().launcher)
    if skips_whole_file(source):
        return Port()
    faults: list[RuleError] = []
    content = None
    blockers: tuple[str, ...] = ()
    if path == CELL or launcher.needs_rules(source):
        alone = os.path.join(NOWHERE, "module.py")
        ported = port(source, alone, "python", options, Project(NOWHERE, {alone: source}), Mode.PREVIEW, faults=faults)
        content = ported.content
        blockers = tuple(
            f"{path}:{each.line}: {each.message}: {each.remedy}" for each in ported.remaining if each.blocker
        )
    made = Port(blockers=blockers, fault="; ".join(map(str, faults)))
    if content is None and not launcher.may_wrap(source):
        return made
    text = decode_source(content or source)
    tree = ast.parse(text)
    wrapped = launcher.wrap(tree, text)
    if content is not None:
        made = made._replace(text=wrapped or text, origins=_renumber(tree, source.splitlines(), content.splitlines()))
    elif wrapped is None:
        return made
    elif wrapped != text:
        made = made._replace(text=wrapped, origins=tuple(range(1, len(source.splitlines()) + 1)))
    is_tests = path == CELL or (b"assert" in source and _TESTS.search(b"%b\n%b" % (os.fsencode(path), source)))
    code = compile(tree, path, "exec", dont_inherit=True, optimize=optimize)
    return made._replace(code=code, pickled_tree=pickle.dumps(tree) if is_tests or keeps_tree else b"")


def _renumber(tree: ast.Module, before: list[bytes], after: list[bytes]) -> tuple[int, ...]:
    """Give each node the place that it has in the file. Returns the file's line for each ported one."""
    origins: list[int] = []
    changed: set[int] = set()
    done = 0
    for old_start, old_end, new_start, new_end in [*changes(before, after), (len(before),) * 2 + (len(after),) * 2]:
        origins += range(done + 1, old_start + 1)
        # Added lines come first in a change, so it is lined up at its end.
        origins += (max(old_end - (new_end - line) + 1, old_start + 1) for line in range(new_start, new_end))
        changed.update(range(new_start + 1, new_end + 1))
        done = old_end
    node: Any
    for node in ast.walk(tree):
        if hasattr(node, "lineno"):
            is_changed = node.lineno in changed or node.end_lineno in changed
            node.lineno, node.end_lineno = origins[node.lineno - 1], origins[node.end_lineno - 1]
            if is_changed:
                # The whole line, under which a traceback draws no marks.
                line = before[min(node.lineno, len(before)) - 1]
                node.end_lineno, node.col_offset, node.end_col_offset = (
                    node.lineno,
                    len(line) - len(line.lstrip()),
                    len(line),
                )
    return tuple(origins)


def _compiles(source: bytes) -> bool:
    try:
        compile(source, "", "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
