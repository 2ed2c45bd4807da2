"""Tells a builtin such as `warpSize` from a variable, parameter or member to which the project gives that name."""

import re
from bisect import bisect_right

from porter.rule import CppFile, Word

from ._declared import declaration, sources

_WRITES = re.compile(rb"\s*(?:(?:[-+*/%&|^]|<<|>>)?=(?!=)|\+\+|--)")
_TAKES_PLACE = re.compile(rb"(?:[=(,{?:]\s*&|\breturn\s*&|[*]\s*\)\s*&|\+\+|--)\s*\Z")
_BEFORE_VALUE = frozenset(b"return else case do and or not if elif ifdef ifndef undef defined".split())


def is_place(file: CppFile, word: Word) -> bool:
    """Whether the expression is written to, or has its address taken, so that no number can stand for it."""
    head = file.code[max(word.start - 80, 0) : word.start]
    return bool(_WRITES.match(file.code, word.end) or _TAKES_PLACE.search(head))


def has_namesake(file: CppFile, name: bytes) -> bool:
    """Whether the file or one of its headers declares `name`, in any scope."""
    return any(each.recall(_edges, name) != [] for each in sources(file))


def is_shadowed(file: CppFile, word: Word) -> bool:
    """Whether `word` lies in the scope of one of the project's own declarations."""
    if any(each.recall(_edges, word.text) is None for each in sources(file)):
        return True
    edges = file.recall(_edges, word.text)
    return bisect_right(edges or [], word.start) % 2 == 1


def at_file_scope(file: CppFile, name: bytes) -> list[Word]:
    """The variables of this name that the file defines outside any function, class or namespace."""
    words = (word for word in file.each(name) if file.after(word.end).text in (b"=", b";", b"{", b"("))
    words = (word for word in words if _binds(file, word) and not file.preprocessor.directive_at(word.start))
    return [word for word in words if file.brackets.around(word.start) is None]


def _edges(file: CppFile, name: bytes) -> list[int] | None:
    """Where the declarations of `name` start and cease to hold, by turns. None if one holds everywhere."""
    scopes = [_scope(file, word) for word in file.each(name) if _binds(file, word)]
    edges: list[int] = []
    for start, end in sorted(filter(None, scopes)):
        if edges and start <= edges[-1]:
            edges[-1] = max(end, edges[-1])
        else:
            edges += [start, end]
    return None if None in scopes else edges


def _binds(file: CppFile, word: Word) -> bool:
    before, after = file.before(word.start), file.after(word.end).text
    if before.text in (b".", b"->", b"::"):
        return False
    directive = file.preprocessor.directive_at(word.start)
    if directive and re.fullmatch(rb"\s*\w+\([^)]*", file.code[directive.body : word.start]):
        return directive.name == "define"
    outer = file.preprocessor.directive_at(before.start)
    is_named = re.match(rb"[A-Za-z_]", before.text) and before.text not in _BEFORE_VALUE
    is_typed = is_named and not (outer and (outer.end < word.start or outer.body == before.start))
    is_reference = before.text == b"&" and after in (b",", b")")
    is_listed = (before.text, after) == (b",", b";")
    return bool(
        is_typed or is_reference or is_listed or after == b"(" or is_place(file, word) or declaration(file, word)
    )


def _scope(file: CppFile, word: Word) -> tuple[int, int] | None:
    if file.before(word.start).text == b"define":
        return None
    if directive := file.preprocessor.directive_at(word.start):
        return directive.start, directive.end
    opener = file.brackets.around(word.start)
    if opener is None or (closer := file.brackets.closer(opener)) is None:
        return None
    if file.code[opener] == ord("{"):
        return None if opens_namespace(file, opener) else (opener, closer)
    # A parameter lasts to the end of the body.
    body = re.compile(rb"[{;]").search(file.code, closer)
    end = file.brackets.closer(body.start()) if body and body[0] == b"{" else body and body.start()
    return opener, end or len(file.code)


def opens_namespace(file: CppFile, brace: int) -> bool:
    """Whether the `{` is that of a namespace or of `extern "C"`."""
    return re.search(rb'(?:\bnamespace\b[\w\s:]*|"\s*)\Z', file.code[max(brace - 80, 0) : brace]) is not None
