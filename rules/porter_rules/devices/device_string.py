import ast
from collections.abc import Iterator

from porter.rule import Edit, Finding, PythonFile, Safety, Site, python_rule

from .._analysis.context import is_scripted
from .._analysis.device_literals import Literal, to_runtime, translated
from .._analysis.flow.arguments import outside_lookup
from .._analysis.flow.entries import entries_before, of_parameter, translates_settings
from .._analysis.flow.forward import defaulted
from .._analysis.flow.leads import Fact, Kind, key_of
from .._analysis.flow.verdicts import Judgement, Verdict, conflicting_tests, judge, portable_literal, requires_gpu
from .._analysis.guards import with_arms
from .._analysis.naming import names_device
from .._analysis.syntax import call_taking, identifier
from .._analysis.torchscript import may_be_scripted
from .._analysis.vendor_branches import excluded_vendors
from .._facts.targets import RUNTIME_TARGETS


@python_rule(
    "device-string", targets=RUNTIME_TARGETS, triggers=["cuda"], nodes=[ast.Constant, ast.JoinedStr], safety=Safety.SAFE
)
def device_string(node: ast.Constant | ast.JoinedStr, file: PythonFile) -> Iterator[Finding]:
    """Turns `"cuda"` and `"cuda:N"` into the device of whichever backend is present.

    The literal is rewritten where it is written, if its value reaches torch: directly, or through variables,
    containers, attributes, defaults and the project's own functions. The tests that the value meets change with it. A
    tested value that may come from a caller or a file goes through `prt.translate`, so `"cuda"` still matches.

    Prose, paths, labels and other libraries' devices stay. A value that goes both to torch and to such a library is
    reported. So is one that cannot be followed, and there the fix is unsafe: it is right only if the value is torch's.

    Before:
    ```python
    import torch

    x = torch.ones(4, device="cuda")


    def _train(model, rank, device="cuda"):
        if device == "cuda":
            device = f"cuda:{rank}"
        return model.to(device)
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch

    x = torch.ones(4, device=prt.device())


    def _train(model, rank, device=prt.DEVICE_TYPE):
        if prt.translate(device) == prt.DEVICE_TYPE:
            device = prt.card(rank)
        return model.to(device)
    ```
    Reported:
    ```python
    import torch
    import xgboost

    device = "cuda"
    features = torch.ones(4, device=device)
    model = xgboost.XGBClassifier(device=device)
    ```
    """
    literal = portable_literal(file, node)
    if literal is None or (file.options.at_import and not _may_be_scripted(file, literal)):
        return
    judgement = judge(file, literal)
    if judgement.verdict is not Verdict.KEEP and not _is_left_to_entry(file, literal, judgement):
        finding, test = _finding(file, literal, judgement), file.parent(literal.node)
        test = file.parent(test) if isinstance(test, ast.Tuple | ast.List | ast.Set) else test
        if isinstance(test, ast.Compare) or (isinstance(test, ast.Call) and identifier(test) == "startswith"):
            finding = with_arms(file, finding, test)
        yield finding.needing((*judgement.partners, *conflicting_tests(file, literal), *_entries(file, judgement)))


def _may_be_scripted(file: PythonFile, literal: Literal) -> bool:
    """`porter run` translates as the program runs, which TorchScript does not do. That needs the text ported."""
    call = call_taking(file, literal.node)
    is_torchs = call is not None and ((file.resolve(call.func) or "").startswith("torch.") or identifier(call) == "to")
    return is_torchs or is_scripted(file, literal.node)


def _finding(file: PythonFile, literal: Literal, judgement: Judgement) -> Finding:
    site, text = literal.node, " ".join(file.text(literal.node).split())
    if judgement.verdict is Verdict.CONFLICT:
        remedy = "give torch a value of its own, `porter_runtime.translate(value)`, and leave the other use as it is"
        return file.report(site, f"`{text}` is not ported, because {judgement.reason}", remedy)
    if isinstance(file.parent(site), ast.MatchValue) and not _fits_a_pattern(file, literal, judgement):
        remedy = "a pattern cannot hold a call; test the value in a guard, as in `case x if x == prt.card(0)`"
        return file.report(site, f"`{text}` matches CUDA only", remedy)
    if _is_scripted_autocast(file, site):
        remedy = "TorchScript aborts on other backends' autocast; enter `autocast` outside the scripted function"
        return file.report(site, "this `autocast` has no effect on other backends", remedy)
    if judgement.verdict is Verdict.UNSURE:
        message = f"`{text}` may be a torch device, but {judgement.reason}"
        remedy = "if it is one, use `porter_runtime.DEVICE_TYPE`; if not, add `# porter: ignore`"
        return file.fix(site, message, _edits(file, literal, judgement), unsafe=True, remedy=remedy)
    return file.fix(site, f"`{text}` names CUDA only", _edits(file, literal, judgement))


def _is_left_to_entry(file: PythonFile, literal: Literal, judgement: Judgement) -> bool:
    """Whether the literal is in a configuration that is translated as it is read, or the default of a typed entry."""
    if file.is_data:
        return names_device(_key(file, literal.node)) and translates_settings(file)
    arguments = file.parent(literal.node)
    if not isinstance(arguments, ast.arguments) or Fact(Kind.TYPED) not in judgement.facts:
        return False
    return of_parameter(file, defaulted(arguments, literal.node)).verdict is Verdict.PORT


def _key(file: PythonFile, value: ast.expr) -> str:
    match file.parent(value):
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.keyword(arg=str(name)):
            return name
        case ast.Dict(keys=keys, values=values) if value in values:
            return str(key_of(keys[values.index(value)]))
    return ""


def _entries(file: PythonFile, judgement: Judgement) -> list[Site]:
    return [site for subject in judgement.outside for site in entries_before(file, subject) or ()]


def _edits(file: PythonFile, literal: Literal, judgement: Judgement) -> list[Edit]:
    besides = sorted({*judgement.besides, *excluded_vendors(file, literal.text)})
    if (
        Fact(Kind.TYPED) in judgement.facts
        and not besides
        and not isinstance(file.parent(literal.node), ast.MatchValue)
    ):
        # A type checker takes this for the string itself.
        edits = file.wrap(literal.node, f"{file.runtime}.translate(", ")")
    else:
        edits = to_runtime(file, literal, besides, requires_gpu=requires_gpu(file, literal))
    start, end = file.span(literal.node)
    for subject in judgement.outside:
        left, right = file.span(subject)
        if (right <= start or end <= left) and entries_before(file, subject) is None:
            edits.append(translated(file, subject))
    lookup = outside_lookup(file, literal.node)
    return [*edits, *file.wrap(lookup, f"{file.runtime}.translate(", ")")] if lookup else edits


def _fits_a_pattern(file: PythonFile, literal: Literal, judgement: Judgement) -> bool:

    return literal.is_bare and not judgement.besides and not excluded_vendors(file, literal.text)


def _is_scripted_autocast(file: PythonFile, node: ast.expr) -> bool:

    call = call_taking(file, node)
    is_autocast = call is not None and (file.resolve(call.func) or "").endswith(".autocast")
    return is_autocast and may_be_scripted(file, node)
