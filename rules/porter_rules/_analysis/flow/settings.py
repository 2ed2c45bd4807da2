"""What the whole project shows of device names that come from settings."""

import ast
import re
from collections.abc import Collection

from porter.rule import PythonFile, SourceFile

from ..._facts.libraries import COMMAND_LINES, SETTINGS_READERS
from ..syntax import identifier

_PATH_TO_DEVICE = (
    rb"""(?:\.\w+|\[["']\w+["']\])*(?:\.|\[["']|\.get\(["'])(?:\w+_)?(?i:device)(?:_type|_name|s)?\b(?!\()"""
)
_DEVICE = (b"evice", b"EVICE")
_CONFIG = {"cfg", "conf", "config"}
_COMMAND = rb"(?:typer\.run|Fire|\.command\([^()]*\))\(([^()]+)\)"
_IS_SET = rb"""(?i)device(?:s|_type|_name)?["']?\s*[:=]\s*[\["']*(?:%b)"""


def is_reader(file: PythonFile, call: ast.AST) -> bool:
    """Whether `call` gives a configuration from a file or from the command line."""
    if not isinstance(call, ast.Call):
        return False
    if identifier(call) == "load" and b"ruamel" in file.data:
        return "yaml" in file.text(call.func).lower()
    is_known = re.fullmatch(f"{SETTINGS_READERS}|{COMMAND_LINES}", file.resolve(call.func) or "")
    return bool(is_known) or identifier(call) == "parse_args_into_dataclasses"


def commands_of_project(file: SourceFile) -> frozenset[str]:
    """The names that any module hands to typer or fire."""
    calls = file.project.search("python", _COMMAND, b"typer", b"Fire(")
    return frozenset(name.decode() for call in calls for name in re.findall(rb"\w+", call[1]))


def reads_device_of(file: PythonFile, name: str) -> bool:
    """Whether the file takes a device out of the variable `name`, at any depth."""
    return re.search(rb"\b" + re.escape(name.encode()) + _PATH_TO_DEVICE, file.data) is not None


def says_cuda(file: SourceFile) -> bool:
    """Whether one of the project's configuration files sets a device to `cuda`."""
    return bool(file.project.search("settings", _IS_SET % b"cuda", b"cuda"))


def takes_device_from_settings(file: SourceFile, called: Collection[str]) -> bool:
    """Whether the project's configuration files have a device, or it reads one from settings that are `called` so."""
    search = file.project.search
    if search("settings", _IS_SET % b"cuda|cpu|mps|auto", *_DEVICE):
        return True
    has_option = search("python", rb"""add_argument\([^)]*-device["']""", b"-device")
    holders = {word for word in called if not (has_option and word.startswith(("arg", "opt")))}
    holders |= _CONFIG if holders & _CONFIG else set()
    path = _PATH_TO_DEVICE.replace(rb"(?:\w+_)?", b"")
    # A pattern that starts with its words is searched for ten times as fast as one that first looks behind.
    pattern = rb"(?:%b)%b" % ("|".join(f"{word}(?<![A-Za-z]{word})" for word in sorted(holders)).encode(), path)
    return bool(holders and search("python", pattern, *_DEVICE))
