"""Tells where a shell's commands may run a program, and where they only name it.

Launchers and wrappers are without number, so a name counts as run unless it stands in one of the places below. A gap in
these lists then costs a report, and never a call. It is no parser, since commands also stand in strings, Dockerfiles
and YAML.
"""

import re
from collections.abc import Iterator

from ._tools import ARGUMENTS

_BOUNDARY = r"(?P<open>[$<>]?\()|(?P<close>\))|(?P<backtick>`)|\\\r?\n|(?P<end>[\n;|&])"
_NAMING = r"""(?:(?<![\w-])(?:-[Jo]|--(?:(?:job-)?name|output|[a-z]+-dir))(?:=|["',]* +)|>&? *)["']?[^\s;|&`()"']*"""
"""The name of a job, a folder or an output file, with its option or redirection."""
_PRINTS = (
    r"""(?:echo|printf|(?:log|die|(?:log_)?(?:info|warn|warning|error))(?= +["']))[ \t]+"""
    r"(?=[^\s;]+ +[^\s;])(?!(?:.|(?<=\\)\n|(?<=\\\r)\n){0,400}(?:\||>(?!&)))"
)
"""One printed word may be a function's result, and text for a pipe or a file may be a script."""
_RUNS_NOTHING = re.compile(
    r"[ \t]*(?:(?:RUN|if|then|else|do|sudo|srun|xargs|(?:run|shell|command):|[{!]|-\w*)[ \t]+)*"
    rf'(?:(?:cat|cd|cp|grep|ls|mkdir|mv|rm|\[+ -d)[ \t]|{_PRINTS}|"?(?:name|description|title|msg)"?:)'
)
"""The start of a command that handles files or prints, or of a label in YAML."""
_PROSE_BEFORE = re.compile(r"(?<![\w-])(?:by|from|of|the|to|with) $")
_PROSE_AFTER = re.compile(
    r"(?: \w+)? (?:and|are|does|fail(?:ed|s|ure)|for|found|has|is|not|or|output|report(?:ed|s)|was|works)(?![\w./=-])"
)
_ARGUMENTS = re.compile(ARGUMENTS)


def calls(code: str, name: str) -> Iterator[tuple[int, int]]:
    """The span of each word that matches `name`, a pattern without groups, and may be run. A folder may lead it."""
    word = rf"(?:(?<![\w.$-])(?<!\$\{{)|(?<=:-)|(?<=\\n))(?P<name>{name})(?:\.exe)?(?![\w./=:-])"
    command = 0  # Where the present command starts.
    outer: list[tuple[str, int]] = []  # Each open bracket, and where the command around it starts.
    for token in re.finditer(f"{_BOUNDARY}|{_NAMING}|{word}", code):
        kind = token.lastgroup
        if kind == "name":
            # What a substitution prints is used, as in `CC=$(echo gcc)`.
            is_idle = not any(bracket != "(" for bracket, _ in outer[-1:]) and _RUNS_NOTHING.match(code, command)
            if _ARGUMENTS.match(code, token.end()) or not (is_idle or _is_prose(code, token)):
                yield token.span(kind)
        elif kind == "end":
            command, outer = token.end(), [] if token[0] == "\n" else outer
        elif outer and kind == ("backtick" if outer[-1][0] == "`" else "close"):
            command = outer.pop()[1]
        elif kind in ("open", "backtick"):
            outer.append((token[0], command))
            # A bare bracket within a command is part of its text.
            command = command if token[0] == "(" else token.end()


def _is_prose(code: str, word: re.Match[str]) -> bool:
    """Whether a word of English stands beside it, as in `gcc not found`."""
    start, end = word.span()
    return bool(_PROSE_BEFORE.search(code, max(start - 6, 0), start) or _PROSE_AFTER.match(code, end))
