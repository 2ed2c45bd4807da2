"""Turns the settings into the variables that reach every Python process of a program."""

import json
import os
import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from ..core import __version__, store
from ..core.bundled import runtime_module
from ..core.files.paths import ROOT_MARKERS, nearest
from ..core.options import Options
from ..core.profile import BUILT_IN, profile
from ..run.settings import Settings, SettingsFinder
from .hook import VARIABLE


def environment(folder: str, overrides: Mapping[str, Any], *, plugins: bool = True) -> dict[str, str]:
    """Empty where the program needs no port."""
    return variables(folder, SettingsFinder(overrides, plugins=plugins).at(folder))


def variables(folder: str, settings: Settings, *, watched: bool = False, keeps_trees: bool = False) -> dict[str, str]:
    """A program that is `watched` gets the hook even if that ports nothing. `keeps_trees` is for `Hook.rewrite`."""
    launcher = import_module(profile().launcher)
    is_needed = launcher.is_needed(settings.options.target, runtime_module("backends"))
    if not (is_needed or watched):
        return {}
    options = settings.options._replace(
        ignore=(*settings.options.ignore, *launcher.REPLACED_RULES),
        unsafe_fixes=True,
        runtime_module=Options().runtime_module,
        renames=tuple(pair for pair in settings.options.renames if pair[0] != Options().runtime_module),
        report_unused_suppressions=False,
        at_import=True,
    )
    stamps = [store.source_stamp(package) for package in ("porter", BUILT_IN, *map(_module_of, options.plugins))]
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    plan = {
        "is_needed": is_needed,
        "keeps_trees": keeps_trees,
        "options": options._asdict(),
        "stamp": store.digest(ascii((__version__, options, stamps)).encode()),
        "root": nearest(folder, *ROOT_MARKERS) or folder,
        "only": settings.run_only,
        "skip": settings.run_skip,
        "never": launcher.NEVER,
        "words": launcher.WORDS,
        "names": (launcher.HELPERS, profile().framework.runtime_alias),
        "framework": profile().framework.name,
        "porter": package,
        "rules": os.path.dirname(import_module(BUILT_IN).__file__ or ""),
        "runtime": runtime_module().__path__[0],
        "path": [entry for entry in sys.path if entry],
    }
    start = os.path.join(package, "launch", "start")
    path = os.pathsep.join(filter(None, [start, os.environ.get("PYTHONPATH")]))
    return {VARIABLE: json.dumps(plan), "PYTHONPATH": path}


def _module_of(plugin: str) -> str:
    """The loaded module of a plugin that is given by its path or its name."""
    modules = (name for name, module in [*sys.modules.items()] if getattr(module, "__file__", None) == plugin)
    return next(modules, plugin.partition(":")[0].partition(".")[0])
