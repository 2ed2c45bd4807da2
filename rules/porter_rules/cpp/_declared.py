"""Which of the names that look like CUDA's or torch's a project declares itself."""

import re
from enum import Enum, auto
from typing import NamedTuple

from porter.rule import CppFile, Word

from .._facts.cpp_names import known_names
from .._facts.vendors import EVERY_VENDOR, VENDORS
from ._arms import reach
from ._headers import may_be_own
from ._home import is_generated

_NOT_A_TYPE = frozenset(
    b"and case class co_return const constexpr define defined delete do elif else enum explicit extern friend goto if "
    b"ifdef ifndef inline mutable namespace new not operator or register return sizeof static struct template throw "
    b"typedef typename undef union using virtual volatile".split()
)
_STEM = 4
_POINTED_TO = re.compile(rb"auto|bool|char|double|float|int|long|short|unsigned|void|\w+_t")
_STARTS = (start for each in VENDORS.values() for start in (each.cpp.prefixes[0], each.cpp.own_names) if start)
_VENDORS_NAME = re.compile(rb"\b_*(?:%b)" % "|".join(_STARTS).encode())


class Role(Enum):
    VARIABLE = auto()
    FUNCTION = auto()
    DEFINITION = auto()
    """A macro, type or namespace."""
    STAND_IN = auto()
    """The API's own name, declared again: a prototype, a wrapper, or a stub for builds without CUDA."""


class Declaration(NamedTuple):
    role: Role
    vendors: frozenset[str]


def sources(file: CppFile) -> list[CppFile]:
    """A file, then the headers of the project's own writing that it includes."""
    return file.memo(_sources)


def _sources(file: CppFile) -> list[CppFile]:
    return file.with_included(lambda include: not is_generated(include) and may_be_own(include))


def declared(file: CppFile, name: bytes) -> list[Declaration]:
    """What a file, and the project's headers that it includes, declare under `name`."""
    return file.recall(_declared, name)


def _declared(file: CppFile, name: bytes) -> list[Declaration]:
    found = list(_in_file(file, name))
    for header in sources(file)[1:]:
        if name in header.words:
            # A header's parameters and locals say nothing about what its includers mean by one of CUDA's names.
            found += [
                each for each in _in_file(header, name) if each.role is not Role.VARIABLE or name not in known_names()
            ]
    return found


def declared_anywhere(file: CppFile, name: bytes) -> bool:
    """Whether any file of the project declares `name`. A header can rely on what its includers have declared."""
    project, stem = file.project, name[:_STEM]

    def search() -> bool:
        # The unknown names of a project come from few libraries, so one search of all files serves many.
        holders = project.memo((declared_anywhere, "holders", stem), lambda: project.holding("cpp", stem))
        paths = (path for path in holders if name in (project.read(path) or b""))
        return any(_in_file(other, name) for path in paths if (other := file.open(path)))

    return file.project.memo((declared_anywhere, name), search)


def _in_file(file: CppFile, name: bytes) -> list[Declaration]:
    return file.recall(_kinds_of_declaration, name)


def _kinds_of_declaration(file: CppFile, name: bytes) -> list[Declaration]:
    return list(dict.fromkeys(found for word in file.each(name) if (found := declaration(file, word))))


def declaration(file: CppFile, word: Word) -> Declaration | None:
    """What `word` declares, if anything."""
    if file.starts_operand(word.start):
        return (
            Declaration(Role.DEFINITION, EVERY_VENDOR) if word.text == b"kCUDA" and _is_enumerator(file, word) else None
        )
    role = _role(file, word, file.before(word.start))
    if role is None:
        return None
    if role is not Role.VARIABLE and _is_stub(file, word, role):
        role = Role.STAND_IN
    where = reach(file, word.start)
    return Declaration(role, EVERY_VENDOR if role is Role.STAND_IN else where.live)


def _is_enumerator(file: CppFile, word: Word) -> bool:
    return re.search(rb"\benum\b[^;{}]*\{[^;{}]*\Z", file.code[max(word.start - 500, 0) : word.start]) is not None


def _role(file: CppFile, word: Word, before: Word) -> Role | None:
    after = file.after(word.end).text
    if before.text == b"define" or (before.text in (b"using", b"namespace") and after in (b"=", b"{")):
        return Role.DEFINITION
    if before.text in (b"struct", b"class", b"union", b"enum"):
        return Role.DEFINITION if after in (b"{", b":") else None
    if after == b";":
        statement = _line(file, word).rpartition(word.text)[0].rpartition(b";")[2]
        if b"typedef" in statement or before.text == b"}":
            from_api = any(name in known_names() for name in re.findall(rb"\w+", statement))
            return Role.STAND_IN if from_api and not _VENDORS_NAME.search(statement) else Role.DEFINITION
    # `void __cluster_dims__(2, 1, 1) f()` declares no `__cluster_dims__`.
    if word.text.endswith(b"__"):
        return None
    if after not in (b"(", b"=", b";", b",", b")", b"[", b"{") or not (kind := _type_before(file, word, before)):
        return None
    return Role.VARIABLE if after != b"(" else Role.STAND_IN if kind in known_names() else Role.FUNCTION


def _type_before(file: CppFile, word: Word, before: Word) -> bytes | None:
    """The type in `type word` or `type *word`. Without a parser, a product is told apart by how its left side looks."""
    pointer = before.text in (b"*", b"&")
    if pointer:
        before = file.before(before.start)
    name = before.text
    if not name[:1].isalpha() or name in _NOT_A_TYPE or (name.isupper() and name not in known_names()):
        return None
    directive = file.preprocessor.directive_at(before.start)
    if directive and (directive.end < word.start or directive.body == before.start):
        return None
    return None if pointer and not _POINTED_TO.fullmatch(name) else name


def _is_stub(file: CppFile, word: Word, role: Role) -> bool:
    """Whether this is only one build's definition, and no mapping to another vendor or fallback under `#ifndef`."""
    arm = file.arm_at(word.start)
    if word.text.startswith(b"__"):
        # An overload of a builtin for the project's own type still needs the builtin.
        return role is Role.FUNCTION and reach(file, word.start).live == EVERY_VENDOR
    if arm is None or word.text not in known_names() or word.text in arm.condition:
        return False
    is_switch = any(re.search(rb"CUDA|GPU|CPU|NVCC", each.branches[0].condition) for each in arm.outwards())
    return is_switch and not _VENDORS_NAME.search(_line(file, word))


def _line(file: CppFile, word: Word) -> bytes:
    start = max(word.start - 200, 0)
    return (
        file.code[start : word.start].rpartition(b"\n")[2] + file.code[word.start : word.end + 200].partition(b"\n")[0]
    )
