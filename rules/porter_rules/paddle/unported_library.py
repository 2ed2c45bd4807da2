import ast
from collections.abc import Iterator
from pathlib import PurePath

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.modules import is_own_package
from .._analysis.syntax import imported_names
from .._facts.libraries import IMPORT_TORCH
from . import TARGETS

_KNOWN_TO_RUN = ("einops", "fla", "timm", "torchvision", "transformers")
_COMPILED = ("torchvision.io.", "torchvision.ops.", "torchvision.models.detection.")


@python_rule("paddle-unported-library", targets=TARGETS, triggers=["import"], nodes=[ast.Module], safety=Safety.MANUAL)
def unported_library(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Reports, once a file, each imported library that is written in torch and is not known to run on Paddle.

    Such a library gets Paddle for `torch` too, with torch's meanings and no edit. But it may use a part of torch that
    the runtime lacks, and its compiled parts cannot load at all. timm, transformers, einops and fla are known to run,
    and so is torchvision without its compiled `ops` and `io`.

    Reported:
    ```python
    import torchaudio
    ```
    """
    statements = file.nodes_on(file.lines_with("import"), statements=True)
    names = ((name, node) for node in statements[::-1] for name in imported_names(node) if not _runs(name))
    for library, first in {name.partition(".")[0]: node for name, node in names}.items():
        if library in IMPORT_TORCH and not is_own_package(file, library) and not _holds(library, file):
            remedy = "run `porter check --target paddle` on its source, to see what it uses that Paddle lacks"
            yield file.report(first, f"`{library}` is torch code that is not known to run on Paddle", remedy)


def _runs(name: str) -> bool:
    return name.partition(".")[0] in _KNOWN_TO_RUN and not f"{name}.".startswith(_COMPILED)


def _holds(package: str, file: PythonFile) -> bool:
    """Whether the file is itself part of the package."""
    folders = (folder for folder in PurePath(file.path).parents if folder.name == package)
    return any(file.project.exists(str(folder / "__init__.py")) for folder in folders)
