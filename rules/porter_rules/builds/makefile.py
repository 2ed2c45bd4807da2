"""The lines of a Makefile that run nvcc, or feed it."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from porter.rule import Edit, Finding, Safety, SourceFile, scripts, text_rule

from .._facts.cuda import HOME_VARIABLE, header_kind
from .._facts.targets import ALL_TARGETS, target_of
from .._facts.vendor import Compiler, Vendor
from .._facts.vendors import COMPILERS, VENDORS
from ._link_inputs import DEEPEST, REFERENCE, VARIABLE, WORD, LinkInputs, automatic
from ._toolchain import (
    NVCC_ONLY,
    OPTION,
    PORTED_TEST,
    chooses_vendor,
    common,
    flags,
    for_statement,
    insert_lines,
    is_portable,
    leftovers,
    rename,
    seen_for,
    toolchain,
)

_ASSIGNMENT = re.compile(r"(?m)^[ \t]*(?:export\s+|override\s+)*([\w.-]+)[ \t]*[:+?!]*=[ \t]*")
# Targets, a colon, and the prerequisites, up to a recipe on the same line. With `=` there, it sets a variable.
_RULE = re.compile(rf"(?:{VARIABLE}|\$(?![({{])|[^$:=;])+:(?P<inputs>(?:{VARIABLE}|\$(?![({{])|[^$=;])*)(?:;|\Z)")
_HEADER = re.compile(r"(?<!\S)(?P<folder>\S*/include/)?(?P<name>[\w/]+\.h)(?!\S)")
_PROGRAM = rf"(?:[^\s@=]*/)?(?:{'|'.join(COMPILERS)})(?![\w./-])"
_HOME = re.compile(rf"\$[({{]({HOME_VARIABLE})[)}}]")
_ONLY_CUDA = f"ifeq ($(filter {' '.join(each.toolchain.backend for each in VENDORS.values())},$({OPTION})),)\n"
_COMMAND = re.compile(rf"(?<![^\s@=;]){_PROGRAM}|{REFERENCE}")
_ARGUMENTS = re.compile(r"[^;&|]*")
_NO_LINK = frozenset({"-c", "-dc", "-E", "-M", "-MM", "-S", "-ptx", "-cubin", "--version", "-V"})
_RUNTIMES = ("-lcudart", *(f"-l{each.toolchain.compiler.libraries['cudart']}" for each in VENDORS.values()))
_OTHER_INPUT = re.compile(r"\.(?:c|cc|cpp|cxx|o)$|^\$[({]\w*OBJ")


@text_rule("make-cuda", languages=["make"], targets=ALL_TARGETS, triggers=[], safety=Safety.SAFE)
def make_cuda(file: SourceFile) -> Iterator[Finding]:
    """Ports what is mechanical in a Makefile, and reports the rest.

    The compiler, its flags, the libraries and the toolkit's folder are renamed, and mcc is told that a `.cu` file is
    MUSA source and to link its runtime. hipcc gets `-x none` before objects that follow a source. Flags that the new
    compiler lacks are dropped, never a `-D`. By default the lines stay, below their ported forms, which
    `make GPU_BACKEND=HIP` or `MUSA` picks. `--target rocm` and `musa` rewrite them in place. The targets without a
    compiler report each line that ties the build to CUDA.

    Before (`--target portable`):

    ```make
    NVCC = nvcc -std=c++17 -arch=sm_80
    ```

    After:

    ```make
    ifeq ($(GPU_BACKEND),HIP)
    NVCC = hipcc -std=c++17
    else ifeq ($(GPU_BACKEND),MUSA)
    NVCC = mcc -std=c++17
    else
    NVCC = nvcc -std=c++17 -arch=sm_80
    endif
    ```

    Before (`--target rocm`):

    ```make
    NVCC ?= /usr/local/cuda/bin/nvcc
    NVCCFLAGS = -O3 -arch=sm_80 -Xcompiler -fPIC,-DFAST
    LDLIBS = -lcublas
    ```

    After:

    ```make
    NVCC ?= /opt/rocm/bin/hipcc
    NVCCFLAGS = -O3 -fPIC -DFAST
    LDLIBS = -lhipblas
    ```

    Variables keep their names. A conditional that already chooses among vendors stays as it is.
    """
    lines = _Lines(file)
    if is_portable(file):
        yield from _portable(file, lines)
    else:
        for line in lines.all:
            yield from for_statement(file, line, lines.findings(file, line))


class _Command(NamedTuple):
    """A run of the device compiler, before or after its renaming, or of a variable for it."""

    start: int
    arguments: int
    end: int


class _Lines:
    """A Makefile's lines."""

    def __init__(self, file: SourceFile) -> None:
        self.code = code = scripts.code_of(file.data, "make")
        self.all: list[scripts.Statement] = []
        self.in_define: set[scripts.Statement] = set()
        self._compilers = {
            "NVCC",
            *re.findall(rf"{_ASSIGNMENT.pattern}(?:ccache\s+|\$\(shell which\s+)?{_PROGRAM}", code),
        }
        self._inputs: dict[scripts.Statement, list[str]] = {}
        self._values: dict[str, list[str]] = {}
        self._link_inputs = LinkInputs(self._values)
        self._modes: dict[tuple[str, int], set[str]] = {}
        self._rules: dict[scripts.Statement, re.Match[str]] = {}
        inputs: list[str] = []
        depth = 0
        for line in scripts.make_lines(code):
            text = code[line.start : line.end]
            depth += (line.name == "define") - (line.name == "endef")
            if assignment := _ASSIGNMENT.match(text):
                self._values.setdefault(assignment[1], []).append(text[assignment.end() :])
            if line.name and line.name not in scripts.TESTS and (rule := _RULE.match(code, line.start, line.end)):
                inputs = re.split(r":(?![^(]*\))", rule["inputs"])[-1].partition("|")[0].replace("\\", " ").split()
                self._rules[line] = rule
            self.all.append(line)
            self._inputs[line] = inputs
            self.in_define.update([line] * (depth > 0))

    def findings(self, file: SourceFile, line: scripts.Statement) -> list[Finding]:
        """What the file's target has to say of a line."""
        if (rule := self._rules.get(line)) is None:
            return self._of_command(file, line, self._inputs[line])
        inputs = line._replace(start=rule.start("inputs"), end=rule.end("inputs"))
        recipe = line._replace(start=rule.end(), name="")
        # A target may be called `nvcc`.
        found = [each for each in common(file, self.code, inputs) if not _is_bare_compiler(self.code, each)]
        found += [*self._homes(file, inputs), *_headers(file, self.code, inputs)]
        return found + self._of_command(file, recipe, self._inputs[line])

    def _homes(self, file: SourceFile, line: scripts.Statement) -> list[Finding]:
        own = toolchain(file)
        homes = (home for home in _HOME.finditer(self.code, line.start, line.end) if home[1] not in self._values)
        return [rename(file, home.span(1), own.home_variable if own else None) for home in homes]

    def _of_command(self, file: SourceFile, line: scripts.Statement, inputs: list[str]) -> list[Finding]:
        code, own = self.code, toolchain(file)
        commands = list(self._commands(line))
        found = [*common(file, code, line), *_options(file, code, line, commands)]
        found += list(leftovers(file, code, line, found))
        found += self._homes(file, line)
        found += _headers(file, code, line) if line.name else ()
        if own is None or line.name:
            return found
        for command in commands:
            modes = self._modes_in(code[command.start : command.end], DEEPEST)
            links = _NO_LINK.isdisjoint(modes)
            words = list(WORD.finditer(code, command.arguments, command.end))
            if own.knows_cu_files:
                found += self._link_inputs.findings(file, words, inputs, own.compiler) if links else ()
            else:
                found += _marks(file, words, command, inputs, own.compiler, links)
                found += _runtime(file, code, command, modes, own.compiler) if links else ()
        return found

    def _commands(self, line: scripts.Statement) -> Iterator[_Command]:
        end = line.start
        for match in _COMMAND.finditer(self.code, line.start, line.end):
            if match.start() >= end and (match[1] is None or match[1] in self._compilers):
                end = next(_ARGUMENTS.finditer(self.code, match.end(), line.end)).end()
                yield _Command(*match.span(), end)

    def _modes_in(self, text: str, depth: int) -> set[str]:
        """The flags that say whether a command links, and which runtime, with all that any line gives its variables."""
        found = {word for word in text.split() if word in _NO_LINK or word.startswith(_RUNTIMES)}
        for name in re.findall(REFERENCE, text) if depth else ():
            if (name, depth) not in self._modes:
                self._modes[name, depth] = self._modes_in(" ".join(self._values.get(name, ())), depth - 1)
            found |= self._modes[name, depth]
        return found


def _is_bare_compiler(code: str, finding: Finding) -> bool:
    return code[finding.start : finding.end] == "nvcc" and code[finding.start - 1] != "/"


def _headers(file: SourceFile, code: str, line: scripts.Statement) -> Iterator[Finding]:
    """The toolkit's headers among prerequisites, or in a variable. make stops at one that is not there."""
    vendor = target_of(file).vendor
    for match in _HEADER.finditer(code, line.start, line.end):
        if not header_kind(match["name"]):
            continue
        if match["folder"] and re.search(rf"(?i)cuda|{'|'.join(VENDORS)}", match["folder"]):
            if (new := vendor.cpp.header(match["name"]) if vendor else None) != match["name"]:
                yield rename(file, match.span("name"), new)
        elif not match["folder"] and match["name"].startswith("cu") and match["name"] not in file.memo(_own_headers):
            remedy = "take it out of the prerequisites, unless the build makes it"
            yield file.report(match, f"other vendors' toolkits have no `{match[0]}`", remedy)


def _own_headers(file: SourceFile) -> set[str]:
    return set(map(os.path.basename, file.project.files("cpp")))


class _Need(NamedTuple):
    """A line that some vendors spell otherwise."""

    line: scripts.Statement
    first: Finding
    tests: set[str]
    is_for_nvcc: bool
    """All that it does is to add flags which the others lack."""


def _portable(file: SourceFile, lines: _Lines) -> Iterator[Finding]:
    """Lines are copied into an arm for each vendor that needs one, and the next pass ports each copy for its vendor."""
    views = {_test(vendor): seen_for(file, name) for name, vendor in VENDORS.items()}
    is_taken = _is_taken(lines.code)
    groups: list[list[_Need]] = []
    for line in lines.all:
        if not is_taken and any(map(_names_option, line.tests)):
            if view := next((view for test, view in views.items() if any(test in arm for arm in line.arms)), None):
                yield from (*lines.findings(view, line), *_defaults(view, lines.code, line))
            continue
        found = {test: each for test, view in views.items() if (each := lines.findings(view, line))}
        findings = sorted((finding for each in found.values() for finding in each), key=lambda each: each.start)
        can_copy = not (is_taken or chooses_vendor(line) or line.name in scripts.TESTS or line in lines.in_define)
        if not (can_copy and any(finding.edits for finding in findings)):
            yield from for_statement(file, line, lines.findings(file, line))
            continue
        need = _Need(line, findings[0], set(found), _only_adds_dropped(lines.code, line, findings))
        last = groups[-1][-1] if groups else None
        if last and last.is_for_nvcc == need.is_for_nvcc and lines.code[last.line.end : line.start] in ("\n", "\r\n"):
            groups[-1].append(need)
        else:
            groups.append([need])
    for group in groups:
        first, start, end = group[0].first, group[0].line.start, group[-1].line.end
        copy = file.text((start, end)).replace("\r\n", "\n")
        tests = [test for test in views if any(test in need.tests for need in group)]
        opening = _ONLY_CUDA if group[0].is_for_nvcc else "else ".join(f"{test}\n{copy}\n" for test in tests) + "else\n"
        message = f"`{file.text(first)}` ties this build to CUDA; `make {OPTION}=...` will pick the backend"
        yield file.fix(first, message, insert_lines(file, (start, file.lines.end(end - 1)), opening, "endif"))


def _only_adds_dropped(code: str, line: scripts.Statement, findings: list[Finding]) -> bool:
    left = set(range(line.start, line.end))
    for edit in (edit for finding in findings for edit in finding.edits):
        left.difference_update(range(edit.start, edit.end) if isinstance(edit, Edit) and not edit.text else ())
    return re.fullmatch(r"\s*[\w.-]+\s*\+=\s*", "".join(code[at] for at in sorted(left))) is not None


@lru_cache(maxsize=256)
def _names_option(test: str) -> bool:
    return OPTION in test


def _builds_c(file: SourceFile) -> bool:
    return re.search(r"(?m)^[^:\n]*:.*\.c\b", scripts.code_of(file.data, "make")) is not None


def _test(vendor: Vendor) -> str:
    return f"ifeq ($({OPTION}),{vendor.toolchain.backend})"


def _is_taken(code: str) -> bool:
    """Whether the Makefile does anything with the option that Porter would not have written."""
    for vendor in VENDORS.values():
        code = code.replace(_test(vendor), "")
    return OPTION in PORTED_TEST.sub("", code)


def _defaults(file: SourceFile, code: str, line: scripts.Statement) -> Iterator[Finding]:
    """What portable sources need of another vendor's build: nvcc's C++17, and the vendor's macro for host code."""
    vendor, span = VENDORS[file.target], (line.start, line.end)
    own, macro = vendor.toolchain, f"-D{vendor.cpp.build_macro}"
    compiler = re.compile(rf"(?:[=;&][ \t]*@?|^\t@?)(?:\S*/)?{own.compiler.name}(?!\S)", re.MULTILINE).search(
        code, *span
    )
    # A later `-std` overrides this one. C takes none for C++.
    if compiler and not re.search(r"-std\b|\.c\b", code[slice(*span)]) and not file.memo(_builds_c):
        yield file.fix(compiler, "nvcc compiles C++17 unasked", file.insert(compiler.end(), " -std=c++17"))
    folder = re.compile(rf"(?i)(?:-I|-isystem) ?\S*(?:cuda|{re.escape(own.home)}|{own.home_variable})\S*").search(
        code, *span
    )
    if folder and macro not in code[slice(*span)]:
        yield file.fix(folder, f"host code knows {vendor.title} by `{macro}`", file.insert(folder.end(), f" {macro}"))


def _options(file: SourceFile, code: str, line: scripts.Statement, commands: list[_Command]) -> Iterator[Finding]:
    spans = [(command.arguments, command.end) for command in commands]
    assignment = _ASSIGNMENT.match(code, line.start, line.end)
    if assignment and not spans:
        is_for_nvcc = re.search(r"NVCC|NVFLAGS|CU(DA)?_?FLAGS", assignment[1])
        if is_for_nvcc or NVCC_ONLY.search(code, line.start, line.end):
            spans = [(assignment.end(), line.end)]
    for span in spans:
        yield from flags(file, list(WORD.finditer(code, *span)))


def _runtime(file: SourceFile, code: str, command: _Command, modes: set[str], compiler: Compiler) -> Iterator[Finding]:
    """For a compiler that links no runtime unasked."""
    flag, text = f"-l{compiler.libraries['cudart']}", code[command.start : command.end]
    if len(text.split()) > 1 and not any(word.startswith(("-lcudart", flag)) for word in modes):
        end = command.start + len(re.split(r"\s\d?>", text)[0].rstrip(" \t\r\n\\"))
        yield file.fix(
            command, f"nvcc links its runtime unasked, and {compiler.name} does not", file.insert(end, f" {flag}")
        )


def _marks(
    file: SourceFile, words: list[re.Match[str]], command: _Command, inputs: list[str], compiler: Compiler, links: bool
) -> Iterator[Finding]:
    """For a compiler that does not know a `.cu` file by its name."""
    texts = {word[0] for word in words}
    if compiler.language in texts or "cu" in texts:
        return
    files = {word: automatic(inputs).get(word[0], [word[0]]) for word in words}
    sources = {word: names for word, names in files.items() if any(name.endswith(".cu") for name in names)}
    has_other_inputs = any(_OTHER_INPUT.search(name) for names in files.values() for name in names)
    message = f"{compiler.name} needs `-x {compiler.language}` before a .cu file"
    if sources and all(name.endswith(".cu") for names in sources.values() for name in names):
        # The option holds for every later input, and a variable further on may name objects.
        edits = [edit for word in sources for edit in file.wrap(word, f"-x {compiler.language} ", " -x none" * links)]
        yield file.fix(next(iter(sources)), message, [edit for edit in edits if edit.text])
    elif sources or (("-o" in texts or not links) and not has_other_inputs):
        yield file.report(command, message, "add it if there is one here, and `-x none` before other inputs")
