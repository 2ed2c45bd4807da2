"""The edits that turn one use of a name in `torch.cuda` into stock torch."""

import ast
import re

from porter.rule import Edit, PythonFile

from .._analysis.syntax import argument, called, is_static, is_unpacking, quoted_list
from .._analysis.vendor_branches import excluded_vendors
from .._facts.accelerator import ACCELERATOR, ANNOTATIONS, CALLS, CLASSES, DEVICE_MODULE, GUARD
from .._facts.torch_cuda import SUBMODULES, canonical
from ._context import accelerator, device_type, is_known_available, may_use_accelerator, stands_alone


def whole(file: PythonFile, module: ast.expr) -> ast.expr:
    """From `torch.cuda`, or a name imported from it, to the member: `torch.cuda.amp.autocast`."""
    node = module
    while (file.resolve(node) or "").removeprefix("torch.cuda").lstrip(".") in ("", *SUBMODULES):
        parent = file.parent(node)
        if not isinstance(parent, ast.Attribute):
            break
        node = parent
    return node


def respell(file: PythonFile, use: ast.expr) -> tuple[list[Edit], str] | None:
    """The edits for a member of `torch.cuda`, and the release that they need. None if it has no equivalent here."""
    dotted = file.resolve(use) or ""
    name, call = canonical(dotted.removeprefix("torch.cuda.")), called(file, use)
    is_probe = name == "is_available" and call is not None
    if not dotted.startswith("torch.cuda.") or not may_use_accelerator(file, use, can_leave_out=is_probe):
        return None
    if call and (besides := excluded_vendors(file, use)):
        kind = device_type(file, use, may_raise=True)
        test = f"{file.use('torch')}.accelerator.is_available() and {kind} not in {quoted_list(file, besides)}"
        is_free = stands_alone(file, call) or isinstance(file.parent(call), ast.BoolOp | ast.IfExp)
        return [file.replace(call, test if is_free else f"({test})")], "2.7"
    if name in CLASSES or (name in ANNOTATIONS and not call and is_static(file, use) and _is_type(file, use)):
        is_read = isinstance(getattr(use, "ctx", None), ast.Load)
        return ([file.replace(use, f"{file.use('torch')}.{name}")], "2.7") if is_read else None
    if name.startswith("amp."):
        edits = _amp(file, use, call, name.removeprefix("amp."))
        return (edits, "2.7") if edits else None
    return _call(file, call, name) if call and name in CALLS else None


def _is_type(file: PythonFile, use: ast.expr) -> bool:
    return not any(isinstance(parent, ast.pattern | ast.Expr) for parent in file.ancestors(use))


def _call(file: PythonFile, call: ast.Call, name: str) -> tuple[list[Edit], str] | None:
    twin, is_available = CALLS[name], is_known_available(file, call)
    if name == "device" and not is_available:
        # On the CPU the original does nothing for `None`, and raises for a device.
        given = argument(call, 0, "device")
        if getattr(given, "attr", "") == "index" or type(getattr(given, "value", None)) is int:
            twin = GUARD
        elif getattr(given, "attr", "") != "device":
            return None
    edits = [file.replace(call.func, f"{file.use('torch')}.{twin.path}")]
    if twin.path.startswith(ACCELERATOR):
        if is_unpacking(call):
            return None
        # Its parameters are positional only.
        for keyword in call.keywords:
            named = re.compile(rb"\w+\s*=\s*").match(file.data, file.span(keyword)[0])
            edits += [file.replace(named, "")] if named else []
    if twin.without_a_card and twin.path.startswith(DEVICE_MODULE):
        # Apple's `torch.mps` is an accelerator's module, and lacks most of these too.
        edits = _guarded(
            file, call, edits, f'hasattr({file.use("torch")}.get_device_module(), "{name}")', twin.without_a_card
        )
    elif twin.without_a_card and not is_available:
        edits = _guarded(file, call, edits, accelerator(file), twin.without_a_card)
    return edits, twin.since


def _guarded(file: PythonFile, call: ast.Call, edits: list[Edit], test: str, otherwise: str) -> list[Edit]:
    statement = file.statement(call)
    is_whole = isinstance(statement, ast.Expr) and file.span(statement) == file.span(call)
    if is_whole and (indented := file.put_under(statement, test, edits)):
        return [indented]
    if stands_alone(file, call):
        return [*edits, file.insert(file.span(call)[1], f" if {test} else {otherwise}")]
    return [*edits, *file.wrap(call, "(", f" if {test} else {otherwise})")]


def _amp(file: PythonFile, use: ast.expr, call: ast.Call | None, name: str) -> list[Edit]:
    torch, kind = file.use("torch"), device_type(file, use)
    head = f"{torch}.amp.{name}"
    if name in ("custom_fwd", "custom_bwd"):
        if call is None:
            is_decorator = use in getattr(file.parent(use), "decorator_list", ())
            return [file.replace(use, f"{head}(device_type={kind})")] if is_decorator else []
        return [] if is_unpacking(call) else [file.replace(use, head), *file.add_argument(call, f"device_type={kind}")]
    if call is None or name not in ("autocast", "GradScaler") or is_unpacking(call):
        return []
    opening = re.compile(rb"\s*\(").match(file.data, file.span(use)[1])
    if opening is None or (name == "autocast" and len(call.args) > 1):
        return []
    first = [kind]
    if name == "autocast" and not argument(call, None, "dtype"):
        # The old class defaults to float16, and the new one to whatever the enclosing region uses.
        first.append(f"dtype={torch}.float16")
    text = ", ".join(first)
    if call.args or call.keywords:
        text += "," if file.data[opening.end() : opening.end() + 1].isspace() else ", "
    edits = [file.replace((file.span(use)[0], opening.end()), f"{head}({text}")]
    if name == "autocast" and call.args:
        start = file.span(call.args[0])[0]
        is_parenthesised = file.data[opening.end() : start].strip()
        return [] if is_parenthesised else [*edits, file.insert(start, "enabled=")]
    return edits
