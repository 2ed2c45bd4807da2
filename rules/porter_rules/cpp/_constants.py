"""Works out an integer expression from its literals and the project's constants."""

import ast
import operator
import re

from porter.rule import CppFile

from ._declared import sources

_SIZES = {
    1: "bool char int8_t uint8_t",
    2: "short half __half int16_t uint16_t __nv_bfloat16 nv_bfloat16 __hip_bfloat16 __mt_bfloat16",
    4: "int unsigned float half2 __half2 int32_t uint32_t uint uchar4",
    8: "long double float2 int2 uint2 int64_t uint64_t size_t",
    12: "float3 int3 uint3",
    16: "float4 int4 uint4 double2",
}
_SIZE_OF = {name.encode(): size for size, names in _SIZES.items() for name in names.split()}
_OPERATORS = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.LShift: lambda number, bits: number << min(bits, 64),
    ast.RShift: operator.rshift,
}
_DEEPEST = 6
_LONGEST = 200
_MOST_VALUES = 8


def size_of(kind: bytes) -> int | None:
    """The bytes of a built-in type, going by its last word."""
    return _SIZE_OF.get(b"".join(kind.split()[-1:]))


def value_of(file: CppFile, text: bytes, depth: int = _DEEPEST) -> int | None:
    """None unless each name in `text` is a macro or variable that has one value, and that a number."""
    text = re.sub(rb"sizeof\s*\(([\w\s]+)\)", lambda size: b"%d" % n if (n := size_of(size[1])) else b"?", text)
    text = re.sub(rb"\((?:size_t|int|unsigned)\)|(?<=\d)[uUlL]+\b|\s", b"", text)
    try:
        return _value(file, ast.parse(text, mode="eval").body, depth) if depth and len(text) < _LONGEST else None
    except (SyntaxError, ValueError, ZeroDivisionError):
        return None


def values_given(file: CppFile, name: bytes) -> set[bytes]:
    """The expressions that the file and its headers give a macro or variable."""
    return {text for each in sources(file) for text in each.recall(_definitions, name)}


def _value(file: CppFile, node: ast.expr, depth: int) -> int | None:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            first, second = _value(file, left, depth), _value(file, right, depth)
            return None if first is None or second is None else int(_OPERATORS[type(sign)](first, second))
        case ast.Name(id=name):
            texts = values_given(file, name.encode())
            return file.recall(value_of, texts.pop(), depth - 1) if len(texts) == 1 else None
    return None


def _definitions(file: CppFile, name: bytes) -> list[bytes]:
    """The first few values that `#define` or `=` gives `name`. A parameter or a step such as `+=` gives `?`."""
    found = []
    for word in file.each(name):
        rest, before = file.code[word.end : word.end + _LONGEST], file.before(word.start).text
        if before == b"define":
            found.append(rest.partition(b"\n")[0].strip())
        elif given := re.match(rb"\s*([-+*/]?)=(?!=)([^;]*)", rest):
            found.append(b"?" if given[1] else given[2].strip())
        elif before in _SIZE_OF:
            found.append(b"?")
    return list(dict.fromkeys(found))[:_MOST_VALUES]
