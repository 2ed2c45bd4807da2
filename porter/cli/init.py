"""`porter init`. Both files are edited as text, so every byte that was there stays."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Mapping
from contextlib import suppress
from textwrap import indent

from ..errors import FileError, UsageError
from ..files.write import replace_file
from ..languages import path_pattern
from ..run import shown
from ..settings import SettingsFinder, parse_table
from . import CLEAN
from .arguments import overrides
from .output import output_for

_HOOK = """\
- repo: local
  hooks:
    - id: {hook}
      name: {hook}
      entry: porter {command} --force-exclude
      language: system
      types: [text]
      files: '{files}'
      require_serial: true
"""
_TABLE_HEAD = r"""(?m)^\ufeff?[ \t]*\[[ \t]*tool[ \t]*\.[ \t]*["']?porter["']?[ \t]*\][^\n]*\n"""


def init(arguments: Namespace) -> int:
    """Add what is missing, and change nothing that is there."""
    folder = os.path.abspath(arguments.folder)
    if not os.path.isdir(folder):
        raise UsageError(f"{arguments.folder} is not a folder")
    values = overrides(arguments)
    SettingsFinder(values, plugins=False).alone()
    settings, hooks = (_File(os.path.join(folder, name)) for name in ("pyproject.toml", ".pre-commit-config.yaml"))
    wanted = [(settings, _with_settings(settings, values), "the settings")]
    if arguments.hook != "none":
        wanted.append((hooks, _with_hook(hooks, arguments.hook), "the hook"))

    status = output_for(sys.stderr)
    for file, text, what in wanted:
        if text is not None:
            file.write(text)
        status.line(f"{file.name} has {what} already." if text is None else f"Wrote {what} to {file.name}.")
    if settings.raw is None and os.path.exists(os.path.join(folder, "setup.py")):
        status.line("With a pyproject.toml, pip builds in isolation: if setup.py imports torch,", "yellow")
        status.line("install with `pip install --no-build-isolation .`", "yellow")
    status.line("Next: `porter report -o report.html` sizes up the port, `porter apply` makes it.", "bold")
    if arguments.hook != "none":
        status.line("`pre-commit install` turns the hook on.")
    return CLEAN


class _File:
    """A text file that may not exist yet."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.name = shown(path, os.getcwd())
        self.raw: bytes | None = None
        if os.path.exists(path):
            with open(path, "rb") as stream:
                self.raw = stream.read()
        self.text = (self.raw or b"").decode(errors="surrogateescape")
        if "\0" in self.text:
            raise UsageError(f"{self.name}: is UTF-16; save it as UTF-8")
        self._ending = "\r\n" if "\r\n" in self.text else "\n"

    def inserted(self, at: int, lines: str) -> str:
        """The text with whole lines added at an offset."""
        opening = "\n" if self.text[:at].lstrip("\ufeff") and self.text[at - 1] not in "\r\n" else ""
        return self.text[:at] + (opening + lines).replace("\n", self._ending) + self.text[at:]

    def write(self, text: str) -> None:
        try:
            replace_file(self.path, self.raw, text.encode(errors="surrogateescape"))
        except FileError as error:
            raise UsageError(f"{self.name}: {error}") from error


def _with_settings(file: _File, values: Mapping[str, str]) -> str | None:
    table = parse_table(file.raw or b"", file.name)
    for key, value in values.items():
        if table and table.get(key, value) != value:
            raise UsageError(f'{file.name} has `{key} = "{table[key]}"` already; change it there')
    missing = {"target": "portable", **values} if table is None else {k: v for k, v in values.items() if k not in table}
    if not missing:
        return None
    lines = "".join(f'{key} = "{value}"\n' for key, value in missing.items())
    if head := re.search(_TABLE_HEAD, file.text + "\n"):
        text = file.inserted(min(head.end(), len(file.text)), lines)
    else:
        text = file.inserted(len(file.text), "\n" * bool(file.text.strip()) + f"[tool.porter]\n{lines}")
    # An inline table, for one, cannot be added to.
    with suppress(UsageError):
        if parse_table(text.encode(errors="surrogateescape"), file.name) == {**(table or {}), **missing}:
            return text
    raise UsageError(f"{file.name}: add this to `[tool.porter]` by hand: {' '.join(lines.splitlines())}")


def _with_hook(file: _File, hook: str) -> str | None:
    if re.search(r"""(?m)^[^#\n]*\bid["']?:\s*["']?porter(-check)?["']?\s*([,}#]|$)""", file.text):
        return None
    entry = _HOOK.format(hook=hook, command="apply" if hook == "porter" else "check", files=path_pattern())
    head = re.search(r"(?m)^\ufeff?repos:([ \t]*\[[ \t]*\])?[ \t]*(?:#[^\r\n]*)?(?:\r?\n|\Z)", file.text)
    if head is None:
        if re.search(r"""(?m)^[^#\n]*\brepos["']?\s*:|^\s*[-{]\s""", file.text):
            raise UsageError(f"{file.name}: `repos` is not a plain list; add the hook by hand, or pass `--hook none`")
        return file.inserted(len(file.text), "repos:\n" + indent(entry, "  "))
    if head[1]:
        text = file.inserted(head.end(), indent(entry, "  "))
        return text[: head.start(1)] + text[head.end(1) :]
    # The list ends at the next key of the top level, less the comments that lead up to that.
    items = re.compile(r"(?:(?:[ \t]*(?:#[^\n]*)?\r?\n)*(?:[ \t]+[^\s#]|-\s)[^\n]*\n?)*").match(file.text, head.end())
    first = re.search(r"(?m)^( *)-", items[0] if items else "")
    return file.inserted(items.end() if items else head.end(), indent(entry, first[1] if first else "  "))
