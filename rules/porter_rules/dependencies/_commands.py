"""Tells where a shell's commands may run a program, and where they only name it.

Launchers and wrappers are without number, so a name counts as run unless it stands in one of the places below. It is no
parser, since commands also stand in strings, Dockerfiles and YAML.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial

_BOUNDARY = r"(?P<open>[$<>]?\()|(?P<close>\))|(?P<backtick>`)|(?<!\w)\\\r?\n|(?P<end>[\n;|&])"
_NAMING = (
    r"""(?:(?<![\w-])(?:-[Jo]|--(?:(?:job-)?name|output|[a-z]+-dir))(?:=|["',]* +)|>&? *|://)["']?[^\s;|&`()"']*"""
)
"""A URL, or the name of a job, a folder or an output file with its option or redirection."""
_BEFORE_NAME = r"(?:(?<![\w.$-])(?<!\$\{)|(?<=:-)|\$\{\w+-|\\[nt])"

_SENDS = r"(?:\|(?!\|)|&?>(?!&[12]))"
"""A pipe or a file, for which printed text may be a script."""
_GROUP_SENDS = re.compile(rf"(?m)(?:^|;)[ \t]*(?:(?:[}})]|done|fi|esac)[ \t]*(?:2>&1 *)?|(?P<exec>exec) +)1?{_SENDS}")
_PRINTS = (
    r"""(?P<prints>echo|printf(?! -v)|(?:die|(?:log_)?(?:info|warn|warning|error))(?= +["']))[ \t]+"""
    rf"""(?=[^\s;]+ +[^\s;])(?!(?:"[^"]*"|'[^']*'|\\(?:\r?\n|\S)|[^\n;&|>"'\\])*{_SENDS})"""
)
"""It takes several words, since one alone may be a function's result."""
_HANDLES_FILES = r"(?:WORKDIR|cat|cd|cp|grep|ls|mkdir|mv|rm|\[+ -d)[ \t](?!\)|<<<)"
_LABEL = r'"?(?:name|displayName|description|label|title|msg)"?(?::| = )(?!.*, *"?[\w-]+"?:)'
"""With no other key on its line."""
_RUNS_NOTHING = re.compile(
    r"[ \t]*(?:(?:RUN|if|then|else|do|sudo|srun|xargs|(?:run|shell|command):|[{!]|-[0El]?|[\w*]+\))[ \t]+)*"
    f"(?:{_PRINTS}|{_HANDLES_FILES}|{_LABEL})"
)

_PROSE_BEFORE = re.compile(r"(?<![\w$-])(?:by|from|of|the|to|with) $")
_PROSE_AFTER = re.compile(
    r"(?: \w+)? (?:and|are|does|fail(?:ed|s|ure)|for|found|has|is|not|or|reported|was|works)(?![\w./=$*-])"
)
OPTION = re.compile(r"(?: +\w+)? +--?\w")


def calls(code: str, names: Collection[str]) -> Iterator[tuple[int, int]]:
    """The span of each name that may be run. One with an option after it may, even in a message."""
    if not any(name in code for name in names):
        return
    groups_end = max((len(code) if each["exec"] else each.start() for each in _GROUP_SENDS.finditer(code)), default=0)
    idle_at = cache(partial(_RUNS_NOTHING.match, code))
    for (start, end), command in _names(code, names):
        match = None if command is None else idle_at(command)
        # A printed path or setting is likelier part of a script than of a message.
        is_script = start < groups_end or code.endswith(("/", "=", '="', "='"), 0, start)
        is_idle = match and not (match["prints"] and is_script)
        is_prose = _PROSE_BEFORE.search(code, max(start - 6, 0), start) or _PROSE_AFTER.match(code, end)
        if OPTION.match(code, end) or not (is_idle or is_prose):
            yield start, end


def _names(code: str, names: Iterable[str]) -> Iterator[tuple[tuple[int, int], int | None]]:
    """Each name's span, and where its command starts: None in a substitution, whose output is used."""
    command: int | None = 0
    outer: list[tuple[str, int | None]] = []  # Each open bracket, and the command around it.
    name = rf"{_BEFORE_NAME}(?P<name>{'|'.join(map(re.escape, names))})(?:\.exe)?(?![\w./=:-])"
    for token in re.finditer(f"{_BOUNDARY}|{_NAMING}|{name}", code):
        kind = token.lastgroup
        if kind == "name":
            yield token.span(kind), command
        elif token[0] == "\n":
            command, outer = token.end(), []
        elif kind == "end":
            command = None if command is None else token.end()
        elif outer and kind == ("backtick" if outer[-1][0] == "`" else "close"):
            command = outer.pop()[1]
        elif kind in ("open", "backtick"):
            outer.append((token[0], command))
            # A bare bracket within a command is part of its text.
            command = command if token[0] == "(" else None
