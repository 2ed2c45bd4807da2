"""Keeps generated headers in a setuptools project's sdist, which by itself ships only an extension's `sources`."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from porter.rule import Generated, Project


def with_manifest(project: Project, headers: Iterable[Generated]) -> Iterator[Generated]:
    """The headers, then `MANIFEST.in` if it has to name some of them."""
    headers = list(headers)
    yield from headers
    setup = project.read("setup.py") or b""
    settings = setup + (project.read("pyproject.toml") or b"")
    # setuptools-scm ships whatever git tracks.
    if not re.search(rb"Extension|ext_modules|package_data", setup) or re.search(rb"setuptools[-_]scm", settings):
        return
    manifest = old = project.read("MANIFEST.in") or b""
    commands = [line.split() for line in manifest.decode(errors="replace").splitlines()]
    paths = [os.path.relpath(header.path, project.root).replace(os.sep, "/") for header in headers]
    # A space or a control character would end the pattern, or start a command of its own.
    paths = ["".join(each if each.isprintable() and each not in " #" else "?" for each in path) for path in paths]
    gone = [path for path, header in zip(paths, headers, strict=True) if not header.content]
    for path in gone:
        manifest = re.sub(rb"(?m)^include %b\r?\n" % re.escape(os.fsencode(path)), b"", manifest)
    missing = [path for path in paths if path not in gone and not any(_speaks_of(each, path) for each in commands)]
    if missing or manifest != old:
        newline = b"\r\n" if b"\r\n" in manifest else b"\n"
        manifest += newline if manifest and not manifest.endswith(b"\n") else b""
        manifest += b"".join(b"include " + os.fsencode(path) + newline for path in missing)
        message = f"the sdist would lack `{missing[0]}`" if missing else f"`{gone[0]}` is no longer needed"
        yield Generated(os.path.join(project.root, "MANIFEST.in"), manifest, message)
    elif any(["include", path] in commands for path in paths):
        # Unchanged, but a hook must see that it is committed.
        yield Generated(os.path.join(project.root, "MANIFEST.in"), manifest, "")


def _speaks_of(command: list[str], path: str) -> bool:
    """Whether a line of the manifest takes `path` in, or leaves its whole folder out."""
    folder, _, name = path.rpartition("/")
    match command:
        case ["include", *patterns]:
            return any(_glob(path, pattern) for pattern in patterns)
        case ["global-include", *patterns]:
            return any(fnmatchcase(name, pattern) for pattern in patterns)
        case ["recursive-include", top, *patterns]:
            return _is_under(folder, top) and any(fnmatchcase(name, pattern) for pattern in patterns)
        case ["graft" | "prune", top]:
            return _is_under(folder, top)
    return False


def _glob(path: str, pattern: str) -> bool:
    return fnmatchcase(path, pattern) and ("**" in pattern or path.count("/") == pattern.count("/"))


def _is_under(folder: str, top: str) -> bool:
    top = os.path.normpath(top).replace(os.sep, "/")
    return top == "." or fnmatchcase(f"{folder}/", f"{top}/*")
