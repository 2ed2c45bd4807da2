import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from .._analysis.context import is_guarded, may_call_runtime
from .._analysis.device_literals import read_literal
from .._analysis.flow.verdicts import Verdict, judge
from .._analysis.guards import ON_THE_CPU
from .._analysis.nvidia_choices import has_entry_for_others, is_narrowed, nvidia_choices
from .._facts.targets import PLUGIN_TARGETS

_ASKING = frozenset({b"version.cuda", b"nvidia-smi", b"nvml", b"GPUtil"})
_THE_GPU = r"""(?:["']cuda["':]|\.DEVICE_TYPE|\.card\()"""


@python_rule(
    "nvidia-choice",
    targets=PLUGIN_TARGETS,
    triggers=["cuda", "CUDA", "gpu", "GPU", "cpu", "nvidia-smi", "nvml"],
    nodes=[ast.Module],
    safety=Safety.SAFE,
)
def nvidia_choice(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Keeps a test for NVIDIA's GPUs where it picks something that only they have.

    That is an ONNX Runtime provider, a `-gpu` package, or a CUDA-only library such as TensorRT. A test that asks
    `torch.cuda` itself stays as it is. A flag is ported for its other uses, so here it gets a second condition.

    Before:
    ```python
    import torch

    def providers(use_cuda):
        return ["CUDAExecutionProvider"] if use_cuda else ["CPUExecutionProvider"]
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    def providers(use_cuda):
        return ["CUDAExecutionProvider"] if use_cuda and prt.DEVICE_TYPE == "cuda" else ["CPUExecutionProvider"]
    ```

    A table keeps its `"cuda"`, and other GPUs get the CPU's entry. On NVIDIA the later of the two equal keys holds.

    Before:
    ```python
    import torch

    attention = {"cuda": "flash_attention_2", "cpu": "sdpa"}[x.device.type]
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    attention = {prt.DEVICE_TYPE: "sdpa", "cuda": "flash_attention_2", "cpu": "sdpa"}[x.device.type]
    ```

    An arm that needs such a library and also picks the device is a blocker.

    Reported:
    ```python
    import torch

    if torch.cuda.is_available():
        import tensorrt
        model.cuda()
    ```
    """
    yield from _selectors(file)
    for choice in file.memo(nvidia_choices) if file.uses_framework else ():
        test, picked = choice.test, " ".join(file.text(choice.picked).partition("(")[0].split())
        if isinstance(table := file.parent(test), ast.Dict):
            yield from _other_gpus_entry(file, table, test, picked)
        elif choice.picks_device:
            if choice.asks_cuda:
                message = f"this picks the GPU together with `{picked}`, which is NVIDIA's, so {ON_THE_CPU}"
                remedy = 'put what is NVIDIA\'s under `prt.DEVICE_TYPE == "cuda"`, and run Porter again'
                yield file.report(test, message, remedy, blocker=True)
        elif choice.asks_cuda:
            if _leaves_others_out(file, test):
                message = f"this stays a test for NVIDIA, because of `{picked}`, and no arm takes another GPU"
                yield file.report(test, message, "make the CPU's arm the last, with no test")
        elif not is_narrowed(file, choice) and may_call_runtime(file, test):
            if is_guarded(file, test, lambda outer: 'DEVICE_TYPE == "cuda"' in file.text(outer)):
                continue
            condition = (
                f"{'and' if choice.outcome else 'or'} {file.runtime}.DEVICE_TYPE {'==' if choice.outcome else '!='}"
            )
            is_loose = isinstance(test, ast.IfExp | ast.NamedExpr) or isinstance(getattr(test, "op", None), ast.Or)
            before, after = ("(", ")") if is_loose and choice.outcome else ("", "")
            edits = [file.insert(file.span(test)[0], before)] if before else []
            edits.append(file.insert(file.span(test)[1], f'{after} {condition} "cuda"'))
            yield file.fix(test, f"this is true on any GPU, and `{picked}` is NVIDIA's", edits)


def _other_gpus_entry(file: PythonFile, table: ast.Dict, key: ast.expr, picked: str) -> Iterator[Finding]:
    if has_entry_for_others(table) or not _meets_a_device(file, key):
        return
    message = f"`{picked}` is NVIDIA's, and the table has no entry for another GPU"
    rows = zip(table.keys, table.values, strict=True)
    plain = next((value for label, value in rows if getattr(label, "value", None) == "cpu"), None)
    if plain is None or None in table.keys or any(isinstance(part, ast.Call) for part in file.walk(plain)):
        yield file.report(key, message, "give the look-up a default, or add a first entry for `prt.DEVICE_TYPE`")
        return
    # Later entries hold over this one, and on NVIDIA it gives `"cuda"` its place in the order.
    start = file.span(next(label for label in table.keys if getattr(label, "value", None) != "cpu"))[0]
    margin = file.text((file.lines.start(start), start))
    entry = f"{file.runtime}.DEVICE_TYPE: {file.text(plain)},"
    if not margin.strip():
        start, entry = file.lines.start(start), f"{margin}{entry}\n"
        while file.data[(above := file.lines.start(start - 1)) : start].lstrip().startswith(b"#"):
            start = above
    yield file.fix(key, message, file.insert(start, f"{entry} " if margin.strip() else entry))


def _leaves_others_out(file: PythonFile, test: ast.expr) -> bool:
    """Whether a test of a device's name, which stays, is followed by one for `"cpu"` where a plain `else` would do."""
    chain = next(node for node in file.ancestors(test) if isinstance(node, ast.stmt | ast.IfExp))
    if isinstance(chain, ast.Match):
        others: list[ast.AST] = [each.pattern for each in chain.cases]
    else:
        rest = chain.orelse if isinstance(chain, ast.If) else []
        others = [each.test for each in rest[:1] if isinstance(each, ast.If)]
    names_cpu = any(getattr(part, "value", None) == "cpu" for other in others for part in file.walk(other))
    return names_cpu and any(_meets_a_device(file, part) for part in file.walk(test))


def _meets_a_device(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is a `"cuda"` that is compared with a name which the port changes."""
    literal = read_literal(file, node)
    return literal is not None and judge(file, literal).verdict is Verdict.PORT


def _selectors(file: PythonFile) -> Iterator[Finding]:
    """The tests that pick the device by asking for NVIDIA itself."""
    if not file.uses_framework or not file.present(_ASKING):
        return
    lines = sorted({line for word in (b"cuda", b"prt") for line in file.lines.holding(word)})
    for node in file.nodes_on(lines):
        if isinstance(node, ast.If | ast.IfExp) and _picks_device(file, node) and may_call_runtime(file, node.test):
            names = (part for part in file.walk(node.test) if isinstance(part, ast.Name))
            sources = (each.value or each.node for name in names for each in file.bindings(name))
            asked = " ".join(map(file.text, (node.test, *sources)))
            if any(word.decode() in asked for word in _ASKING) and "hip" not in asked:
                message = f"this picks the GPU only on NVIDIA, so {ON_THE_CPU}"
                yield file.report(node.test, message, "ask `prt.gpu.is_available()`", blocker=True)


def _picks_device(file: PythonFile, node: ast.If | ast.IfExp) -> bool:
    """Whether the arms give the GPU and the CPU, or the first does no more than name the GPU or move to it."""
    if re.search(rf"""{_THE_GPU}(?s:.*)["']cpu""", file.text(node)):
        return True
    is_plain = isinstance(node, ast.If) and not node.orelse
    picks = rf"(?:return |[\w.]+ = )(?:torch\.device\()?\w*{_THE_GPU}|(?:[\w.]+ = )?[\w.]+\.(?:cuda|to_device)\("
    return is_plain and any(re.match(picks, file.text(each)) for each in getattr(node, "body", ()))
