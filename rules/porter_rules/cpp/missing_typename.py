import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from .._facts.targets import CPP_TARGETS
from ._declared import sources
from ._uses import cuda_uses

_CONSTRUCTED = re.compile(rb"::\s*(\w+)\s*[({]")
_BEFORE_VALUE = (b"=", b"(", b",", b"return")
_BEFORE_STATEMENT = (b";", b"{", b"}", b")", b"else")


@cpp_rule("missing-typename", targets=CPP_TARGETS, triggers=["template"], safety=Safety.SAFE)
def missing_typename(file: CppFile) -> Iterator[Finding]:
    """Adds the `typename` that clang wants where a template constructs a type that depends on its parameter.

    nvcc works out that the name is a type, and hipcc and mcc do not. Porter knows it from a `using` or `typedef` of
    that name in the file or its headers. `--compile` finds the other places.

    Before:
    ```cpp
    struct Traits { using Loader = BlockLoad<float>; };
    template <class T> __global__ void load(float* x) { T::Loader(x).run(); }
    ```
    After:
    ```cpp
    struct Traits { using Loader = BlockLoad<float>; };
    template <class T> __global__ void load(float* x) { typename T::Loader(x).run(); }
    ```
    """
    found = cuda_uses(file)
    for match in _CONSTRUCTED.finditer(file.code) if found.has_device_code and found.vendors else ():
        owner = file.before(match.start())
        before, closer = file.before(owner.start), file.brackets.closer(match.end() - 1)
        # As a whole statement, `typename T::Loader(x);` would declare `x`.
        is_object = closer is not None and file.after(closer + 1).text == b"."
        is_first = before.text in _BEFORE_STATEMENT or file.preprocessor.directive_at(before.start)
        if before.text == b"typename" or not (before.text in _BEFORE_VALUE or (is_first and is_object)):
            continue
        # A comma outside brackets may be in a list of bases or of their initialisers, which takes no `typename`.
        head = re.split(rb"[;{}]", file.code[max(owner.start - 500, 0) : owner.start])[-1]
        if before.text == b"," and head.count(b"(") <= head.count(b")"):
            continue
        is_type = file.recall(_is_dependent, owner.text) and file.recall(_is_alias, match[1])
        if is_type and found.live(owner.start):
            where = (owner.start, match.end(1))
            yield file.fix(
                where, f"clang needs `typename` before `{file.text(where)}`", file.insert(owner.start, "typename ")
            )


def _is_dependent(file: CppFile, name: bytes) -> bool:
    """A template's parameter, or an alias of an instance of a template."""
    for word in file.each(name):
        before, rest = file.before(word.start).text, file.code[word.end : word.end + 200]
        if before in (b"class", b"typename") and re.match(rb"\s*[,>=]", rest):
            return True
        if before == b"using" and re.match(rb"\s*=[^;]*<", rest):
            return True
    return False


def _is_alias(file: CppFile, name: bytes) -> bool:
    """Whether the name is declared as a type, and nowhere as a function."""
    is_type = False
    for each in sources(file):
        for word in each.each(name):
            before, after = each.before(word.start).text, each.after(word.end).text
            statement = each.code[max(word.start - 300, 0) : word.start].rpartition(b";")[2]
            if after == b"(" and before not in (b"::", *_BEFORE_VALUE, *_BEFORE_STATEMENT):
                return False
            is_type |= (before, after) == (b"using", b"=") or (after == b";" and b"typedef" in statement)
    return is_type
