"""`porter vendor`."""

import os
import sys
from argparse import Namespace
from importlib import metadata
from pathlib import Path

from ..core import __version__
from ..core.bundled import COPY_MARK, runtime_module
from ..core.errors import FileError, UsageError, unknown
from ..core.files.paths import ROOT_MARKERS, nearest, shown
from ..core.files.write import replace_file
from ..core.filetypes import language_of
from ..core.profile import profile
from ..core.project import Project
from ..output.wording import plural
from ..run.settings import SettingsFinder
from . import CLEAN
from .streams import output_for

_NAME = "_porter_runtime"
# The runtime is where CUDA's names belong, so Porter must leave the copy alone.
_HEADER = (f"{COPY_MARK} {__version__} (MIT). `porter vendor` replaces this file.", "porter: ignore-file")
_COMMENTS = {"python": "#", "cpp": "//"}


def vendor(arguments: Namespace) -> int:
    """Copy the runtime, or bring an earlier copy up to date."""
    folder = _destination(Path(os.path.abspath(arguments.folder)))
    module = _module_name(folder)
    options = SettingsFinder(plugins=False).at(str(folder)).options
    target = arguments.target or options.target
    if target not in profile().targets:
        raise unknown("target", target, profile().targets)
    # A folder of the runtime that is named for a target is that target's alone.
    unwanted = {name for name in profile().targets if name != target and not _is_copied(folder / name / "__init__.py")}
    files = _runtime_files(unwanted | _unused_parts(folder))
    # The package's own file goes first: it marks the folder as a copy, which a rerun may then finish.
    for name in sorted(files, key=lambda name: name != Path("__init__.py")):
        path = folder / name
        try:
            replace_file(str(path), path.read_bytes() if path.exists() else None, files[name])
        except FileError as error:
            raise UsageError(f"{path}: {error}") from error
    for path in list(folder.rglob("*")):
        if path.relative_to(folder) not in files and language_of(path.name) and _is_copied(path):
            path.unlink()

    status = output_for(sys.stderr)
    status.line(f"Copied the runtime to {shown(str(folder), os.getcwd())} ({plural(len(files), 'file')}).", "bold")
    if options.runtime_module != module:
        status.line("Ported code imports it once pyproject.toml has this, and `porter apply` has run:")
        print(f'[tool.porter]\nruntime-module = "{module}"')
    return CLEAN


def _marked_root(folder: Path) -> str | None:
    return nearest(str(folder.parent), *ROOT_MARKERS)


def _unused_parts(folder: Path) -> set[str]:
    project = Project(_marked_root(folder) or str(folder.parent))
    return {
        name
        for name, words in profile().optional_parts.items()
        if not _is_copied(folder / name / "__init__.py")
        and not any(project.holding("python", word.encode()) for word in words)
    }


def _destination(folder: Path) -> Path:
    """The folder itself if it is free for the copy, and else a new one inside it."""
    for choice in (folder, folder / _NAME):
        if choice.exists() and not choice.is_dir():
            raise UsageError(f"{choice} is not a folder")
        if not choice.exists() or not any(choice.iterdir()) or _is_copied(choice / "__init__.py"):
            return choice
    raise UsageError(f"{folder / _NAME} holds files that are not a copy of the runtime; name another folder")


def _is_copied(path: Path) -> bool:
    return path.is_file() and COPY_MARK.encode() in path.read_bytes()[:2000]


def _module_name(folder: Path) -> str:
    marked = _marked_root(folder)
    packages = [parent for parent in folder.parents if (parent / "__init__.py").exists()]
    is_here = Path.cwd() in folder.parents
    root = Path(marked) if marked else Path.cwd() if is_here else (packages or [folder])[-1].parent
    while root in packages:
        root = root.parent
    parts = folder.relative_to(root).parts
    if len(parts) > 1 and parts[0] in ("src", "lib", "python") and root / parts[0] not in packages:
        parts = parts[1:]
    # What stands above a folder such as `my-project` cannot be part of an import.
    first = max((index + 1 for index, part in enumerate(parts) if not part.isidentifier()), default=0)
    if first == len(parts):
        raise UsageError(f"Python cannot import a folder named `{folder.name}`; choose a name such as {_NAME}")
    return ".".join(parts[first:])


def _runtime_files(unwanted: set[str]) -> dict[Path, bytes]:
    source = Path(runtime_module().__path__[0])
    files = {Path("LICENSE"): _licence(source)}
    for path in source.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts and path.relative_to(source).parts[0] not in unwanted:
            comment = _COMMENTS.get(language_of(path.name) or "")
            header = "".join(f"{comment} {line}\n" for line in _HEADER) if comment else ""
            files[path.relative_to(source)] = header.encode() + path.read_bytes()
    return files


def _licence(source: Path) -> bytes:
    """In a checkout it lies beside the package, and once installed it is among the metadata."""
    if (beside := source.parent / "LICENSE").exists():
        return beside.read_bytes()
    return next(path for path in metadata.files("porter-codemod") or () if path.name == "LICENSE").read_binary()
