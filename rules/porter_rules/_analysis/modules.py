"""Follows names from one of the project's modules into the others."""

from __future__ import annotations

import ast
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import wraps
from typing import Any, NamedTuple, TypeVar, cast

from porter.rule import COPY_MARK, Binding, PythonFile

from .._facts.libraries import BUILT_ON_TORCH, OWN_DEVICES, Library, kind_of

F = TypeVar("F", bound=Callable[..., Any])

_MOST_READERS = 12
"""How many other modules are searched for the uses of one name."""
_MOST_HOPS = 6


class Definition(NamedTuple):
    """A binding, and the module that it is in."""

    file: PythonFile
    binding: Binding


def remembered(method: F) -> F:
    """Keep the results of a function whose first argument is a `Modules`: many searches cross the same ground."""

    @wraps(method)
    def recall(modules: Modules, *arguments: Hashable) -> Any:
        key = (method, *arguments)
        if key not in modules.answers:
            answer = method(modules, *arguments)
            modules.answers[key] = list(answer) if isinstance(answer, Iterator) else answer
        return modules.answers[key]

    return cast("F", recall)


def imported_by(data: bytes) -> frozenset[str]:
    """The top-level packages that a module's source imports."""
    data = b"\n".join([line for line in data.splitlines() if b"import" in line])
    lines = re.findall(
        rb"(?:^(?:\xef\xbb\xbf)?|[\r\n;:])[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", data
    )
    names = (name for source, listed in lines for name in (source or listed).split(b","))
    return frozenset(re.split(rb"[.\s]", name.strip())[0].decode() for name in names)


def imports_of(file: PythonFile) -> frozenset[str]:
    """`imported_by`, for `file.memo`."""
    starts = file.lines.starts
    return imported_by(b"".join(file.data[starts[line - 1] : starts[line]] for line in file.lines.holding(b"import")))


def is_own_package(file: PythonFile, dotted: str) -> bool:
    """Whether the project holds the package of an absolute import, or a script has a module of that name beside it."""
    folder, exists, parts = os.path.dirname(file.path), file.project.exists, dotted.split(".")
    folders = ["", "src", *([] if exists(os.path.join(folder, "__init__.py")) else [folder])]
    # A namespace package has no file of its own, and is known by its members.
    bases = (os.path.join(each, *parts[:count]) for each in folders for count in (1, 2))
    paths = (base + end for base in bases for end in (".py", f"{os.sep}__init__.py"))
    return any(exists(path) and path != file.path for path in paths) or os.path.basename(file.project.root) == parts[0]


def vendored_copy(file: PythonFile) -> str | None:
    """The folder of the project's own copy of the runtime, from its root."""
    folders = (os.path.join(base, *file.options.runtime_module.split(".")) for base in ("", "src", "lib", "python"))
    return next(
        (each for each in folders if COPY_MARK.encode() in (file.project.read(f"{each}/__init__.py") or b"")),
        None,
    )


class Modules:
    """The project as one file sees it. That file is `home` as it is now, and the others are as they are stored."""

    def __init__(self, home: PythonFile) -> None:
        self.home = home
        self.answers: dict[Hashable, Any] = {}
        self._project = home.project

    @remembered
    def definitions(self, file: PythonFile, node: ast.AST) -> list[Definition]:
        """Where the project gives a value to a name or to a module's attribute, past any imports."""
        if isinstance(node, ast.Name):
            bindings = file.bindings(node)
            return self._past_imports(file, bindings, 0) if bindings else self._starred(file, node.id, 0)
        dotted = file.resolve(node, aliases=False)
        return self._named(file, dotted, 0) if dotted else []

    def imported_as(self, file: PythonFile, node: ast.AST) -> str | None:
        """The library's name that `node` means, where it comes through the project's own modules."""
        names = {each.imported for each in file.bindings(node)} if isinstance(node, ast.Name) else set()
        dotted = names.pop() if len(names) == 1 else file.resolve(node, aliases=False)
        for _ in range(_MOST_HOPS):
            path, rest = (self._locate(file, dotted) if dotted else None) or ("", [])
            other = self._open(path) if len(rest) == 1 else None
            names = {binding.imported for binding in other.names_in(other.tree).get(rest[0], ())} if other else set()
            if other is None or len(names) != 1:
                break
            file, dotted = other, names.pop()
        return dotted

    def module_of(self, file: PythonFile, dotted: str) -> PythonFile | None:
        """The project's module that an import of `dotted` loads."""
        found = self._locate(file, dotted)
        return self._open(found[0]) if found else None

    def is_own(self, file: PythonFile, dotted: str) -> bool:
        """Whether an imported name comes from the project."""
        return dotted.startswith(".") or self._locate(file, dotted) is not None

    @remembered
    def importers(self, file: PythonFile, name: str) -> Iterable[tuple[PythonFile, ast.expr]]:
        """The expressions in other modules that mean the global `name` of `file`."""
        for other in self.may_import(file, name):
            aliases = [n.asname for n in other.nodes_with(name) if isinstance(n, ast.alias) and n.name == name]
            for spelling in dict.fromkeys([name, *filter(None, aliases)]):
                for node in other.nodes_with(spelling):
                    if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
                        continue
                    if spelling == (node.id if isinstance(node, ast.Name) else node.attr) and any(
                        found.file is file and found.binding.scope is file.tree
                        for found in self.definitions(other, node)
                    ):
                        yield other, node

    def may_import(self, file: PythonFile, name: str) -> Iterator[PythonFile]:
        """The other modules that import something of this name, or all of `file`."""
        stem = re.escape(file.module_name)
        return self._holding(
            name, rf"import(?:\s*\([^)]*|[^\n]*)\b{name}\b|{stem}(?:\.{name}\b| +as | +import +\*)", file
        )

    def readers(self, file: PythonFile, attribute: str, *, foreign_only: bool) -> Iterator[PythonFile]:
        """The other modules that read an attribute of this name."""
        return self._holding(attribute, rf"\.{attribute}\b", file, foreign_only)

    def foreign_users(self) -> Iterator[PythonFile]:
        """The modules that speak of devices and import a library with devices of its own."""
        yield self.home
        yield from self._holding("device", "device", self.home, foreign_only=True)

    def definers(self, method: str) -> list[PythonFile]:
        """The modules that define a method of this name."""
        others = self._holding(f"def {method}", rf"def {method}\(\s*self\b", self.home)
        return [self.home, *others]

    def uses_torch(self) -> bool:
        """Whether any module of the project imports torch, a library that is built on it, or the runtime."""
        runtime = self.home.options.runtime_module
        # Source that is ported on its own is in no project's files.
        return bool(self.home.memo(imports_of) & {*BUILT_ON_TORCH, runtime}) or self._project.memo(
            ("devices.uses_torch", runtime),
            lambda: (
                any(self._imports(path) & BUILT_ON_TORCH for path in self._sources()) or bool(self._sources(runtime))
            ),
        )

    def _sources(self, word: str = "") -> list[str]:
        """The project's Python files in which `word` stands, less a copy of the runtime."""
        runtime = os.path.join(os.sep, *self.home.options.runtime_module.split("."), "")
        paths = self._project.holding("python", word.encode()) if word else self._project.files("python")
        return [path for path in paths if runtime not in path[len(self._project.root) :]]

    def _holding(self, word: str, pattern: str, file: PythonFile, foreign_only: bool = False) -> Iterator[PythonFile]:
        read = self._project.read

        def search() -> list[str]:
            found = [path for path in self._sources(word) if re.search(pattern.encode(), read(path) or b"")]
            foreign = [path for path in found if self._imports(path) & OWN_DEVICES]
            return foreign if foreign_only else list(dict.fromkeys([*foreign, *found]))

        paths = self._project.memo(("devices.holding", pattern, foreign_only), search)
        others = [path for path in paths if path != file.path]
        return filter(None, map(self._open, others[:_MOST_READERS]))

    def _imports(self, path: str) -> frozenset[str]:
        return self._project.memo(("devices.imports", path), lambda: imported_by(self._project.read(path) or b""))

    def _open(self, path: str) -> PythonFile | None:
        return self.home if path == self.home.path else self.home.open(path)

    def _past_imports(self, file: PythonFile, bindings: list[Binding], hops: int) -> list[Definition]:
        found = []
        for binding in bindings:
            found += self._named(file, binding.imported, hops + 1) if binding.imported else [Definition(file, binding)]
        return found

    def _named(self, file: PythonFile, dotted: str, hops: int) -> list[Definition]:
        path, rest = (self._locate(file, dotted) if hops < _MOST_HOPS else None) or ("", [])
        other = self._open(path) if len(rest) == 1 else None
        if other is None:
            return []
        bindings = other.names_in(other.tree).get(rest[0])
        return self._past_imports(other, bindings, hops) if bindings else self._starred(other, rest[0], hops)

    def _starred(self, file: PythonFile, name: str, hops: int) -> list[Definition]:
        stars = file.names_in(file.tree).get("*", [])
        return [found for star in stars for found in self._named(file, f"{star.imported}"[:-1] + name, hops + 1)]

    @remembered
    def _locate(self, file: PythonFile, dotted: str) -> tuple[str, list[str]] | None:
        """The file of the longest leading part of `dotted` that is one of the project's modules, and the rest."""
        parts = dotted.lstrip(".").split(".")
        level = len(dotted) - len(dotted.lstrip("."))
        if f"{dotted}.".startswith(f"{self.home.options.runtime_module}."):
            return None
        if level:
            folders = [os.path.normpath(os.path.join(file.path, *[os.pardir] * level))]
        elif parts[0] == "torch" or kind_of(dotted) not in (Library.TORCH, Library.UNKNOWN):
            return None
        else:
            folders = self._search_path(file, parts[0])
        for folder in folders:
            for count in range(len(parts), -1 if level else 0, -1):
                base = os.path.join(folder, *parts[:count])
                for path in (os.path.join(base, "__init__.py"), f"{base}.py"):
                    if self._project.exists(path):
                        return path, parts[count:]
        return None

    def _search_path(self, file: PythonFile, package: str) -> list[str]:
        """The folders from which a project's scripts and packages usually import each other."""
        root, folder = self._project.root, os.path.dirname(file.path)
        folders = [folder]
        while len(folder) > len(root):
            folders.append(folder := os.path.dirname(folder))
        if os.path.basename(root) == package:
            folders.append(os.path.dirname(root))
        if kind_of(package) is Library.TORCH:
            # A package's own `timm.py` does not hide the library.
            folders = [path for path in folders if not self._project.exists(os.path.join(path, "__init__.py"))]
        return [*folders, *(os.path.join(root, name) for name in ("src", "python", "lib"))]
