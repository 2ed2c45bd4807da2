"""CUDA's toolchain in build files, and what takes its place. The flag table is the one that `prt.build` uses."""

import re
from collections.abc import Iterator, Sequence

from porter.bundled import runtime_module
from porter.rule import Edit, Finding, SourceFile

from .._scripts import TESTS, Statement, vendors_in

_FLAGS = runtime_module("build._flags")
COMPILERS: dict[str, str] = _FLAGS.COMPILERS
LIBRARIES: dict[str, dict[str, str]] = _FLAGS.LIBRARIES

NVCC_ONLY = re.compile(
    r"(?<![\w-])--?(?:gencode|generate-code|generate-line-info|gpu-architecture|expt-[\w-]+|extended-lambda"
    r"|use_fast_math|lineinfo|maxrregcount|X(?:compiler|ptxas|cudafe|fatbin|nvlink)|(?:compiler|ptxas)-options|rdc"
    r"|relocatable-device-code|fmad|ftz|prec-div|prec-sqrt|diag-suppress|default-stream|ccbin|threads(?=[\"'=]|\s\d)"
    r"|allow-unsupported-compiler|extra-device-vectorization|Wno-deprecated-gpu-targets|res-usage|resource-usage"
    r"|fatbin|cubin|ptx|dlink|arch(?=[=\s]+(?:sm_|compute_))|arch=(?:native|all))(?![\w-])"
)
"""Flags that say by themselves that a list is meant for nvcc."""

HOMES = {"musa": "/usr/local/musa", "rocm": "/opt/rocm"}
ARCHITECTURES = {"musa": "--offload-arch=mp_22", "rocm": "--offload-arch=gfx90a"}

_HOME = re.compile(r"(/usr/local/cuda(?:-[\d.]+)?|/opt/cuda)(?![\w.-])(/lib64\b)?")
_HOME_LIBRARIES = re.compile(r"(?i)cuda\w*[)}]/lib(64)\b")
LIBRARY = (
    r"(?:cuda(?:rt|devrt)?|cu(?:blas(?:Lt)?|rand|fftw?|sparse(?:Lt)?|solver|dnn|libos|pti|tensor|file)|nccl|nvrtc"
    r"|nvjpeg|nvToolsExt|nvJitLink|nvidia-ml|nvinfer|nvshmem(?:_host|_device)?|c10_cuda|torch_cuda)(?:_static)?"
)
_LIBRARY = re.compile(rf"(?<![\w-])-l({LIBRARY})(?![\w-])")
_OPAQUE = re.compile(r'\\"|\$[({][^)}]*[\s,]')
_COMPILER = re.compile(r"(?:(?<=bin/)|(?<![\w.$({/-]))nvcc(?![\w./-])")

NAMED = "give each vendor an arm of its own; `--target musa` or `rocm` with `--diff` shows most of its lines"


def common(file: SourceFile, code: str, statement: Statement) -> Iterator[Finding]:
    """The compiler's name, the toolkit's folders and `-l` flags, which CMake and Make spell alike."""
    vendor, span = file.target, (statement.start, statement.end)
    for match in _COMPILER.finditer(code, *span):
        yield rename(file, match.span(), COMPILERS.get(vendor))
    for match in _HOME.finditer(code, *span):
        yield rename(file, match.span(), HOMES[vendor] + "/lib" * bool(match[2]) if vendor in HOMES else None)
    for match in _HOME_LIBRARIES.finditer(code, *span):
        if vendor in HOMES and not _HOME.search(code, *span):
            yield file.fix(match.span(1), f"{HOMES[vendor]} has `lib` and no `lib64`", file.replace(match.span(1), ""))
    for match in _LIBRARY.finditer(code, *span):
        library = LIBRARIES.get(vendor, {}).get(match[1])
        yield rename(file, match.span(), library and f"-l{library}")


def rename(file: SourceFile, span: tuple[int, int], new: str | None, *more: Edit) -> Finding:
    """The fix that puts `new` in place of one of CUDA's names, or the report where there is none."""
    old = file.text(span)
    if new is not None:
        return file.fix(span, f"`{old}` is `{new}` for `--target {file.target}`", file.replace(span, new), *more)
    remedy = f"{COMPILERS[file.target]}'s toolkit has no plain twin; remove or replace it" if is_named(file) else NAMED
    return file.report(span, f"`{old}` ties this build to CUDA", remedy)


def is_named(file: SourceFile) -> bool:
    """Whether the target is one vendor, so that build files can be rewritten."""
    return file.target in COMPILERS


def flags(file: SourceFile, words: Sequence[re.Match[str]], gap: str = " ") -> Iterator[Finding]:
    """Respell or drop nvcc's options among the words of one command. `gap` goes between new flags."""
    texts = [word[0] for word in words]
    for start, stop, new in _FLAGS.changes(texts, file.target if is_named(file) else "rocm"):
        span, old = (words[start].start(), words[stop - 1].end()), " ".join(texts[start:stop])
        # `common` has the libraries, and `leftovers` reports a value that cannot be taken apart.
        if _LIBRARY.fullmatch(old) or old.count("'") % 2 or (new and _OPAQUE.search(file.text(span))):
            continue
        if not is_named(file):
            yield file.report(span, f"`{old}` is an option of nvcc's alone", NAMED)
            continue
        compiler = COMPILERS[file.target]
        message = (
            f"{compiler} spells `{old}` as `{' '.join(new)}`" if new else f"dropped `{old}`, which {compiler} lacks"
        )
        if re.split("[= ]", old.lstrip("-"))[0] in _FLAGS.ARCHITECTURE:
            message += f"; name the card with `{ARCHITECTURES[file.target]}` or the like"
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
    if before := data[line:start].rstrip(b" \t"):
        return Edit(line + len(before), end, b"")
    if file.language == "make":
        # The word starts a continued line, so the line break goes with it.
        return Edit(len(data[:line].rstrip(b"\r\n").removesuffix(b"\\").rstrip(b" \t")), end, b"")
    is_alone = not data[end : file.lines.end(end)].strip()
    return Edit(line, file.lines.end(end), b"") if is_alone else Edit(start, end, b"")


def leftovers(file: SourceFile, code: str, statement: Statement, found: Sequence[Finding]) -> Iterator[Finding]:
    """nvcc's options that have no twin, or that stand where `flags` cannot rewrite them."""
    for flag in NVCC_ONLY.finditer(code, statement.start, statement.end):
        if not flag[0].endswith("threads") and not any(each.start <= flag.start() < each.end for each in found):
            yield rename(file, flag.span(), None)


def for_statement(file: SourceFile, statement: Statement, found: list[Finding]) -> list[Finding]:
    """Code that already chooses among vendors keeps its text. Without a named target, one report does for all."""
    if not found or (statement.vendors and (file.target in statement.vendors or len(statement.vendors) > 1)):
        return []
    first = min(found, key=lambda finding: finding.start)
    if statement.vendors:
        lacking = file.target if is_named(file) else "musa" if "rocm" in statement.vendors else "rocm"
        message = f"`{file.text(first)}` is in a choice among vendors that has no arm for {lacking}"
        return [file.report(first, message, f"add an arm for {COMPILERS[lacking]} beside this one")]
    if not is_named(file):
        return [first]
    return [_in_a_test(finding) for finding in found] if statement.name in TESTS else found


def _in_a_test(finding: Finding) -> Finding:
    """A test that came to name the vendor would pass for a choice among vendors, and hide what is left below it."""
    texts = (edit.text.decode("latin-1") for edit in finding.edits if isinstance(edit, Edit))
    return finding.withheld("change the test by hand") if any(vendors_in(" ".join(texts))) else finding
