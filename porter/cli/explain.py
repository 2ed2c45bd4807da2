"""`porter rules`, `porter rule` and `porter doctor`."""

import os
import sys
from argparse import Namespace
from importlib import import_module

from .. import registry
from ..errors import UsageError, unknown
from ..options import Options
from ..pages import page, targets_of
from ..settings import SettingsFinder
from . import CLEAN
from .arguments import overrides
from .output import output_for


def _options(arguments: Namespace) -> Options:
    return SettingsFinder(overrides(arguments)).at(os.getcwd()).options


def rules(arguments: Namespace) -> int:
    """List the rules."""
    rows = [
        (rule.name, rule.safety.value, targets_of(rule), rule.summary)
        for rule in registry.known_rules(_options(arguments)).values()
        if arguments.target in (None, *rule.targets)
    ]
    output_for(sys.stdout).table(("Rule", "Fix", "Targets", "Summary"), rows)
    return CLEAN


def rule(arguments: Namespace) -> int:
    """Print one rule's page."""
    known = registry.known_rules(_options(arguments))
    if arguments.name not in known:
        raise unknown("rule", arguments.name, known)
    output_for(sys.stdout).page(page(known[arguments.name]))
    return CLEAN


def doctor(arguments: Namespace) -> int:
    """Let the runtime that is installed beside Porter describe itself."""
    try:
        module = import_module("porter_runtime.doctor")
    except ModuleNotFoundError as error:
        raise UsageError(
            "porter-runtime is not installed beside Porter; run `python -m porter_runtime` where your code runs"
        ) from error
    return int(module.main())
