"""Reads `[tool.porter]`. The nearest table wins whole, and the command line wins over it."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..core.errors import FileError, UsageError, unknown
from ..core.files.paths import is_inside
from ..core.files.patterns import Patterns, anchored
from ..core.options import Options
from ..core.profile import profile
from ..engine import plugins, registry
from ..languages.manifests import check_nesting

KEYS: dict[str, type] = {
    "target": str,
    "select": list,
    "ignore": list,
    "unsafe-fixes": bool,
    "runtime-module": str,
    "exclude": list,
    "force-exclude": bool,
    "per-file-ignores": dict,
    "report-unused-suppressions": bool,
    "plugins": list,
    "renames": dict,
    "run-only": list,
    "run-skip": list,
    "gpus": list,
    "toolkits": list,
}
_TARGET, _RUNTIME = Options().target, Options().runtime_module
_KINDS = {str: "a string", list: "a list of strings", bool: "true or false", dict: "a table"}


class Settings(NamedTuple):
    """What holds for the files below one folder."""

    options: Options
    excludes: tuple[Patterns, ...] = ()
    force_exclude: bool = False
    per_file_ignores: tuple[tuple[Patterns, tuple[str, ...]], ...] = ()
    run_only: tuple[str, ...] = ()
    run_skip: tuple[str, ...] = ()

    def excluded(self, path: str, is_folder: bool = False) -> bool:
        """Whether an `exclude` pattern names the path."""
        return any(patterns.verdict(path, is_folder) for patterns in self.excludes)

    def options_for(self, path: str) -> Options:
        """The options of one file."""
        extra = [name for patterns, names in self.per_file_ignores if patterns.verdict(path) for name in names]
        return self.options._replace(ignore=(*self.options.ignore, *extra)) if extra else self.options


class SettingsFinder:
    """Finds each folder's settings. `overrides` has the keys of the table, and holds the command line's values.

    Without `plugins`, no code is loaded but Porter's own. `mirror` is a folder and a stand-in for it, which gets the
    folder's settings and plugins whatever it holds itself.
    """

    def __init__(
        self, overrides: Mapping[str, Any] | None = None, *, plugins: bool = True, mirror: tuple[str, str] | None = None
    ) -> None:
        self._mirror = mirror or ("", "")
        self._overrides = dict(overrides or {})
        self._has_plugins = plugins
        places = {line: anchored(line, os.getcwd()) for line in self._overrides.get("exclude", ())}
        self._floating = [line for line, place in places.items() if not place]
        self._excludes = [Patterns(_moved(os.getcwd(), *self._mirror), self._floating)]
        self._excludes += [Patterns(_moved(place[0], *self._mirror), place[1:]) for place in places.values() if place]
        self._is_frozen = False
        self._found: dict[str, Settings] = {}
        self.loaded: dict[str, list[str]] = {}
        """Each file of settings whose plugins were loaded, with their names."""

    def also_exclude_below(self, folder: str) -> None:
        """Let the command line's patterns apply below a folder that is not under the current one."""
        self._excludes.append(Patterns(folder, self._floating))

    def at(self, folder: str) -> Settings:
        """The settings of an absolute folder."""
        if folder not in self._found:
            real = _moved(folder, *self._mirror[::-1])
            path = os.path.join(real, "pyproject.toml")
            table = None if self._is_frozen else read_table(path)
            parent = os.path.dirname(real if folder == self._mirror[1] else folder)
            is_inherited = table is None and parent != folder
            self._found[folder] = self.at(parent) if is_inherited else self._settings(table or {}, folder, path)
        return self._found[folder]

    def freeze(self) -> None:
        """Keep to the tables that have been read."""
        self._is_frozen = True

    def alone(self) -> Settings:
        """The settings that the overrides give with no table."""
        return self._settings({}, os.getcwd(), "")

    def _settings(self, table: dict[str, Any], folder: str, path: str) -> Settings:
        _check_table(table, path)
        _check_table(self._overrides, "the call")
        values = {**table, **self._overrides}
        # A rule that the command line selects runs, whatever the table ignores.
        ignored = [name for name in table.get("ignore", ()) if name not in self._overrides.get("select", ())]
        runtime_module = values.get("runtime-module", _RUNTIME)
        renames = dict(_flattened(values.get("renames", {}), path))
        if runtime_module != _RUNTIME:
            # Code that was ported before the runtime was vendored follows it.
            renames.setdefault(_RUNTIME, runtime_module)
        listed = (plugins.locate(name, os.path.dirname(path) or folder, path) for name in values.get("plugins", ()))
        options = Options(
            target=values.get("target", _TARGET),
            select=tuple(values.get("select", ())),
            ignore=(*ignored, *self._overrides.get("ignore", ())),
            unsafe_fixes=values.get("unsafe-fixes", False),
            runtime_module=runtime_module,
            plugins=tuple(dict.fromkeys((*plugins.installed(), *listed))) if self._has_plugins else (),
            renames=_checked_renames(renames, path),
            report_unused_suppressions=values.get("report-unused-suppressions", False),
            gpus=tuple(values.get("gpus", ())),
            toolkits=tuple(values.get("toolkits", ())),
        )
        # The table may name rules of the plugins that were not loaded.
        _check_names(table, options, path, rules=self._has_plugins)
        _check_names(self._overrides, options, "")
        if options.plugins:
            registry.known_rules(options)
            self.loaded |= {path: table["plugins"]} if table.get("plugins") else {}
        per_file = table.get("per-file-ignores", {})
        return Settings(
            options,
            (Patterns(folder, table.get("exclude", ())), *self._excludes),
            values.get("force-exclude", False),
            tuple((Patterns(folder, [pattern]), tuple(names)) for pattern, names in per_file.items()),
            tuple(values.get("run-only", ())),
            (*table.get("run-skip", ()), *self._overrides.get("run-skip", ())),
        )


def _moved(path: str, old: str, new: str) -> str:
    return new + path[len(old) :] if old and is_inside(path, old) else path


def read_table(path: str) -> dict[str, Any] | None:
    """The `[tool.porter]` of a pyproject.toml, if there is one."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as stream:
            data = stream.read()
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from error
    return parse_table(data, path) if b"porter" in data.replace(b"\0", b"") else None


def parse_table(data: bytes, path: str) -> dict[str, Any] | None:
    """The `[tool.porter]` in the bytes of a pyproject.toml."""
    if b"\0" in data:
        raise UsageError(f"{path}: is UTF-16; save it as UTF-8")
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    try:
        # TOML forbids a byte order mark and a lone CR, and editors write them all the same.
        text = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
        check_nesting(text)
        tool = tomllib.loads(text.replace("\f", "")).get("tool")
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: is not valid TOML: {error}") from error
    except FileError as error:
        raise UsageError(f"{path}: {error}") from error
    table = tool.get("porter") if isinstance(tool, dict) else None
    if table is not None and not isinstance(table, dict):
        raise UsageError(f"{path}: `tool.porter` must be a table")
    return table


def _check_table(table: Mapping[str, Any], path: str) -> None:
    for key, value in table.items():
        if key not in KEYS:
            raise unknown("setting", key, KEYS, path)
        _check_kind(key, value, KEYS[key], path)
    for pattern, names in table.get("per-file-ignores", {}).items():
        _check_kind(f'per-file-ignores."{pattern}"', names, list, path)
    if not all(part.isidentifier() for part in table.get("runtime-module", "_").split(".")):
        raise UsageError(f"{path}: `runtime-module` must be an absolute module name, such as `app._porter_runtime`")


def _check_kind(key: str, value: object, kind: type, path: str) -> None:
    if not isinstance(value, kind) or (isinstance(value, list) and not all(isinstance(item, str) for item in value)):
        raise UsageError(f"{path}: `{key}` must be {_KINDS[kind]}")


def _check_names(values: Mapping[str, Any], options: Options, where: str, rules: bool = True) -> None:
    if values.get("target", _TARGET) not in profile().targets:
        raise unknown("target", values["target"], profile().targets, where)
    for gpu in set(values.get("gpus", ())).difference(profile().gpus):
        raise unknown("GPU", gpu, profile().gpus, where)
    for toolkit in values.get("toolkits", ()):
        if not re.fullmatch(rf"(?:{'|'.join(profile().toolkits)})-\d+(?:\.\d+)*", toolkit):
            example = f"`{profile().toolkits[0]}-6.4`"
            raise UsageError(f"{where}{': ' * bool(where)}`{toolkit}` is not a toolkit and version, such as {example}")
    for names in (values.get("select"), values.get("ignore"), *values.get("per-file-ignores", {}).values()):
        if names and rules:
            registry.check_names(names, options, where)


def _flattened(table: Mapping[str, Any], path: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """TOML reads a dotted name without quotes as nested tables."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, path, f"{prefix}{key}.")
        else:
            _check_kind(f'renames."{prefix}{key}"', value, str, path)
            yield prefix + key, value


def _checked_renames(renames: Mapping[str, str], path: str) -> tuple[tuple[str, str], ...]:
    where = f"{path}: " if path else ""
    for old, new in renames.items():
        dotted = new.replace(":", ".", 1)
        for name in (old, dotted):
            if not all(part.isidentifier() for part in name.split(".")):
                raise UsageError(f"{where}`renames`: `{name}` is not a name such as `acme.cuda.sync` or `acmeCudaSync`")
        if again := next((key for key in renames if f"{dotted}.".startswith(f"{key}.")), None):
            raise UsageError(f"{where}`renames`: `{old}` becomes `{new}`, which `{again}` would rename again")
    return tuple(sorted(renames.items()))
