"""Statements of CMake files and Makefiles, and the code of any script whose comments start with `#`.

Code is the file's bytes as Latin-1 with the comments blanked, so its offsets are the file's.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

TESTS = ("if", "elseif", "else", "ifeq", "ifneq", "ifdef", "ifndef")

_QUOTED = r'"(?:\\.|[^"\\])*"'
_COMMENTS = {
    "cmake": rf"{_QUOTED}|\\.|(?P<comment>#?\[(?P<level>=*)\[.*?(?:\](?P=level)\]|\Z)|#[^\r\n]*)",
    "make": r"\\.|(?P<comment>#(?:\\\r?\n|[^\r\n])*)",
    "other": r"""\\.|"(?:\\.|[^"\\\r\n])*"|'[^'\r\n]*'|(?<![^\s;])(?P<comment>#[^\r\n]*)""",
}
_MESSAGES = {
    "cmake": rf"\b(?:CACHE\s+[A-Z]+|COMMENT|DOC|DESCRIPTION)\s+(?P<comment>{_QUOTED})",
    "make": r'(?:(?<!shell )\b(?:echo|printf)|\$\((?:info|warning|error)) (?P<comment>(?:"[^"\n]*"|[^\r\n;&|>\\])*)',
}


class Statement(NamedTuple):
    """One CMake command, or one logical line of a Makefile."""

    start: int
    end: int
    name: str
    """The command in lower case, or a line's first word. Empty for a line of a recipe."""
    tests: tuple[str, ...] = ()
    """For each conditional around it, the tests of all its arms, a line each."""
    top: int = 0
    """Where the outermost block around it starts, or else where it does."""
    arms: tuple[str, ...] = ()
    """For each conditional around it, the line that opens the arm in which it stands."""


def code_of(data: bytes, language: str) -> str:
    """`data` without its comments, and for a build file without its messages."""
    code = data.decode("latin-1")
    for pattern in (_COMMENTS.get(language, _COMMENTS["other"]), _MESSAGES.get(language)):
        code = re.sub(pattern, _blank, code, flags=re.DOTALL) if pattern else code
    return code


def _blank(match: re.Match[str]) -> str:
    if not match["comment"]:
        return match[0]
    return match[0][: match.start("comment") - match.start()] + re.sub(r"[^\r\n]", " ", match["comment"])


def cmake_commands(code: str) -> list[Statement]:
    """Every command, with its place among the blocks."""
    commands = []
    depth, start, name = 0, 0, ""
    for token in re.finditer(rf"{_QUOTED}|\\.|(?:\b(\w+)[ \t]*)?\(|\)", code, re.DOTALL):
        if token[0].endswith("(") and not token[0].startswith("\\"):
            if not depth:
                start, name = token.start(), (token[1] or "").lower()
            depth += 1
        elif token[0] == ")" and depth:
            depth -= 1
            if not depth:
                commands.append(Statement(start, token.end(), name))
    blocks = ("if", "foreach", "while", "function", "macro")
    return _in_blocks(code, commands, blocks, tuple(f"end{name}" for name in blocks))


def make_lines(code: str) -> list[Statement]:
    """Every logical line that is not blank, with its place among the conditionals."""
    lines = [
        Statement(*line.span(), "" if line[0].startswith("\t") else re.split(r"[\s(]", line[0].strip())[0])
        for line in re.finditer(r"(?:\\\r?\n|[^\r\n])+", code)
        if line[0].strip()
    ]
    return _in_blocks(code, lines, ("ifeq", "ifneq", "ifdef", "ifndef"), ("endif",))


def _in_blocks(
    code: str, statements: Iterable[Statement], opens: tuple[str, ...], closes: tuple[str, ...]
) -> list[Statement]:
    # An arm further down has a test too, so a block's are read only once every statement has been seen.
    placed: list[tuple[Statement, list[tuple[int, list[str]]]]] = []
    stack: list[tuple[int, list[str]]] = []
    for statement in statements:
        if statement.name in opens:
            stack = [*stack, (statement.start, [])]
        if statement.name in TESTS and stack:
            stack[-1][1].append(code[statement.start : statement.end])
        placed.append((statement._replace(arms=tuple(tests[-1] for _, tests in stack if tests)), stack))
        if statement.name in closes:
            stack = stack[:-1]
    every = {start: tests for _, blocks in placed for start, tests in blocks}
    joined = {start: "\n".join(tests) for start, tests in every.items()}
    return [
        statement._replace(
            tests=tuple(joined[start] for start, tests in blocks if tests),
            top=blocks[0][0] if blocks else statement.start,
        )
        for statement, blocks in placed
    ]
