import ast
import re
from collections.abc import Iterator

from porter.rule import Finding, PythonFile, Safety, python_rule

from . import TRIGGERS

# What makes an integer or boolean tensor, as `_kinds` knows it.
_SOURCE = (
    rb"\.(?:arange|rand(?:int|perm)|(?:as_)?tensor|full|arg(?:max|min|sort)|nonzero|one_hot|bincount|count_nonzero"
    rb"|multinomial|eq|ne|[lg][te]|is(?:nan|inf|finite|close|in)|logical_\w+|bool|long|u?int\d*|short|char|byte"
    rb"|(?:Bool|Long|Int|Short|Char|Byte)Tensor)\b"
)
_COMPARISON = rb"(?m)^[ \t]*(?!(?:if|elif|while|assert|def)\b)[^\s#][^\n#]*?(?:[=!<>]=|[^-<>][<>][^<>])"
_OPERATOR = rb"[\w)\]][ \t]*(?:[-+*/%&|^]|[=!<>]=|[<>])|(?m:^[ \t]*[-+*/%&|^] )"


@python_rule("paddle-mixed-dtypes", targets=["paddle"], triggers=TRIGGERS, nodes=[ast.Module], safety=Safety.SAFE)
def mixed_dtypes(module: ast.Module, file: PythonFile) -> Iterator[Finding]:
    """Gives an operator torch's type promotion where an operand is an integer or boolean tensor.

    Paddle refuses to combine a floating tensor with an integer or boolean one, or two integer dtypes. The left operand
    goes through `as_torch` where one side evidently is such a tensor, or is named as a mask, and the other may be a
    tensor of another dtype. A mix that the source does not show raises a `TypeError` on Paddle; write the same call
    there yourself.

    Before:
    ```python
    import torch


    def ramp(x, frequencies):
        return x * (x > 0), torch.arange(8) * frequencies, x * 2 + x
    ```
    After:
    ```python
    import porter_runtime as prt
    import torch


    def ramp(x, frequencies):
        return prt.compat.as_torch(x) * (x > 0), prt.compat.as_torch(torch.arange(8)) * frequencies, x * 2 + x
    ```
    """
    from . import _sites

    for node in _sites.nodes_at(_candidates(file), file):
        if isinstance(node, ast.BinOp):
            left, right = node.left, node.right
        elif isinstance(node, ast.Compare) and len(node.ops) == 1 and not isinstance(node.ops[0], _IDENTITY):
            left, right = node.left, node.comparators[0]
        else:
            continue
        if not _sites.is_wrapped(left) and _may_mix(node, left, right, file):
            yield file.fix(node, "Paddle does not promote integer and boolean tensors", _sites.as_torch(left, file))


_IDENTITY = (ast.Is, ast.IsNot, ast.In, ast.NotIn)


def _candidates(file: PythonFile) -> Iterator[int]:
    """Offsets on the lines that have an operator, and something that may be an integer or boolean tensor."""
    data, lines = file.data, file.lines
    starts = {lines.start(match.start()) for match in re.finditer(_SOURCE + rb"|mask|//", data)}
    starts.update(match.start() for match in re.finditer(_COMPARISON, data))
    followed: set[bytes] = set()
    fresh = set(starts)
    while fresh:
        names = {match[1] for start in fresh if (match := _assigned(data, start))} - followed
        followed |= names
        fresh = {lines.starts[line - 1] for name in names for line in file.lines_with(name.decode())} - starts
        starts |= fresh
    operator = re.compile(_OPERATOR)
    return (start for start in starts if operator.search(data, start, lines.end(start)))


def _assigned(data: bytes, start: int) -> re.Match[bytes] | None:
    return re.compile(rb"[ \t]*(?:self\.)?(\w+)(?: = |: [\w.]+ = )").match(data, start)


def _may_mix(node: ast.BinOp | ast.Compare, left: ast.expr, right: ast.expr, file: PythonFile) -> bool:
    from ._kinds import Kind
    from ._sites import kind, looks_boolean

    operator = node.op if isinstance(node, ast.BinOp) else None
    if isinstance(operator, ast.FloorDiv) and kind(left, file).is_tensor:
        # Paddle gives a 0-d tensor a dimension when the divisor is a number.
        return True
    if isinstance(left, ast.Constant) or isinstance(right, ast.Constant):
        return False
    kinds = [kind(left, file), kind(right, file)]
    if isinstance(operator, ast.Div) and kinds == [Kind.BOOL, Kind.BOOL]:
        return True
    if not all(side.may_be_tensor for side in kinds) or (kinds[0] is kinds[1] and kinds[0] in (Kind.BOOL, Kind.INT64)):
        return False
    if isinstance(node, ast.Compare) or isinstance(
        node.op, ast.BitAnd | ast.BitOr | ast.BitXor | ast.LShift | ast.RShift
    ):
        # Here an operand of unknown dtype nearly always has the other's.
        return any(side.is_integral for side in kinds) and not {Kind.UNKNOWN, Kind.TENSOR} & {*kinds}
    # A mask that is added, as in attention, is a floating one.
    is_product = isinstance(operator, ast.Mult | ast.Div)
    return (
        any(side.is_integral for side in kinds) or looks_boolean(left, is_product) or looks_boolean(right, is_product)
    )
