"""Finds the words that name a program in a shell's commands, in one pass.

It is no parser, since commands also stand in strings, Dockerfiles and YAML. A `;` in quotes starts a command too.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


class _State(NamedTuple):
    """What is still to come before a command's program."""

    valued: str | None = None
    """After a program that runs another: a pattern for its options that take the next word."""
    operands: int = 0
    values: int = 0


_START = _State()
_KEYS = ("CMD", "ENTRYPOINT", "RUN", "args:", "cmd:", "command:", "entrypoint:", "run:", "script:", "shell:", "test:")
"""What a command follows in a Dockerfile or in YAML, as text or as a list."""
_RUNNERS = {
    **dict.fromkeys(_KEYS, _State(r"--\w[\w-]*")),
    **dict.fromkeys(("-", "CMD-SHELL", "HEALTHCHECK"), _State("")),
    **dict.fromkeys(("if", "then", "else", "elif", "do", "while", "until"), _State("")),
    **dict.fromkeys(("eval", "nohup", "which", "command", "type", "hash"), _State("")),
    "case": _State("", operands=2),
    "env": _State("-[uC]|--unset|--chdir"),
    "exec": _State("-a"),
    "mpirun": _State("--?(?:np?|[NHfx]|host|hostfile|(?:bind|map|rank)-(?:to|by)|npernode|ppn|mca)"),
    "nice": _State("-n"),
    "pdsh": _State("-[Rflwx]"),
    "srun": _State(
        r"-[ACDFGJLMNSTWa-eim-rtwx]|--(?:account|constraint|container-(?:image|mounts|name)|cpu-bind|cpus-per-\w+|error"
        r"|export|gpus[\w-]*|gres|job-name|mem(?:-per-\w+)?|mpi|nodelist|nodes|ntasks[\w-]*|output|partition|qos|time)"
    ),
    "ssh": _State("-[BDEFIJLOPRSWbceilmopw]", operands=1),
    "sudo": _State("-[CDRTUghprtu]|--user|--group|--chdir"),
    "time": _State("-[fo]|--format|--output"),
    "timeout": _State("-[ks]|--kill-after|--signal", operands=1),
    "watch": _State("-n|--interval"),
    "xargs": _State("-[EILPadns]"),
}
_CONTAINERS = {
    **dict.fromkeys(("apptainer", "singularity"), _State("-[BHW]|--bind|--env|--home|--overlay|--pwd", operands=1)),
    **dict.fromkeys(
        ("docker", "podman"),
        _State(
            r"-[ehlmpuvw]|--(?:cap-add|device|env|env-file|gpus|ipc|mount|name|net|network|platform|runtime|shm-size"
            r"|ulimit|user|volume|workdir)",
            operands=1,
        ),
    ),
    "kubectl": _State("-[cn]|--container|--namespace", operands=1),
}
"""These run a program only after `run` or `exec`."""
_TOKEN = re.compile(
    r"(?P<continuation>\\\r?\n)|(?P<newline>\n)"
    r"|(?P<start>[;|&!]|\{(?=\s)|--entrypoint(?=\s)"
    r"|(?:/[\w/]*/)?(?:ba|z)?sh(?:[ \t]+(?:-[\w-]+|pipefail))*?[ \t]+-\w*c\b(?:[ \t]+-\S+)*)"
    rf"""|["']?(?P<container>{"|".join(_CONTAINERS)})[ \t]+(?:run|exec)\b"""
    r"|(?P<bracket>[()`])"
    r"|(?:[<>]&|\\(?!\r?\n)|[^\s;|&`()\\])+"
)
_QUOTES = re.compile(r""".*["'](?=/)|[\["']*""")
"""What stands before a program's path, as in `["gcc"]` and `"$HOME"/bin/gcc`."""
_WRAPPED = re.compile(r"[ \t]+(?:[a-z]+[ \t]+)?[-\\]")
"""After an argument, what marks it as a program that an unknown one runs, as in `retry gcc -c`."""
_VALUE = re.compile(r""".*\w(?:=|:[-=])(["']?)""")
_TEMPLATE = re.compile(r"(?<=\{\{)[^{}\n]*(?=\}\})")
_LIST = re.compile(rf"""\b(?:{"|".join(_KEYS)})\s+\[(?!\s+[-!])[^\[\]]*\]""")
"""`RUN [ -d folder ]` is the shell's test."""
_PUNCTUATION = re.compile(r"""[\[\]"']|,(?=[\s"'])""")


def plain(code: str) -> str:
    """`code` at the same offsets, with each `{{ template }}` as one word, and a list as its bare words."""
    code = _TEMPLATE.sub(lambda match: "_" * len(match[0]), code)
    return _LIST.sub(lambda match: _PUNCTUATION.sub(" ", match[0]), code)


def programs(code: str) -> Iterator[tuple[int, int]]:
    """In `plain` code, the span of each word that may be run, or is a value as in `CC=gcc` and `${CC:-gcc}`."""
    state: _State | None = _START  # None among a program's arguments.
    outer: list[tuple[str, _State | None]] = []  # What closes each open bracket or quote, and the state after it.
    closed = -1  # Where the last bracket ended.
    is_program, is_quoted, previous = False, False, ""
    for token in _TOKEN.finditer(code):
        kind, word, (start, end) = token.lastgroup, token[0], token.span()
        if kind == "continuation":
            # A launcher that is not in the table often has its program on a line of its own.
            state = state or _START
        elif kind == "newline":
            state, is_quoted, outer = _START, False, []
        elif kind == "start":
            state, is_quoted = _START, False
        elif kind == "container":
            state = _CONTAINERS[token[kind]]
        elif outer and word == outer[-1][0]:
            state, closed = outer.pop()[1], end
        elif word == ")":
            # After a command's first word, or after a quote, it ends a pattern of `case`.
            state = _START if is_program or previous.endswith(('"', "'")) else state
        elif kind == "bracket":
            starts_word = word == "`" and not code[start - 1 : start].strip()
            outer.append((word.replace("(", ")"), _after(state, word)[0] if starts_word else state))
            if word == "`" or code.endswith(("$", "<", "="), 0, start):
                state, is_quoted = _START, False
        else:
            may_be_wrapped = state is None and not is_quoted and not re.match(r"--?\w", previous)
            is_quoted, previous = is_quoted != len(re.findall("[\"']", word)) % 2, word
            if start == closed:
                # The rest of a word, as in `$(pwd)/gcc`.
                is_program = word.lstrip("\"'").startswith("/")
            else:
                state, is_program = _after(state, word.lstrip("\"'"))
            if is_program:
                yield end - len(_QUOTES.sub("", word, count=1)), end
            elif may_be_wrapped and _WRAPPED.match(code, end):
                yield start, end
            if value := _VALUE.match(code, start, end):
                yield value.end(), end
                if value[1] and value[1] not in (rest := code[value.end() : end]):
                    outer.append((value[1], state))
                    state = _after(_START, rest)[0]
                    continue
            if outer and word.endswith(outer[-1][0]):
                state = outer.pop()[1]


def _after(state: _State | None, word: str) -> tuple[_State | None, bool]:
    """The state after a word, and whether that word is the program."""
    if state is None:
        return None, False
    if state.values:
        return state._replace(values=state.values - 1), False
    if state.valued is not None and word.startswith("-"):
        # Open MPI's `--mca` takes a name and a value.
        count = 1 + word.endswith("mca") if re.fullmatch(state.valued, word) else 0
        return state._replace(values=count), False
    if state.operands:
        return state._replace(operands=state.operands - 1), False
    # An assignment, a redirection, the number of an option that is not listed, or a variable such as `$SUDO`.
    if re.match(r"""\w+=|[<>]|\d(?!\d*\.$)|\$\{?\w+\}?"?$""", word):
        return state, False
    runner = _RUNNERS.get(word.rpartition("/")[2])
    return runner, runner is None
