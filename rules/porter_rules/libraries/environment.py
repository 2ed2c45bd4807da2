import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

_WITH_A_TWIN = (
    r"CUDA_(HOME|LAUNCH_BLOCKING|PATH|VISIBLE_DEVICES)|NCCL_(ASYNC_ERROR_HANDLING|BLOCKING_WAIT|DEBUG|DESYNC_DEBUG)"
    r"|PYTORCH_(CUDA_ALLOC_CONF|NO_CUDA_MEMORY_CACHING)|TORCH_NCCL_\w+"
)
_WITHOUT = (
    r"CUDA_(AUTO_BOOST|CACHE_\w+|DEVICE_(MAX_CONNECTIONS|ORDER)|MODULE_LOADING|MPS_\w+)|CU(BLAS|DNN)_\w+|NCCL_\w+"
    r"|NVIDIA_(TF32_OVERRIDE|VISIBLE_DEVICES)|TORCH_(CUDA_ARCH_LIST|CUDNN_\w+)"
)
_ACCESSORS = ("delenv", "getenv", "putenv", "setenv", "unsetenv")
_OTHER_FRAMEWORKS = rb"(?m)^\s*(?:import|from) (?:cupy|jax|mxnet|numba|tensorflow)\b"


@python_rule(
    "cuda-variable",
    targets=["portable", "musa", "triton"],
    triggers=["CUDA_", "NCCL_", "CUBLAS_", "CUDNN_", "NVIDIA_"],
    nodes=[ast.Constant, ast.keyword, ast.JoinedStr],
    safety=Safety.SAFE,
)
def cuda_variable(node: ast.Constant | ast.keyword | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Reads and sets the stack's own environment variables in place of CUDA's.

    MUSA ignores `CUDA_VISIBLE_DEVICES`, so every process would see every card. The helper imports no framework, and so
    can come before `import torch`.

    Before:
    ```python
    import os

    import torch

    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    ```
    After:
    ```python
    import os

    import porter_runtime as prt
    import torch

    os.environ[prt.env_name("CUDA_VISIBLE_DEVICES")] = "1"
    ```

    A variable with no known counterpart is reported, and so is one inside a command line. One whose MUSA twin the file
    already names stays, as does any in a file that uses another framework and not torch.

    Reported:
    ```python
    import os

    os.environ["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0"
    ```
    """
    first = node.values[0] if isinstance(node, ast.JoinedStr) and node.values else node
    text = first.arg if isinstance(first, ast.keyword) else getattr(first, "value", None)
    match = re.match(r"(?:export |env )?([A-Z][A-Z0-9_]+)(=|$)", text) if isinstance(text, str) else None
    if not match or not re.fullmatch(f"{_WITH_A_TWIN}|{_WITHOUT}", name := match[1]):
        return
    from .. import _sites

    twin = name.replace("CUDA", "MUSA").replace("NCCL", "MCCL")
    if (twin != name and twin.encode() in file.data) or not _sites.is_ours(
        file, getattr(node, "value", node) if isinstance(node, ast.keyword) else node
    ):
        return
    if b"torch" not in file.data and re.search(_OTHER_FRAMEWORKS, file.data):
        return
    has_twin = bool(re.fullmatch(_WITH_A_TWIN, name))
    message = f"other stacks do not read `{name}`"
    if isinstance(node, ast.JoinedStr) or match[2]:
        if not isinstance(node, ast.keyword) and _is_command(node, file):
            yield file.report(node, message, f'spell it `prt.env_name("{name}")`' if has_twin else _remedy(name))
    elif not _names_a_variable(node, name, file):
        return
    elif not has_twin:
        yield file.report(node, message, _remedy(name))
    elif _is_read_from_settings(node, file):
        yield file.report(node, message, f'where this reaches the environment, spell it `prt.env_name("{name}")`')
    elif isinstance(node, ast.keyword):
        start, value = file.span(node)[0], file.data.index(b"=", file.span(node)[0]) + 1
        opening = file.replace((start, value), f'**{{{file.runtime}.env_name("{name}"): ')
        yield file.fix(node, message, opening, file.insert(file.span(node)[1], "}"))
    else:
        yield file.fix(node, message, file.wrap(node, f"{file.runtime}.env_name(", ")"))


def _remedy(name: str) -> str:
    if name == "TORCH_CUDA_ARCH_LIST":
        return 'set `TORCH_MUSA_ARCH_LIST` too, on MUSA\'s scale: "22;31"'
    return "it does no harm there, but what it tunes is lost; look for the stack's own setting"


def _is_command(node: ast.expr, file: PythonFile) -> bool:
    from .. import _sites

    ends = _sites.arrivals(file, node)
    return not _sites.is_static(file, node) and not all(_sites.is_only_shown(file, end) for end in ends)


def _names_a_variable(node: ast.Constant | ast.keyword, name: str, file: PythonFile) -> bool:
    from .. import _sites

    if isinstance(node, ast.keyword):
        call = file.parent(node)
        return isinstance(call, ast.Call) and file.text(call.func).endswith(("dict", ".update"))
    taker = _sites.call_taking(file, node)
    if _sites.is_static(file, node) or (taker and _sites.in_runtime(file, taker)):
        return False
    # Names such as `CUDA_HOME` and `NCCL_VERSION` are also attributes and macros, so they need to be seen in use.
    is_unmistakable = name.startswith(("PYTORCH_", "TORCH_")) or name.endswith(("VISIBLE_DEVICES", "LAUNCH_BLOCKING"))
    ends = _sites.arrivals(file, node)
    if is_unmistakable:
        return not all(_sites.is_only_shown(file, end) for end in ends)
    return any(_is_a_key_of_the_environment(end, file) for end in ends)


def _is_read_from_settings(node: ast.AST, file: PythonFile) -> bool:
    """Whether the name is looked up in some other mapping, which may come from a file that keeps CUDA's spelling."""
    match file.parent(node):
        case (
            ast.Subscript(value=holder, ctx=ast.Load())
            | ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[holder])
            | ast.Call(func=ast.Attribute(attr="get" | "pop", value=holder))
        ):
            return "env" not in file.text(holder).lower()
    return False


def _is_a_key_of_the_environment(node: ast.expr, file: PythonFile) -> bool:
    parent = file.parent(node)
    match parent:
        case ast.Subscript(value=holder) | ast.Compare(comparators=[holder]):
            return "env" in file.text(holder).lower()
        case ast.Call(func=function, args=[first, *_]) if first is node:
            text = file.text(function).lower()
            return text.endswith(_ACCESSORS) or ("env" in text and text.endswith((".get", ".pop", ".setdefault")))
        case ast.Dict(keys=keys) if node in keys:
            statement = file.span(file.statement(node))[0]
            return b"env" in file.data[statement : file.span(parent)[0]].lower()
    return False
