"""CUDA's toolchain in build files, and what takes its place. The flag table is the one that `prt.build` uses."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from porter.rule import Edit, Finding, SourceFile, scripts

from .._facts.cuda import HOME, LIBRARY
from .._facts.runtime import nvcc
from .._facts.targets import target_of, targets
from .._facts.vendor import Toolchain
from .._facts.vendors import EVERY_VENDOR, ROCM, VENDORS, among

NVCC_ONLY = re.compile(
    r"(?<![\w-])--?(?:gencode|generate-code|generate-line-info|gpu-architecture|expt-[\w-]+|extended-lambda"
    r"|use_fast_math|lineinfo|maxrregcount|X(?:compiler|ptxas|cudafe|fatbin|nvlink)|(?:compiler|ptxas)-options|rdc"
    r"|relocatable-device-code|fmad|ftz|prec-div|prec-sqrt|diag-suppress|default-stream|ccbin|threads(?=[\"'=]|\s\d)"
    r"|allow-unsupported-compiler|extra-device-vectorization|Wno-deprecated-gpu-targets|res-usage|resource-usage"
    r"|fatbin|cubin|ptx|dlink|arch(?=[=\s]+(?:sm_|compute_))|arch=(?:native|all))(?![\w-])"
)
"""Flags that say by themselves that a list is meant for nvcc."""


_HOME_LIBRARIES = re.compile(r"(?i)cuda\w*[)}]/lib(64)\b")
_HOME = re.compile(rf"{HOME}(/lib64\b)?")
_CUDAS_OWN = r"(?:compat|compute-sanitizer|extras|gds|nsight[\w-]*|nvvm|samples|targets|version\.\w+)\b"
_BELOW_HOME = re.compile(rf"(?i:(?:cuda|musa|rocm)\w*)[)}}]/({_CUDAS_OWN})")
_USUAL_HOME = re.compile(
    rf"(?:/usr/local/cuda(?:-\d+(?:\.\d+)*)?|/opt/cuda)(?![\w.*?$@%[{{-]|/(?:v?\d|cuda|[$@]|{_CUDAS_OWN}))"
)
"""What another toolkit's folder can replace: no version follows, and no folder that only CUDA has."""
_PARENT = re.compile(r"""(?:[\w)}~.%*/]|\w@|[)}]["'])\Z""")
_NO_PARENT = re.compile(r"(?:-[ILR]|-isystem|\$[({](?:AT|Q|QUIET|SILENT)[)}])\Z")
"""An option, or a variable that keeps Make quiet."""
_PATH = re.compile(r"""(?:\$+[({](?:[^(){}\n]|[({][^(){}\n]*[)}])*[)}]|[^\s"';,:()])*""")
LINKED = rf"(?:{LIBRARY}|c10_cuda|torch_cuda)(?:_static)?"
_LIBRARY = re.compile(rf"(?<![\w-])-l({LINKED})(?![\w-])")
_LIBRARY_FILE = re.compile(rf"(?:(?<=lib/)|(?<=lib64/)|(?<=stubs/)|(?<=-l:))lib({LINKED})\.(?:so[.\d]*|a)(?![\w.])")
_OPAQUE = re.compile(r'\\"|\$[({][^)}]*[\s,]')
_COMPILER = re.compile(r"(?:(?<=bin/)|(?<![\w.$({/-]))nvcc(?![\w./-])")

PORTABLE_TARGETS = targets(lambda target: target.compilers and not target.vendor)
OPTION = "GPU_BACKEND"
"""What picks the backend in a portable build."""
PORTED_TEST = re.compile(rf'{OPTION} AND NOT {OPTION} STREQUAL "CUDA"|\(filter [A-Z ]+,\$\({OPTION}\)\),\)')
"""The tests of Porter's own writing that keep lines to CUDA."""
NAMED = "give each vendor an arm of its own; its `--target` with `--diff` shows most of its lines"


def toolchain(file: SourceFile) -> Toolchain | None:
    """That of the target's one vendor. Without one, build files are only reported."""
    vendor = target_of(file).vendor
    return vendor.toolchain if vendor else None


def is_portable(file: SourceFile) -> bool:
    return file.target in PORTABLE_TARGETS


def seen_for(file: SourceFile, vendor: str) -> SourceFile:
    """The file as the port for one vendor sees it."""
    return SourceFile(file.data, file.path, file.language, file.options._replace(target=vendor), file.project)


def insert_lines(file: SourceFile, lines: tuple[int, int], opening: str, closing: str) -> list[Edit]:
    """`opening` before whole lines, and the line `closing` after them."""
    is_ended = file.data.endswith((b"\n", b"\r"), 0, lines[1])
    return file.wrap(lines, opening, f"{closing}\n" if is_ended else f"\n{closing}")


def common(file: SourceFile, code: str, statement: scripts.Statement) -> Iterator[Finding]:
    """The compiler's name, the toolkit's folders and its libraries, which CMake and Make spell alike."""
    own, span = toolchain(file), (statement.start, statement.end)
    kept: set[int] = set()
    for match in _HOME.finditer(code, *span):
        if not own or _is_replaceable(code, match.start()):
            yield rename(file, match.span(), own.home + "/lib" * bool(match[1]) if own else None)
        elif path := _PATH.match(code, match.start()):
            kept.update(range(*path.span()))
            remedy = f"rewrite the whole path; the toolkit is usually in `{own.home}`"
            yield file.report(path, f"`{file.text(path.span())}` ties this build to CUDA", remedy)
    yield from (finding for finding in _members(file, code, span) if finding.start not in kept)


def _is_replaceable(code: str, start: int) -> bool:
    before = code[max(start - 20, 0) : start]
    return bool(_USUAL_HOME.match(code, start) and (_NO_PARENT.search(before) or not _PARENT.search(before)))


def _members(file: SourceFile, code: str, span: tuple[int, int]) -> Iterator[Finding]:
    own = toolchain(file)
    for match in _COMPILER.finditer(code, *span):
        yield rename(file, match.span(), own.compiler.name if own else None)
    if own:
        for match in _BELOW_HOME.finditer(code, *span):
            yield rename(file, match.span(1), None)
        for match in _HOME_LIBRARIES.finditer(code, *span):
            yield file.fix(match.span(1), f"{own.home} has `lib` and no `lib64`", file.replace(match.span(1), ""))
    for match in _LIBRARY.finditer(code, *span):
        library = own.compiler.libraries.get(match[1]) if own else None
        yield rename(file, match.span(), library and f"-l{library}")
    for match in _LIBRARY_FILE.finditer(code, *span):
        library = own.compiler.libraries.get(match[1]) if own else None
        yield rename(file, match.span(), library and f"lib{library}.so")


def rename(file: SourceFile, span: tuple[int, int], new: str | None, *more: Edit) -> Finding:
    """The fix that puts `new` in place of one of CUDA's names, or the report where there is none."""
    old = file.text(span)
    if new is not None:
        return file.fix(span, f"`{old}` is `{new}` for `--target {file.target}`", file.replace(span, new), *more)
    own = toolchain(file)
    remedy = f"{own.compiler.name}'s toolkit has no plain equivalent; remove or replace it" if own else NAMED
    return file.report(span, f"`{old}` ties this build to CUDA", remedy)


def flags(file: SourceFile, words: Sequence[re.Match[str]], gap: str = " ") -> Iterator[Finding]:
    """Respell or drop nvcc's options among the words of one command. `gap` goes between new flags."""
    texts, own = [word[0] for word in words], toolchain(file)
    for start, stop, new in nvcc.changes(texts, (own or VENDORS[ROCM].toolchain).compiler):
        span, old = (words[start].start(), words[stop - 1].end()), " ".join(texts[start:stop])
        # `common` has the libraries, and `leftovers` reports a value that cannot be taken apart.
        if _LIBRARY.fullmatch(old) or old.count("'") % 2 or (new and _OPAQUE.search(file.text(span))):
            continue
        if not own:
            yield file.report(span, f"`{old}` is an option of nvcc's alone", NAMED)
            continue
        compiler = own.compiler.name
        message = (
            f"{compiler} spells `{old}` as `{' '.join(new)}`" if new else f"dropped `{old}`, which {compiler} lacks"
        )
        if re.split("[= ]", old.lstrip("-"))[0] in nvcc.ARCHITECTURE:
            message += f"; name the GPU with `{own.architecture_flag}` or the like"
        yield file.fix(span, message, _respell(file, words[start:stop], gap.join(new)))


def _respell(file: SourceFile, words: Sequence[re.Match[str]], new: str) -> list[Edit]:
    """Word by word where a quote or a comment stands between an option and its value."""
    whole = words[0].start(), words[-1].end()
    if not new and re.fullmatch(r'[^"#]*(?:" +"[^"#]*)?', file.text(whole)):
        return [_without(file, *whole)]
    edits = [_without(file, *word.span()) for word in (words[:-1] if new else words)]
    if new:
        edits.append(Edit(*words[-1].span(), new.encode("latin-1")))
    return edits


def _without(file: SourceFile, start: int, end: int) -> Edit:
    data = file.data
    if data[start - 1 : start] == data[end : end + 1] == b'"':
        start, end = start - 1, end + 1
    line = file.lines.start(start)
    if (gap := _blanks_before(data, start)) > line:
        return Edit(gap, end, b"")
    if file.language == "make":
        # The word starts a continued line, so the line break goes with it.
        above = _blanks_before(data, line, b"\r\n")
        return Edit(_blanks_before(data, above - data.endswith(b"\\", 0, above)), end, b"")
    is_alone = not data[end : file.lines.end(end)].strip()
    return Edit(line, file.lines.end(end), b"") if is_alone else Edit(start, end, b"")


def _blanks_before(data: bytes, offset: int, blanks: bytes = b" \t") -> int:
    while offset and data[offset - 1] in blanks:
        offset -= 1
    return offset


def leftovers(file: SourceFile, code: str, statement: scripts.Statement, found: Sequence[Finding]) -> Iterator[Finding]:
    """nvcc's options that have no equivalent, or that stand where `flags` cannot rewrite them."""
    covered = {offset for each in found for offset in range(each.start, each.end)}
    for flag in NVCC_ONLY.finditer(code, statement.start, statement.end):
        if not flag[0].endswith("threads") and flag.start() not in covered:
            yield rename(file, flag.span(), None)


def for_statement(file: SourceFile, statement: scripts.Statement, found: list[Finding]) -> list[Finding]:
    """Code that already chooses among vendors keeps its text. Without a named target, one report does for all."""
    if not found or any(map(_is_ported, statement.tests)):
        return []
    vendors = frozenset().union(*map(_vendors_in, statement.tests))
    if file.target in vendors or vendors == EVERY_VENDOR:
        return []
    first = min(found, key=lambda finding: finding.start)
    if vendors:
        lacking = target_of(file).vendor or among(EVERY_VENDOR - vendors)[0]
        message = f"`{file.text(first)}` is in a choice among vendors that has no arm for {lacking.name}"
        return [file.report(first, message, f"add an arm for {lacking.toolchain.compiler.name} beside this one")]
    if not toolchain(file):
        return [first]
    return [_in_a_test(finding) for finding in found] if statement.name in scripts.TESTS else found


def chooses_vendor(statement: scripts.Statement) -> bool:
    """Whether the project already has a choice among vendors around this statement."""
    return any(map(_vendors_in, statement.tests))


@lru_cache(maxsize=256)
def _is_ported(test: str) -> bool:
    return PORTED_TEST.search(test) is not None


@lru_cache(maxsize=256)
def _vendors_in(test: str) -> frozenset[str]:
    """The vendors that a conditional's test chooses among."""
    # `hip_FOUND` is what a ported `if(CUDAToolkit_FOUND)` says, and its arm has yet to be ported.
    test = re.sub(r"\w+_FOUND\b|CMAKE_HIP_\w+", "", test).lower()
    mentions = {name: vendor.toolchain.mention for name, vendor in VENDORS.items()}
    return frozenset(name for name, word in mentions.items() if re.search(rf"(?<![a-z])(?:{word})(?![a-z])", test))


def _in_a_test(finding: Finding) -> Finding:
    """A test that came to name the vendor would pass for a choice among vendors, and hide what is left below it."""
    texts = (edit.text.decode("latin-1") for edit in finding.edits if isinstance(edit, Edit))
    return finding.withheld("change the test by hand") if any(_vendors_in(" ".join(texts))) else finding
