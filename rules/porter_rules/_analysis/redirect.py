"""Sends names of torch to their equivalents in the runtime, however they were imported."""

import ast
from collections.abc import Iterator, Mapping

from porter.rule import Finding, PythonFile

from .context import may_call_runtime
from .mocks import has_mocked_torch
from .nvidia_choices import nvidia_choices
from .syntax import meaning, quoted_list
from .values import reads
from .vendor_branches import excluded_vendors, is_vendor_specific, vendor_branches
from .vendor_tests import is_gpu_query

Site = ast.Attribute | ast.Name | ast.alias


def redirect(file: PythonFile, node: Site, name: str, twin: str, message: str) -> Iterator[Finding]:
    """Make the site that means `name` mean `twin`, a path in the runtime.

    An imported name is ported in its import, so that its uses stay as they are. Where the import has to stay, each use
    is ported instead.
    """
    if not may_call_runtime(file, node):
        return
    if isinstance(node, ast.alias):
        if _can_move(file, node, twin):
            yield _move(file, node, twin, message)
        return
    if isinstance(node, ast.Name):
        aliases = [binding.node for binding in file.bindings(node) if binding.imported == name]
        if not isinstance(node.ctx, ast.Load) or any(
            isinstance(alias, ast.alias) and (is_vendor_specific(file, alias) or _can_move(file, alias, twin))
            for alias in aliases
        ):
            return
    if twin.partition(".")[0] == "gpu":
        twin = _gpu_module(file, node) + twin.removeprefix("gpu")
    yield file.fix(node, message, file.replace(node, f"{file.runtime}.{twin}"))


def _gpu_module(file: PythonFile, node: ast.Attribute | ast.Name) -> str:
    """What stands for `torch.cuda` at a site, in the runtime."""
    is_query = isinstance(node, ast.Name) or is_gpu_query(file.parent(node) or node)
    besides = excluded_vendors(file, node) if is_query else []
    arguments = [file.text(node.value)] if isinstance(node, ast.Attribute) and file.memo(has_mocked_torch) else []
    arguments += [f"besides={quoted_list(file, besides)}"] if besides else []
    return f"gpu_module({', '.join(arguments)})" if arguments else "gpu"


def redirect_listed(file: PythonFile, node: Site, twins: Mapping[str, str], cause: str) -> Iterator[Finding]:
    """`redirect` a site whose dotted name is a key of `twins`. The message is that name, then `cause`."""
    last = node.attr if isinstance(node, ast.Attribute) else None
    if member := _member_set_by_name(file, node):
        if (name := f"{meaning(file, node)}.{member}") in twins and twins[name].endswith(f".{member}"):
            holder = twins[name].removesuffix(f".{member}")
            if may_call_runtime(file, node):
                yield file.fix(node, f"`{name}` {cause}", file.replace(node, f"{file.runtime}.{holder}"))
    elif last is None or any(name.endswith(f".{last}") for name in twins):
        name = meaning(file, node)
        if name in twins:
            yield from redirect(file, node, name, twins[name], f"`{name}` {cause}")


def _member_set_by_name(file: PythonFile, node: Site) -> str:
    """`b`, for the `a` of `setattr(a, "b", value)`."""
    match file.parent(node):
        case ast.Call(func=ast.Name(id="setattr"), args=[holder, ast.Constant(value=str(member)), _]) if holder is node:
            return member
    return ""


def _can_move(file: PythonFile, alias: ast.alias, twin: str) -> bool:
    if isinstance(file.statement(alias), ast.Import) and not alias.asname:
        return False
    # Below a module of the runtime, only `gpu` has importable submodules.
    if twin.count(".") > 1 and not twin.startswith("gpu."):
        return False
    found = file.memo(vendor_branches)
    if (found is None or not found.has_tests) and not file.memo(nvidia_choices):
        return True
    uses = reads(file, alias, alias.asname or alias.name)
    return not any(is_vendor_specific(file, use) or excluded_vendors(file, use) for use in uses)


def _move(file: PythonFile, alias: ast.alias, twin: str, message: str) -> Finding:
    path = f"{file.options.runtime_module}.{twin}"
    if isinstance(file.statement(alias), ast.Import):
        return file.fix(alias, message, file.move_import(alias, path))
    module, _, member = path.rpartition(".")
    return file.fix(alias, message, file.move_import(alias, module, member))
