"""Tests of CUDA's own macros, and their equivalents on other vendors."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from porter.rule import Arm, CppFile, Edit, Finding, Word

from .._facts.cuda import MACROS
from .._facts.targets import target_of
from .._facts.vendors import ROCM, VENDORS, titles
from ._arms import already_handled
from ._collisions import collisions
from ._includes import SWITCHES, first_place
from ._ptx import ptx_statements
from ._uses import cuda_uses

_ARCH = b"__CUDA_ARCH__"
_DRIVER = b"__cuda_cuda_h__"
_BUILD_TESTS = " or ".join(f"`defined({vendor.cpp.build_macro})`" for vendor in VENDORS.values())
_WITHOUT_TWIN = re.compile(
    rb"(?:CUDA|CUDART|CUB|CUBLAS|CUDNN|CUFFT|CURAND|CUSOLVER|CUSPARSE)_(?:VERSION|VER_[A-Z]+|MAJOR|MINOR)"
    rb"|__CUDACC_\w+__|__CUDA_ARCH_\w+|__CUDA_API_VERSION|__NVCC__|NCCL_(?:MAJOR|MINOR|VERSION_CODE)"
)
_DEFINED_BEFORE = re.compile(rb"defined\s*(\(\s*)?\Z")
_COMPARED = re.compile(rb"\s*(\)?)\s*(>=|<=|==|!=|<|>)\s*(\w*)")
_LONE_AFTER = (b"", b")", b"&", b"|")
_LONE_BEFORE = (b"if", b"elif", b"(", b"!", b"&", b"|")


class _Test(NamedTuple):
    """One macro of an `#if`, with its `defined` or its comparison."""

    word: Word
    start: int
    end: int
    twins: dict[str, str]
    """The same test for each vendor that has one."""
    joiner: str = "||"
    """How the equivalents join it so that those that are undefined have no say."""


class _Choice(NamedTuple):
    """What holds for a whole `#if`, with all its arms."""

    handled: frozenset[str]
    scaled: frozenset[str]
    """The vendors that it names only to test their architecture, if at all."""
    names_clang: bool


def _choice(file: CppFile, first: Arm) -> _Choice:
    tests = [branch.directive.text for branch in first.branches]
    scaled = frozenset(
        name
        for name, each in VENDORS.items()
        if each.cpp.architectures
        and all(each.cpp.macro(_ARCH.decode()).encode() in test for test in tests if _word_of(name) in test)
    )
    return _Choice(already_handled(first), scaled, any(b"clang" in test for test in tests))


def _word_of(vendor: str) -> bytes:
    return VENDORS[vendor].cpp.macro_words[0].encode()


def _around_ptx(file: CppFile) -> set[Arm]:
    """The first arm of each `#if` that has PTX directly in one of its arms."""
    return {arm.branches[0] for each in file.memo(ptx_statements) if (arm := file.preprocessor.arm_at(each.start))}


def guard_findings(file: CppFile) -> Iterator[Finding]:
    names = {
        *filter(_WITHOUT_TWIN.fullmatch, cuda_uses(file).suspects),
        *file.words.intersection(map(str.encode, MACROS)),
    }
    if not names:
        return
    arms = {arm.directive: arm for arm in file.preprocessor.arms}
    tests: dict[Arm, list[_Test]] = {}
    words = file.find(names)
    own = {word.text for word in words if file.before(word.start).text == b"define" and not _is_switch(word)}
    for word in words:
        if word.text in own:
            continue
        if (directive := file.preprocessor.directive_at(word.start)) in arms:
            tests.setdefault(arms[directive], []).append(_test(file, word, arms[directive]))
        else:
            yield from _outside_if(file, word)
    for arm, found in tests.items():
        yield from _in_if(file, arm, found)


def _twins(name: bytes) -> dict[str, str]:
    text = name.decode()
    return {vendor.name: vendor.cpp.macro(text) for vendor in VENDORS.values()} if text in MACROS else {}


def _has_it_too(vendor: str, name: bytes) -> bool:
    """RCCL keeps NCCL's version macros."""
    return name.startswith(b"NCCL_") and VENDORS[vendor].cpp.name(name.decode()) == name.decode()


def _means_any_compiler(file: CppFile, word: Word, arm: Arm) -> bool:
    """Whether a test of `__NVCC__` only keeps device code from the host's compiler."""
    if word.text != b"__NVCC__" or file.recall(_choice, arm.branches[0]).names_clang:
        return False
    return file.recall(_holds_plain_device_code, arm.branches[0])


def _holds_plain_device_code(file: CppFile, first: Arm) -> bool:
    body = file.code[first.directive.end : first.branches[-1].end]
    return bool(re.search(rb"__(?:global|device)__", body)) and not re.search(rb"pragma|_Pragma|asm\b", body)


def _test(file: CppFile, word: Word, arm: Arm) -> _Test:
    twins, directive = _twins(b"__CUDACC__" if _means_any_compiler(file, word, arm) else word.text), arm.directive
    if directive.name.endswith("def"):
        return _Test(word, word.start, word.end, twins)
    start, end, joiner = word.start, word.end, "||"
    compared = _COMPARED.match(file.code, word.end, directive.end)
    if defined := _DEFINED_BEFORE.search(file.code, max(directive.body, word.start - 40), word.start):
        start, end = defined.start(), file.after(word.end).end if defined[1] else word.end
        twins = twins if not defined[1] or (file.after(word.end).text == b")" and end <= directive.end) else {}
    elif compared and (not compared[1] or file.before(word.start).text == b"("):
        start, end = file.before(word.start).start if compared[1] else start, compared.end()
        joiner = "&&" if compared[2] in (b"<", b"==") else "||"
        if compared[3] != b"0" or compared[2] not in (b">", b"==", b"!="):
            is_threshold = word.text == _ARCH and compared[2] in (b">=", b"<") and _is_lone(file, start, end)
            text, number = file.text((start, compared.start(3))), file.text(compared.span(3))
            scaled = {
                vendor: f"{text.replace(_ARCH.decode(), twin)}{scale[number]}"
                for vendor, twin in twins.items()
                if is_threshold and number in (scale := VENDORS[vendor].cpp.architectures)
            }
            return _Test(word, start, end, scaled, joiner)
    elif not _is_lone(file, start, end):
        twins = {}
    before, after = file.text((start, word.start)), file.text((word.end, end))
    return _Test(word, start, end, {vendor: before + twin + after for vendor, twin in twins.items()}, joiner)


def _is_lone(file: CppFile, start: int, end: int) -> bool:
    """Whether the span is a whole operand of `&&`, `||` or `!`, and no part of some arithmetic."""
    after = file.after(end)
    ends_line = b"\n" in file.code[end : after.start]
    return file.before(start).text in _LONE_BEFORE and (ends_line or after.text in _LONE_AFTER)


def _in_if(file: CppFile, arm: Arm, tests: list[_Test]) -> Iterator[Finding]:
    live, choice = cuda_uses(file).live(arm.directive.start), file.recall(_choice, arm.branches[0])
    vendors = live - choice.handled
    # A threshold that was ported in another arm says nothing about this one.
    for vendor in live & choice.scaled:
        if _word_of(vendor) not in arm.directive.text:
            vendors |= {vendor for test in tests if vendor not in test.twins}
    names = {test.word.text for test in tests}
    twins = {(vendor, twin.encode()) for name in names for vendor, twin in _twins(name).items()}
    vendors -= {vendor for vendor, twin in twins if twin not in names and twin in arm.directive.text}
    vendors -= {vendor for vendor in vendors if all(_has_it_too(vendor, name) for name in names)}
    ported = frozenset(vendor for vendor in vendors if all(vendor in test.twins for test in tests))
    remedy = f"say which arm that vendor takes, with {_BUILD_TESTS}"
    if _ARCH in names and arm.branches[0] in file.memo(_around_ptx):
        ported, remedy = frozenset(), "it guards inline PTX: check that the arm which other vendors take does the job"
    elif _DRIVER in names and any(
        arm.directive.end < at < arm.end for each in file.memo(collisions) for at in each.places
    ):
        ported, remedy = ported - {ROCM}, "HIP has one error type: keep one overload for both, then test for HIP here"
    where = (arm.directive.start, arm.directive.body + len(arm.directive.text))
    if edits := [edit for test in tests for edit in _edits(file, arm, test, ported)]:
        yield file.fix(where, f"`{tests[0].word.text.decode()}` is undefined on {titles(ported)}", edits)
    if left := vendors - ported:
        culprit = next((test for test in tests if not left <= test.twins.keys()), tests[0])
        message = f"`{culprit.word.text.decode()}` is undefined on {titles(left)}, so this test takes it for 0"
        yield file.report(where, message, remedy)


def _edits(file: CppFile, arm: Arm, test: _Test, vendors: frozenset[str]) -> list[Edit]:
    own, directive = file.text(test), arm.directive
    twins = [test.twins[vendor] for vendor in VENDORS if vendor in vendors and test.twins[vendor] != own]
    if not twins:
        return []
    if target_of(file).vendor:
        return [file.replace(test, twins[0])]
    if directive.name.endswith("def"):
        negated = directive.name.endswith("ndef")
        joined = (" && " if negated else " || ").join(f"{'!' * negated}defined({name})" for name in (own, *twins))
        keyword = file.after(directive.start + 1)
        return [file.replace(keyword, directive.name.removesuffix("def").removesuffix("n")), file.replace(test, joined)]
    joined = f" {test.joiner} ".join((own, *twins))
    is_whole = (test.start, test.end) == (directive.body, directive.body + len(directive.text))
    in_parentheses = (file.before(test.start).text, file.after(test.end).text) == (b"(", b")")
    return [file.replace(test, joined if is_whole or in_parentheses else f"({joined})")]


def _is_switch(word: Word) -> bool:
    return word.text in SWITCHES


def _outside_if(file: CppFile, word: Word) -> Iterator[Finding]:
    vendors, name = cuda_uses(file).live(word.start), word.text.decode()
    vendors -= {vendor for vendor in vendors if _has_it_too(vendor, word.text)}
    if not vendors:
        return
    message = f"`{name}` is unknown on {titles(vendors)}"
    if not _is_switch(word):
        yield file.report(word, message, "ask the runtime for the version, or keep this to an `#if` arm for CUDA")
    elif target_of(file).vendor:
        yield file.fix(word, message, file.replace(word, _twins(word.text)[file.target]))
    elif file.before(word.start).text == b"define" and word.start < first_place(file):
        # The generated header comes below it, and hands it on.
        return
    elif missing := [twin for twin in _twins(word.text).values() if twin.encode() not in file.words]:
        yield file.report(word, message, "do the same for " + " and ".join(f"`{twin}`" for twin in missing))
