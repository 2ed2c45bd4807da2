"""What the engine learns from the built-in rules: their targets, and the framework that ported code uses."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import NamedTuple

BUILT_IN = "porter_rules"


class Framework(NamedTuple):
    """The package beside whose import the runtime's goes."""

    name: str
    runtime_alias: str
    early_helpers: frozenset[str]
    """The runtime's helpers that do not import the framework, and so may run before its set-up."""


class Profile(NamedTuple):
    """`PROFILE` of the built-in rules' package."""

    framework: Framework
    targets: Mapping[str, str]
    """Each target's name, with what it is for."""
    reports_from: Mapping[str, str]
    """A target that reports, without the fix, each Python site that another target's rules find and its own leave."""
    subject: str = ""
    """What is ported away from, for messages."""
    words: str = "(?!)"
    """A pattern for how a file speaks of that, in lower case."""
    launcher: str = ""
    """The module that tells `porter run` which modules to port, and what to do to them besides the rules' fixes."""
    reads_installed: frozenset[str] = frozenset()
    """The rules that run only with `--dependencies`."""
    optional_parts: Mapping[str, tuple[str, ...]] = {}
    """The runtime's modules that are vendored only for a project whose code has one of these words."""
    retired: frozenset[str] = frozenset()
    """The names of rules that are gone. Flags, settings and suppressions may still hold them, to no effect."""
    gpus: tuple[str, ...] = ()
    """What the `gpus` setting may name."""
    toolkits: tuple[str, ...] = ()
    """The vendors that the `toolkits` setting may name."""
    runtime_rule: str = ""
    """The rule that speaks of a runtime which ported code would not find."""
    compilers: str = ""
    """The module whose `commands` gives the command lines of `--compile`."""
    gpu_words: bytes = b""
    """A pattern for the words by which the GPU code of a C++ or build file is counted against its limit."""


@cache
def profile() -> Profile:
    """The one profile."""
    found: Profile = import_module(BUILT_IN).PROFILE
    return found
