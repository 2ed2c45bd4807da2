import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, Site, python_rule

from .._analysis.context import may_call_runtime
from .._analysis.syntax import call_taking, in_runtime, is_static
from .._analysis.values import arrivals, is_only_shown
from .._facts.cuda import ARCHITECTURES_VARIABLE, VARIABLE, VARIABLE_PREFIXES
from .._facts.runtime import tables
from .._facts.targets import PLUGIN_TARGETS, target_of
from .._facts.vendor import Vendor

_ACCESSORS = ("delenv", "getenv", "putenv", "setenv", "unsetenv")
_OTHER_FRAMEWORKS = rb"(?m)^\s*(?:import|from) (?:cupy|jax|mxnet|numba|tensorflow)\b"


@python_rule(
    "cuda-variable",
    targets=PLUGIN_TARGETS,
    triggers=VARIABLE_PREFIXES,
    nodes=[ast.Constant, ast.keyword, ast.JoinedStr],
    safety=Safety.SAFE,
)
def cuda_variable(node: ast.Constant | ast.keyword | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Reads and sets the backend's own environment variables in place of CUDA's.

    MUSA ignores `CUDA_VISIBLE_DEVICES`, so every process would see every GPU. The helper imports no framework, and so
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

    A variable with no known equivalent is reported, and so is one inside a command line. One whose MUSA equivalent the
    file already names stays, as does any in a file that uses another framework and not torch.

    Reported:
    ```python
    import os

    os.environ["TORCH_CUDA_ARCH_LIST"] = "8.0;9.0"
    ```
    """
    first = node.values[0] if isinstance(node, ast.JoinedStr) and node.values else node
    text = first.arg if isinstance(first, ast.keyword) else getattr(first, "value", None)
    match = re.match(r"(?:export |env )?([A-Z][A-Z0-9_]+)(=|$)", text) if isinstance(text, str) else None
    if not match or not re.fullmatch(VARIABLE, name := match[1]):
        return

    vendors = target_of(file).vendors
    owns = {
        own
        for vendor in vendors
        for own in (vendor.cpp.name(name), tables.equivalent_variable(name, vendor.variables))
        if own
    } - {name}
    site = node.value if isinstance(node, ast.keyword) else node
    if any(own.encode() in file.data for own in owns) or not may_call_runtime(file, site):
        return
    if not file.uses_framework and re.search(_OTHER_FRAMEWORKS, file.data):
        return
    has_twin = any(tables.equivalent_variable(name, vendor.variables) for vendor in vendors)
    message = f"other backends do not read `{name}`"
    if isinstance(node, ast.JoinedStr) or match[2]:
        if not isinstance(node, ast.keyword) and _is_command(node, file):
            yield file.report(
                node, message, f'spell it `prt.env_name("{name}")`' if has_twin else _remedy(name, vendors[0])
            )
    elif not _names_a_variable(node, name, file):
        return
    elif not has_twin:
        yield file.report(node, message, _remedy(name, vendors[0]))
    elif _is_read_from_settings(node, file):
        yield file.report(node, message, f'where this reaches the environment, spell it `prt.env_name("{name}")`')
    elif (use := _as_a_key(node, file)) is not None:
        if use:
            yield file.report(node, message, f'where this reaches the environment, spell it `prt.env_name("{name}")`')
    elif isinstance(node, ast.keyword):
        start, value = file.span(node)[0], file.data.index(b"=", file.span(node)[0]) + 1
        opening = file.replace((start, value), f'**{{{file.runtime}.env_name("{name}"): ')
        yield file.fix(node, message, opening, file.insert(file.span(node)[1], "}")).needing(_accesses(name, file))
    else:
        yield file.fix(node, message, file.wrap(node, f"{file.runtime}.env_name(", ")")).needing(_accesses(name, file))


def _accesses(name: str, file: PythonFile) -> list[Site]:
    """Where the project reads and writes the variable. All must call it the same."""
    others = (file.open(path) for path in file.project.holding("python", name.encode()) if path != file.path)
    return [
        each.site(node)
        for each in (file, *filter(None, others))
        for node in each.nodes_with(name)
        if isinstance(node, ast.Constant) and node.value == name and _is_a_key_of_the_environment(node, each)
    ]


def _as_a_key(node: ast.AST, file: PythonFile) -> bool | None:
    """For a key of a dict that is not seen to become an environment: whether it may yet. None for anything else."""
    table = file.parent(node)
    if not isinstance(node, ast.Constant) or node not in getattr(table, "keys", ()) or not isinstance(table, ast.Dict):
        return None
    ends = arrivals(file, table)
    statements = (file.data[file.span(file.statement(end))[0] : file.span(end)[0]] for end in (table, *ends))
    if any(b"env" in text.lower() for text in statements):
        return None
    is_own = all(isinstance(value, ast.Lambda) for value in table.values)
    return not is_own and any(call_taking(file, end) or isinstance(file.parent(end), ast.Return) for end in ends)


def _remedy(name: str, vendor: Vendor) -> str:
    if name == ARCHITECTURES_VARIABLE and vendor.architectures_variable:
        return f"set `{vendor.architectures_variable}` too, with {vendor.title}'s own architectures"
    return "it does no harm there, but what it tunes is lost; look for the backend's own setting"


def _is_command(node: ast.expr, file: PythonFile) -> bool:

    ends = arrivals(file, node)
    return not is_static(file, node) and not all(is_only_shown(file, end) for end in ends)


def _names_a_variable(node: ast.Constant | ast.keyword, name: str, file: PythonFile) -> bool:

    if isinstance(node, ast.keyword):
        call = file.parent(node)
        return isinstance(call, ast.Call) and file.text(call.func).endswith(("dict", ".update"))
    taker = call_taking(file, node)
    if is_static(file, node) or (taker and in_runtime(file, taker)):
        return False
    # Names such as `CUDA_HOME` and `NCCL_VERSION` are also attributes and macros, so they need to be seen in use.
    is_unmistakable = name.startswith(("PYTORCH_", "TORCH_")) or name.endswith(("VISIBLE_DEVICES", "LAUNCH_BLOCKING"))
    ends = arrivals(file, node)
    if is_unmistakable:
        return not all(is_only_shown(file, end) for end in ends)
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
