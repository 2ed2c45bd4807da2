"""CUDA-only packages in requirement files."""

import os
import re
from collections.abc import Iterator

from porter.rule import Finding, Safety, SourceFile, text_rule

from .. import ALL_TARGETS

_Entry = tuple[tuple[int, int], str]
"""A requirement's place, and the extra or group that lists it, if any."""

# A long string, a table's header, a key, the two kinds of short string, or a bracket.
_TOML_TOKENS = (
    r'(?m)"""[\s\S]*?"""'
    r"|'''[\s\S]*?'''"
    r"""|^[ \t]*\[\[?([\w."' -]+)\]\]?[ \t]*\r?$"""
    r"""|("[\w.-]+"|(?<![\w.-])[\w.-]+)[ \t]*="""
    r"""|"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'|[][{}]"""
)


@text_rule("cuda-only-requirement", languages=["requirements"], targets=ALL_TARGETS, triggers=[], safety=Safety.MANUAL)
def cuda_only_requirement(file: SourceFile) -> Iterator[Finding]:
    """Reports a requirement that installs only on CUDA, or that selects a CUDA build.

    It reads `requirements*.txt`, `pyproject.toml`, `setup.cfg` and conda's `environment.yml`.

    Reported:

    ```text
    torch==2.7.1+cu126
    flash-attn>=2.5
    ```

    An extra or a file that is named for CUDA, such as `requirements-cuda.txt`, is the remedy, and is not reported.
    """
    from .._scripts import code_of
    from ._packages import is_for_cuda, requirement

    name, suffix = os.path.splitext(os.path.basename(file.path))
    if is_for_cuda(name):
        return
    read = {".toml": _toml, ".cfg": _cfg, ".yml": _conda, ".yaml": _conda}.get(suffix.lower(), _pip)
    code = code_of(file.data, "requirements")
    for (start, end), group in read(code):
        if not is_for_cuda(group) and (finding := requirement(file, (start, end), code[start:end], group)):
            yield finding


def _pip(code: str) -> Iterator[_Entry]:
    return ((line.span(), "") for line in re.finditer(r"[^\s\\](?:[^\r\n]*[^\s\\])?", code))


def _conda(code: str) -> Iterator[_Entry]:
    for section in re.finditer(r"(?m)^dependencies:.*((?:\n(?!\w).*)*)", code):
        for item in re.compile(r"""(?m)^[ \t]*-[ \t]+["']?(?:[\w./-]+::)?([^\r\n"']*[^\s"'])""").finditer(
            code, *section.span(1)
        ):
            yield item.span(1), ""


def _cfg(code: str) -> Iterator[_Entry]:
    section = key = ""
    for line in re.finditer(r"(?m)^(?:\[(.+)\]|([\w.-]+)[ \t]*[=:])?[ \t]*((?:[^\r\n]*\S)?)", code):
        section, key = line[1] or section, line[2] or key
        if section == "options.extras_require":
            yield line.span(3), key
        elif section == "options" and key.endswith(("_requires", "_require")):
            yield line.span(3), ""


def _toml(code: str) -> Iterator[_Entry]:
    """A scan, as no TOML reader gives positions."""
    table = key = ""
    depth = 0
    for token in re.finditer(_TOML_TOKENS, code):
        if token[0] in "[]{}":
            depth += 1 if token[0] in "[{" else -1
        elif token[1] and not depth:
            table, key = token[1], ""
        elif token[2] and not depth:
            key = token[2].strip('"')
            # Poetry's and pixi's keys are the names.
            if table.startswith(("tool.poetry.", "tool.pixi.")) and table.endswith("dependencies"):
                yield (
                    (start := code.index(key, token.start()), start + len(key)),
                    table.partition(".group.")[2].partition(".")[0],
                )
        elif token.lastindex in (3, 4) and not table.startswith(("tool.poetry", "tool.pixi")):
            if table.endswith(("optional-dependencies", "dependency-groups")):
                yield token.span(token.lastindex), key
            elif key.endswith(("dependencies", "requires", "index-url")) or (table, key) == ("tool.uv.index", "url"):
                yield token.span(token.lastindex), ""
