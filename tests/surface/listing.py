"""Prints the public surface, a fact a line. `python -m tests.surface.listing --pin` adds what is new to surface.txt."""

import argparse
import dataclasses
import inspect
import json
import os
import pkgutil
import re
import sys
import tempfile
from contextlib import suppress
from operator import attrgetter
from pathlib import Path

import porter
import porter.rule
import porter.testing
from porter.cli.arguments import parser
from porter.core.options import Options
from porter.core.profile import profile
from porter.engine import registry
from porter.run import settings
from tests.support import command

PINNED = Path(__file__).with_name("surface.txt")
INTERNAL = {"backends", "doctor", "errors", "gates", "kernels", "paddle", "tables"}
ENGINE_SIDE = {
    "calls",
    "close",
    "implied_edits",
    "kept",
    "follow",
    "forget",
    "keep",
    "target_of",
    "apart",
    "verify",
    "in_comment",
    "scopes",
    "syntax",
    "answer",
}


def described(name, value):
    """A name, and for a function each parameter: with its position, or `*` if it has only a keyword."""
    yield name
    if inspect.isfunction(value) and value.__module__.startswith("porter"):
        for index, (key, parameter) in enumerate(inspect.signature(value).parameters.items()):
            if key != "self":
                yield f"{name} {'*' if parameter.kind is parameter.KEYWORD_ONLY else index} {key}"


def command_line():
    [commands] = (action for action in parser()._actions if isinstance(action, argparse._SubParsersAction))
    for name, sub in commands.choices.items():
        yield f"command {name}"
        for action in sub._actions:
            for flag in action.option_strings:
                yield from (f"command {name} {flag} {choice}".strip() for choice in ["", *(action.choices or ())])
    yield from (f"target {name}" for name in profile().targets)
    yield from (f"setting {key}" for key in settings.KEYS)
    yield from (f"rule {name}" for name in profile().retired)
    for rule in registry.nameable_rules(Options()).values():
        yield from (f"rule {rule.name}", f"family {rule.family}")


def json_fields():
    with tempfile.TemporaryDirectory() as folder:
        command.write(Path(folder), {"a.py": command.CUDA, "b.py": "x.cuda("})
        report = json.loads(command.porter("check", "--no-cache", "--format", "json", cwd=folder).stdout)
    finding = report["findings"][0]
    yield f"json version = {report['version']}"
    parts = {"": report, "findings.": finding, "findings.edits.": finding["edits"][0], "errors.": report["errors"][0]}
    yield from (f"json {prefix}{key}" for prefix, part in parts.items() for key in part)


def python_api():
    testing = [name for name, value in vars(porter.testing).items() if is_own(name, value, "porter.testing")]
    for module, names in ((porter, porter.__all__), (porter.rule, porter.rule.__all__), (porter.testing, testing)):
        for name in names:
            value = getattr(module, name)
            yield from described(f"api {module.__name__}.{name}", value)
            if dataclasses.is_dataclass(value):
                yield from (f"api {module.__name__}.{name}.{field.name}" for field in dataclasses.fields(value))
            elif name in ("SourceFile", "PythonFile", "CppFile", "Project", "Safety"):
                for member in {member for member in members(value) if member[0] != "_"} - ENGINE_SIDE:
                    yield from described(f"api {module.__name__}.{name}.{member}", getattr(value, member))


def members(kind):
    """Those that a class inherits too."""
    return {name for base in kind.__mro__ if base.__module__.startswith("porter") for name in vars(base)}


def is_own(name, value, package):
    return name[0] != "_" and (name.isupper() or getattr(value, "__module__", "").startswith(package))


def spelt_by_rules():
    sources = "".join(path.read_text() for path in (command.ROOT / "rules").rglob("*.py"))
    runtime = r"(?:runtime(?:_module)?\}|\bprt|\bporter_runtime)"
    return set(re.findall(runtime + r"\.(\w+(?:\.[A-Za-z]\w*)?)(?![\w{])", sources))


def runtime():
    os.environ["PORTER_BACKEND"] = "cpu"
    import porter_runtime as prt

    # Some modules make their names on demand, so those that are or were emitted are asked for one by one.
    for name in {*spelt_by_rules(), *re.findall(r"(?m)^runtime (\S+)$", PINNED.read_text())}:
        with suppress(AttributeError):
            attrgetter(name)(prt)
            yield f"runtime {name}"
    for name in prt._HOMES:
        yield from described(f"runtime {name}", getattr(prt, name))
    for name in {found.name for found in pkgutil.iter_modules(prt.__path__) if found.name[0] != "_"} - INTERNAL:
        module = getattr(prt, name)
        yield f"runtime {name}"
        home = f"porter_runtime.{name}"
        own = [member for member, value in vars(module).items() if is_own(member, value, home)]
        for member in getattr(module, "__all__", set(own) - {"T", "F", "TYPE_CHECKING"}):
            yield from described(f"runtime {name}.{member}", getattr(module, member))


if __name__ == "__main__":
    facts = {*command_line(), *json_fields(), *python_api(), *runtime()}
    if sys.argv[1:] == ["--pin"]:
        PINNED.write_text("\n".join(sorted(facts | set(PINNED.read_text().splitlines()))) + "\n")
    else:
        print(*sorted(facts), sep="\n")
