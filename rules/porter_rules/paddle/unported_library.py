import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from . import TORCH_LIBRARIES


@python_rule(
    "paddle-unported-library", targets=["paddle"], triggers=TORCH_LIBRARIES, nodes=[ast.Module], safety=Safety.MANUAL
)
def unported_library(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Reports, once a file, each imported library that is itself written in torch.

    Such a library gets Paddle for `torch` too, but its tensor methods are not rewritten, so `x.split(2)` or `x += 1`
    inside it silently has Paddle's meaning. Its compiled parts cannot load at all.

    Reported:
    ```python
    from torchvision import transforms
    ```
    """
    for library in TORCH_LIBRARIES:
        first = next((node for node in file.nodes_with(library) if library in _packages(node)), None)
        if first and not any(file.project.exists(f"{root}{library}/__init__.py") for root in ("", "src/")):
            remedy = "port its source with `--target paddle` too, or use Paddle's own counterpart"
            yield file.report(
                first, f"`{library}` is torch code, and has Paddle's meanings unless it is ported", remedy
            )


def _packages(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [] if node.level else [(node.module or "").partition(".")[0]]
    return [alias.name.partition(".")[0] for alias in node.names] if isinstance(node, ast.Import) else []
