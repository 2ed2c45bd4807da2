"""Reads one condition: which vendors it mentions, and what its outcome proves.

A project's own flags and predicates (`HAS_XPU`, `is_npu_available()`) are defined elsewhere, so other vendors are
recognised by the words in a name. CUDA is recognised only in the forms that a rule would rewrite.
"""

import ast
from collections.abc import Collection, Iterator, Mapping, Sequence

from .._facts.vendors import PLUGINS
from .syntax import identifier, words

CUDA = "cuda"

_DEVICE_TYPES = ("gcu", "hpu", "mlu", "mps", "mtia", "npu", "sdaa", "txda", "xla", "xpu", *PLUGINS)
# ROCm is absent on purpose: it answers to the name "cuda", so no CUDA test starts to catch it.
RIVAL_WORDS = {word: word for word in _DEVICE_TYPES} | {
    "ascend": "npu",
    "ccl": "xpu",
    "cncl": "mlu",
    "hccl": "npu",
    **{plugin.collectives: name for name, plugin in PLUGINS.items()},
    "tpu": "xla",
    "xccl": "xpu",
}
_NEGATIONS = frozenset({"disable", "disabled", "no", "non", "not", "skip", "without"})
GPU_QUERIES = frozenset({"device_count", "is_available", "is_initialized"})
_CUDA_FLAGS = frozenset({"NCCL", "is_cuda", "is_nccl_available"})


def _named(node: ast.AST) -> str:
    """The device type or collective backend that a string such as `"xpu:0"` names."""
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return str(node.value).partition(":")[0].lower() if is_text else ""  # type: ignore[attr-defined]


def rivals(*nodes: ast.AST) -> frozenset[str]:
    """The vendors other than CUDA that the nodes mention."""
    found = (word for root in nodes for node in _walk(root) for word in (_named(node), *words(identifier(node))))
    return frozenset(RIVAL_WORDS[word] for word in found if word in RIVAL_WORDS)


def _walk(root: ast.AST) -> Iterator[ast.AST]:
    """Every node but those in a `besides=`, which lists the vendors that a ported test is not for."""
    pending = [root]
    while pending:
        node = pending.pop()
        if not (isinstance(node, ast.keyword) and node.arg == "besides"):
            yield node
            pending += ast.iter_child_nodes(node)


def names_cuda(node: ast.AST) -> bool:
    """Whether the node is `"cuda"`, `"cuda:N"` or `"nccl"`."""
    return _named(node) in (CUDA, "nccl")


def asks_for_cuda(root: ast.AST, flags: Collection[str]) -> bool:
    """Whether an expression holds a test for CUDA, itself or through one of the file's own `flags`."""
    for node in ast.walk(root):
        if names_cuda(node) or (identifier(node) in flags and not isinstance(node, ast.Call)):
            return True
        if isinstance(node, ast.Attribute):
            owner = identifier(node.value)
            if node.attr in _CUDA_FLAGS or (owner, node.attr) in (("version", CUDA), (CUDA, "is_built")):
                return True
            if is_gpu_query(node):
                return True
    return False


def proves(test: ast.AST, outcome: bool, flags: Collection[str]) -> frozenset[str]:
    """The vendors of which one must be in use when `test` has this outcome. Empty if it proves nothing."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return proves(operand, not outcome, flags)
        case ast.BoolOp(op=operator, values=values):
            parts = [proves(value, outcome, flags) for value in values]
            every_part_holds = isinstance(operator, ast.And) == outcome
            return frozenset().union(*parts) if every_part_holds or all(parts) else frozenset()
    if affirms(test) is not outcome or any(_named(node) in ("cpu", "meta", "gloo") for node in ast.walk(test)):
        return frozenset()
    return rivals(test) | ({CUDA} if asks_for_cuda(test, flags) else set())


def can_leave_out(test: ast.AST, outcome: bool, flags: Mapping[str, Sequence[ast.expr]]) -> bool:
    """Whether this outcome of a CUDA test rests on a `"cuda"` string or on `torch.cuda`, whose ports take `besides`."""
    match test:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return can_leave_out(operand, not outcome, flags)
        case ast.BoolOp(op=operator, values=values):
            parts = [can_leave_out(value, outcome, flags) for value in values]
            return any(parts) if isinstance(operator, ast.And) == outcome else all(parts)
    if identifier(test) in flags and not is_gpu_query(getattr(test, "func", test)):
        definitions = flags[identifier(test)]
        return all(can_leave_out(definition, outcome, {}) for definition in definitions)
    return affirms(test) is outcome and any(_named(node) == CUDA or is_gpu_query(node) for node in ast.walk(test))


def is_gpu_query(what: ast.AST | str, *, ported: bool = False) -> bool:
    """Whether a node or a dotted name is `torch.cuda.is_available` or its kin, or with `ported` also their port."""
    if isinstance(what, ast.Attribute):
        what = f"{identifier(what.value)}.{what.attr}"
    owner, member = f".{what}".split(".")[-2:] if isinstance(what, str) else ("", "")
    return member in GPU_QUERIES and (owner == CUDA or (ported and owner in ("gpu", "gpu_module")))


def affirms(test: ast.AST) -> bool | None:
    """Whether a true `test` says that the vendor it mentions is present (True) or absent (False)."""
    if not isinstance(test, ast.Compare):
        # A switch such as `no_mps` says what is wanted, and not what is there.
        return _NEGATIONS.isdisjoint(words(identifier(test))) or None
    operator, right = test.ops[0], test.comparators[0]
    equal = isinstance(operator, ast.Eq | ast.Is | ast.In)
    if isinstance(operator, ast.Gt | ast.GtE):
        return True if isinstance(right, ast.Constant) and (right.value or isinstance(operator, ast.Gt)) else None
    if isinstance(operator, ast.Lt | ast.LtE):
        return None
    return not equal if isinstance(right, ast.Constant) and not right.value else equal
