import ast
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .. import RUNTIME_TARGETS
from ._foreign import OWN_DEVICES


@python_rule(
    "foreign-device", targets=RUNTIME_TARGETS, triggers=sorted(OWN_DEVICES), nodes=[ast.Module], safety=Safety.MANUAL
)
def foreign_device(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Reports a torch device that is handed to a library with devices of its own.

    Where `str(x.device)` was `"cuda:0"`, it is now `"musa:0"`, which XGBoost, ONNX Runtime or CTranslate2 do not know.

    Reported:
    ```python
    import torch
    import xgboost

    device = torch.device("cpu")
    model = xgboost.XGBClassifier(device=device.type)
    ```
    """
    from . import _flow, _libraries, _modules, _objects, _sites

    if not _modules.imported_by(file.data) & OWN_DEVICES:
        return
    objects = file.memo(_objects.Objects)
    lines = sorted({*file.lines.holding(b"device"), *file.lines.holding(b"DEVICE")})
    for call in file.syntax.walk(module, lines):
        if not isinstance(call, ast.Call):
            continue
        named = [keyword.value for keyword in call.keywords if _libraries.names_device(keyword.arg or "")]
        values = [*named, *(value for value in call.args if "device" in file.text(value).lower())]
        library = (objects.library_of(file, call.func) or "").partition(".")[0] if values else ""
        if library not in OWN_DEVICES or _sites.is_off_limits(file, call):
            continue
        for value in values:
            if _flow.is_torchs(file, value):
                remedy = f'choose its device apart from torch\'s: "cuda" where `{library}` can use it, or else "cpu"'
                yield file.report(
                    value, f"`{library}` is given torch's device, whose name depends on the stack", remedy
                )
