import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from porter.rule import CppFile, Finding, Safety, Word, cpp_rule

from .._facts.targets import CPP_TARGETS
from ._declared import sources
from ._shadows import opens_namespace
from ._uses import cuda_uses

_SPACES = (b"__host__", b"__device__", b"__global__")
_OPERATOR = rb"operator\s*(?:\(\s*\)|[^\w\s(]+)"
_NAME = re.compile(rb"(?:[^;{}()#=]|\b__launch_bounds__\s*\([^()]*\))*?\b(%b|(?!__launch)\w+)\s*\(" % _OPERATOR)
_AFTER_NAME = re.compile(rb"(?:%b|\w+)\s*\(" % _OPERATOR)
_TAIL = re.compile(rb"((?:\s*\b(?:const|volatile)\b)*)(?:\s*\b(?:noexcept|override|final)\b)*\s*([;{:])")
_SCOPE = re.compile(rb"\b(?:class|struct|union|namespace)\s+([\w:]*\w)\s*(?:final\s*)?(?::[^;{}()]*)?\Z")
_OPENING = re.compile(rb"(?:\s*(?:#.*|(?:public|protected|private)\s*:))*\s*")
_BEFORE_CALL = frozenset(b"( ) , = . -> + - / ! ? < [ | return else".split())
_TEMPLATE = re.compile(rb'\s*(?:(?:template\s*<(?:[^<>]|<[^<>]*>)*>|extern\s*"[^"]*"|\[\[[^]]*\]\])\s*)*')
_PARAMETER_NAME = re.compile(
    rb"(?<=[\w*&>])\s*\b(?!(?:int|char|long|short|double|float|const)\b)\w+\s*(?:=.*)?\Z", re.S
)
_LONGEST = 2000
_DEEPEST = 12


class _Head(NamedTuple):
    """One declaration or definition of a function."""

    word: Word
    start: int
    """Where its specifiers go."""
    opener: int
    qualifiers: bytes
    spaces: frozenset[bytes]
    has_body: bool


@cpp_rule("execution-space", targets=CPP_TARGETS, triggers=[], safety=Safety.SAFE)
def execution_space(file: CppFile) -> Iterator[Finding]:
    """Gives a function's declaration and its definition the same `__host__`, `__device__` and `__global__`.

    nvcc joins what the two say. clang, on which hipcc and mcc are built, takes them for two functions. Where the one
    that lacks a word is in a file that a host compiler may read too, it is reported.

    Before:
    ```cpp
    struct Sum { void add(int n); };
    __host__ __device__ void Sum::add(int n) {}
    ```
    After:
    ```cpp
    struct Sum { __host__ __device__ void add(int n); };
    __host__ __device__ void Sum::add(int n) {}
    ```
    """
    found, unit = cuda_uses(file), sources(file)
    if not found.has_device_code or not found.vendors or found.is_hip:
        return
    for name in file.words & {name for each in unit for name in each.memo(_marked_names)}:
        if len(holders := [each for each in unit if name in each.words]) == 1 and len(file.find([name])) == 1:
            continue
        if len({head.spaces for each in holders for head in each.recall(_heads, name)}) < 2:
            continue
        for key, own in file.recall(_by_signature, name).items():
            heads = [(each, head) for each in holders for head in each.recall(_by_signature, name).get(key, ())]
            # Two bodies are in two arms of an `#if`, or are overloads by their template's parameters.
            if sum(head.has_body for _, head in heads) == 1 and found.live(own[0].word.start):
                yield from _agree(file, heads)


def _agree(file: CppFile, heads: list[tuple[CppFile, _Head]]) -> Iterator[Finding]:
    spaces = frozenset().union(*(head.spaces for _, head in heads))
    here = next(head.word for each, head in heads if each is file)
    for each, head in heads if spaces - {b"__host__"} else ():
        if not (lacking := " ".join(name.decode() for name in _SPACES if name in spaces - head.spaces)):
            continue
        message = f"clang needs `{lacking}` on every declaration of `{head.word.text.decode()}`"
        if each is file and each.memo(_knows_spaces):
            yield file.fix(head.word, message, file.insert(head.start, f"{lacking} "))
        elif not (each.memo(_knows_spaces) and any(other is each and marked.spaces for other, marked in heads)):
            place = f"line {each.lines.number(head.start)} of `{os.path.basename(each.path)}`"
            yield file.report(
                here, message, f"add it on {place}, by a macro if a host compiler reads that", blocker=True
            )


def _knows_spaces(file: CppFile) -> bool:
    """Whether every compiler that reads the file knows these words."""
    words = (word for word in file.find(_SPACES) if not file.preprocessor.directive_at(word.start))
    return file.path.endswith(".cu") or any(not file.arm_at(word.start) for word in words)


def _marked_names(file: CppFile) -> set[bytes]:
    matches = (_NAME.match(file.code, word.end, word.end + 300) for word in file.find(_SPACES[1:]))
    return {b"operator" if match[1].startswith(b"operator") else match[1] for match in matches if match}


def _heads(file: CppFile, name: bytes) -> list[_Head]:
    """What looks like a declaration. Those whose specifiers a macro or an `#if` may hide are left out."""
    found = []
    is_class = any(file.before(word.start).text in (b"class", b"struct") for word in file.each(name))
    for word in file.each(name):
        last = file.before(word.start).text
        is_call = last in _BEFORE_CALL or (not is_class and last in (b";", b"{", b"}", b":"))
        named = None if is_call or file.arm_at(word.start) else _AFTER_NAME.match(file.code, word.start)
        closer = named and file.brackets.closer(named.end() - 1)
        if named and closer and (tail := _TAIL.match(file.code, closer + 1)) and (before := _before(file, word)):
            text = file.code[slice(*before)]
            start = before[0] + len(next(_TEMPLATE.finditer(text))[0])
            if _is_plain(file, file.code[before[0] : start], file.code[start : word.start]):
                spaces = frozenset(each for each in _SPACES if each in text)
                found.append(_Head(word, start, named.end() - 1, tail[1], spaces, tail[2] != b";"))
    return found


def _before(file: CppFile, word: Word) -> tuple[int, int] | None:
    """The part of the statement that comes before the name."""
    floor = max(word.start - _LONGEST, 0)
    start = max(file.code.rfind(mark, floor, word.start) for mark in (b";", b"{", b"}")) + 1
    start = start or floor
    if directive := file.preprocessor.directive_at(start):
        start = directive.end
    start = next(_OPENING.finditer(file.code, min(start, word.start), word.start)).end()
    return None if b"#" in file.code[start : word.start] else (start, word.start)


def _by_signature(file: CppFile, name: bytes) -> dict[object, list[_Head]]:
    found: dict[object, list[_Head]] = {}
    for head in file.recall(_heads, name):
        if (scope := _scope(file, head.word.start)) is not None:
            specifiers = file.code[head.start : head.word.start]
            owner = re.split(rb"[\s*&]", re.sub(rb"<[^<>]*>", b"", specifiers))[-1]
            parameters = (file.code[slice(*each)] for each in file.brackets.arguments(head.opener) or ())
            types = b",".join(_PARAMETER_NAME.sub(b"", each) for each in parameters if each != b"void")
            parts = scope + owner, file.code[head.word.start : head.opener], types, head.qualifiers
            found.setdefault(tuple(b"".join(part.split()) for part in parts), []).append(head)
    return found


def _scope(file: CppFile, offset: int) -> bytes | None:
    """The classes and namespaces around `offset`, as `a::B::`. None inside a function, a macro or parentheses."""
    if file.preprocessor.directive_at(offset):
        return None
    opener = file.brackets.around(offset)
    return b"" if opener is None else file.recall(_opened_by, opener)


def _opened_by(file: CppFile, opener: int) -> bytes | None:
    outer = _scope(file, opener) if file.code[opener] == ord("{") and _depth(file, opener) < _DEEPEST else None
    if outer is None:
        return None
    named = _SCOPE.search(file.code, max(opener - 200, 0), opener)
    return outer + named[1] + b"::" if named else outer if opens_namespace(file, opener) else None


def _depth(file: CppFile, opener: int | None) -> int:
    for depth in range(_DEEPEST):
        if opener is None:
            return depth
        opener = file.brackets.around(opener)
    return _DEEPEST


def _is_plain(file: CppFile, template: bytes, specifiers: bytes) -> bool:
    """Whether they are a declaration's, and hold all that decides where the function runs."""
    specifiers = re.sub(rb"\b\w+::", b"", specifiers)
    if re.search(rb"[()=]|\b(?:constexpr|friend|typedef|[A-Z_]{2}[A-Z\d_]*)\b", specifiers):
        return False
    # A specialisation is a function of its own.
    if re.search(rb"<\s*>", template):
        return False
    return all(set(re.findall(rb"\w+", specifiers)).isdisjoint(each.memo(_macros)) for each in sources(file))


def _macros(file: CppFile) -> set[bytes]:
    return set(re.findall(rb"#[ \t]*define[ \t]+(\w+)", file.code)).difference(_SPACES)
