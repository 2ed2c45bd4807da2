"""Where a site stands: in a kernel, in TorchScript, or behind a test."""

import ast
import re
from collections.abc import Callable
from itertools import pairwise

from porter.rule import PythonFile

from .._facts.libraries import KERNEL_FACTORIES, KERNEL_LANGUAGES
from .._facts.targets import answers_to_cuda
from .nvidia_choices import is_narrowed_to_nvidia
from .syntax import arms, guards_the_rest, identifier
from .vendor_branches import is_vendor_specific
from .vendor_tests import CUDA, affirms, proves

_KERNEL_DECORATORS = ("jit", "kernel", "prim_func", "autotune", "heuristics", "vectorize")
_FOR_NVIDIA = r"""(?<![\w.])[\w.]*(?i:nvidia)|\.DEVICE_TYPE == ["']cuda"""
_ASKS_FOR_NVIDIA = r"""(?i)version\.cuda\b|is_nvidia|["']nvidia["']"""
_ASKS_FOR_ROCM = r"""(?i)version\.hip\b|is_(?:amd|hip)|(?<![a-z])rocm|["']hip["']"""


def may_call_runtime(file: PythonFile, node: ast.AST) -> bool:
    """Whether a runtime helper may go at `node`: not in one vendor's own code, and not in a kernel."""
    return not is_vendor_specific(file, node) and not is_in_kernel(file, node)


def is_in_kernel(file: PythonFile, node: ast.AST) -> bool:
    """Whether Triton, Numba or the like compiles `node`, so that it is not Python and has no torch tensors."""
    kernels = file.memo(kernel_lines)
    placed = (each for each in (node, *file.ancestors(node)) if hasattr(each, "lineno")) if kernels else iter(())
    line = getattr(next(placed, None), "lineno", 0)
    return any(line in kernel for kernel in kernels)


def kernel_lines(file: PythonFile) -> list[range]:
    """The lines of each kernel's body, for `file.memo`."""
    starts = file.lines.starts
    lines = {line for word in _KERNEL_DECORATORS for line in file.lines.holding(word.encode(), ends=True)}
    marked = sorted(line for line in lines if b"@" in file.data[starts[line - 1] : starts[line]])
    return [
        range(node.body[0].lineno, (node.end_lineno or 0) + 1)
        for node in file.nodes_on(marked, statements=True)
        if isinstance(node, ast.FunctionDef) and any(_compiles(file, item, node) for item in node.decorator_list)
    ]


def _compiles(file: PythonFile, decorator: ast.expr, function: ast.FunctionDef) -> bool:
    """A project's own decorator counts where the body speaks Triton's language."""
    callee = decorator.func if isinstance(decorator, ast.Call) else decorator
    dotted = file.resolve(callee) or ""
    if not identifier(callee).endswith(_KERNEL_DECORATORS) or dotted.startswith("torch.") or dotted in KERNEL_FACTORIES:
        return False
    calls = (node.func for part in function.body for node in file.walk(part) if isinstance(node, ast.Call))
    is_a_languages = any(name.partition(".")[0] in KERNEL_LANGUAGES for name in file.candidates(callee))
    return is_a_languages or any(name.startswith("triton.language.") for at in calls for name in file.candidates(at))


def is_scripted(file: PythonFile, node: ast.AST, decorator: str = "torch.jit.script") -> bool:
    """Whether `node` is in the body of a definition with a decorator whose dotted name starts so."""
    return any(
        (file.resolve(item.func if isinstance(item, ast.Call) else item) or "").startswith(decorator)
        for child, parent in pairwise((node, *file.ancestors(node)))
        if isinstance(child, ast.stmt)
        for item in getattr(parent, "decorator_list", ())
    )


def is_guarded(file: PythonFile, node: ast.AST, by: Callable[[ast.expr], object]) -> bool:
    """Whether `node` runs only once a test that `by` accepts has held, directly or through a variable."""
    return any(implies(file, *each, lambda test, outcome: outcome and by(test)) for each in tests_around(file, node))


def is_for_nvidia(file: PythonFile, node: ast.AST) -> bool:
    """Whether `node` is guarded by a test such as `IS_NVIDIA` or `prt.DEVICE_TYPE == "cuda"`."""
    return is_narrowed_to_nvidia(file, node) or is_guarded(
        file, node, lambda test: re.search(_FOR_NVIDIA, file.text(test))
    )


def tests_around(file: PythonFile, node: ast.AST) -> list[tuple[ast.expr, bool]]:
    """The tests that lead to `node`, each with the outcome that does. The innermost comes first."""
    lineage = pairwise((node, *file.ancestors(node)))
    return [(test, outcome) for child, parent in lineage for test, outcome, region in arms(parent) if child in region]


def tests_passed(file: PythonFile, node: ast.AST) -> list[tuple[ast.expr, bool]]:
    """`tests_around`, and then those of the assertions and early exits before `node`."""
    passed = tests_around(file, node)
    for child, parent in pairwise((node, *file.ancestors(node))):
        body = getattr(parent, "body", None)
        for each in body[: body.index(child)] if isinstance(body, list) and child in body else ():
            if guards_the_rest(each):
                passed.append((each.test, isinstance(each, ast.Assert)))
    return passed


def is_reached_as_cuda(file: PythonFile, node: ast.AST) -> bool:
    """Whether the target passes tests for CUDA, as ROCm does, and none on the way to `node` rules it out."""

    def rules_out(test: ast.expr, outcome: bool) -> bool:
        is_anothers = bool(vendors := proves(test, outcome, ())) and CUDA not in vendors
        asked = {outcome: _ASKS_FOR_NVIDIA, not outcome: _ASKS_FOR_ROCM}
        return is_anothers or ((says := affirms(test)) is not None and bool(re.search(asked[says], file.text(test))))

    return answers_to_cuda(file) and not any(implies(file, *each, rules_out) for each in tests_passed(file, node))


def implies(
    file: PythonFile, test: ast.expr, outcome: bool, by: Callable[[ast.expr, bool], object], *, follow: bool = True
) -> bool:
    """Whether this outcome of a test needs an outcome of one of its parts that `by` accepts."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return implies(file, operand, not outcome, by, follow=follow)
        case ast.BoolOp(op=op, values=values):
            some = any if isinstance(op, ast.And) is outcome else all
            return some(implies(file, value, outcome, by, follow=follow) for value in values)
        case ast.Name() if follow and len(found := file.bindings(test)) == 1 and isinstance(found[0].node, ast.Name):
            if found[0].value and implies(file, found[0].value, outcome, by, follow=False):
                return True
    return bool(by(test, outcome))


def assumes_cuda(file: PythonFile) -> bool:
    """Whether the file's code speaks of CUDA, or did before its port. One that does not gets no edit on a guess."""
    return file.memo(_speaks_of_cuda)


def _speaks_of_cuda(file: PythonFile) -> bool:
    ported = rb"\.(?:gpu[._]|DEVICE_TYPE|card\(|device\(|to_device\(|on_device\(|dist\.|libs\.|raw_|env_name)"
    own = (
        (rb"prt(?<!\wprt)_*" + ported, rb"_runtime\.gpu\b") if file.options.runtime_module.encode() in file.data else ()
    )
    # A pattern that starts with a plain word is far quicker to search for than a choice of several.
    lower = file.data.lower()
    searches = [(rb"cud(?:a|nn)", lower), (rb"nccl", lower), *((pattern, file.data) for pattern in own)]
    found = (at for pattern, data in searches for at in re.finditer(pattern, data))
    return any(_is_code(file, at.start()) for at in found)


def _is_code(file: PythonFile, offset: int) -> bool:
    """Whether a place is in neither a comment nor a docstring."""
    signs = re.compile(rb"#").finditer(file.data, file.lines.start(offset), offset)
    if any(file.in_comment(sign.start()) for sign in signs):
        return False
    statement = file.nodes_on([file.lines.number(offset)], statements=True)[-1]
    return not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant))
