"""The lines of a Makefile that run nvcc, or feed it."""

import re
from collections.abc import Iterator

from porter.rule import Finding, SourceFile

from .._scripts import TESTS, Statement, code_of, make_lines
from ._toolchain import NVCC_ONLY, common, flags, for_statement, leftovers, rename

_VARIABLE = r"\$[({](?:[^(){}]|[({][^(){}]*[)}])*[)}]"
_WORD = re.compile(rf"""(?:{_VARIABLE}|"[^"\r\n]*"|'[^'\r\n]*'|\\(?![\r\n])|[^\s\\;&|()])+""")
_ASSIGNMENT = re.compile(r"(?m)^[ \t]*(?:export\s+|override\s+)*([\w.-]+)[ \t]*[:+?!]*=[ \t]*")
_PROGRAM = r"(?:[^\s@=]*/)?(?:nvcc|hipcc|mcc)(?![\w./-])"
_HOME = re.compile(r"\$[({](CUDA_(?:HOME|PATH|ROOT))[)}]")
_HOMES = {"musa": "MUSA_HOME", "rocm": "ROCM_PATH"}
_OTHER_INPUTS = (".c", ".cc", ".cpp", ".cxx", ".o")


def findings(file: SourceFile) -> Iterator[Finding]:
    """All that ties one Makefile to CUDA."""
    code = code_of(file.data, "make")
    compiler, assigned = _compiler(code), set(_ASSIGNMENT.findall(code))
    inputs: list[str] = []
    for line in make_lines(code):
        text = code[line.start : line.end]
        if line.name and line.name not in TESTS and "=" not in text and ":" in text:
            inputs = text.rpartition(":")[2].partition("|")[0].replace("\\", " ").split()
            continue
        commands = list(compiler.finditer(code, line.start, line.end))
        found = [*common(file, code, line), *_options(file, code, line, commands)]
        found += list(leftovers(file, code, line, found))
        homes = (home for home in _HOME.finditer(code, line.start, line.end) if home[1] not in assigned)
        found += [rename(file, home.span(1), _HOMES.get(file.target)) for home in homes]
        if file.target == "musa" and not line.name:
            found += [finding for command in commands for finding in _for_mcc(file, code, command, inputs)]
        yield from for_statement(file, line, found)


def _compiler(code: str) -> re.Pattern[str]:
    """The device compiler, before or after its renaming, or a variable for it. Group 1 is its arguments."""
    holders = re.findall(rf"{_ASSIGNMENT.pattern}(?:ccache\s+|\$\(shell which\s+)?{_PROGRAM}", code)
    variables = "|".join(map(re.escape, sorted({"NVCC", *holders})))
    return re.compile(rf"(?:(?<![^\s@=]){_PROGRAM}|\$[({{](?:{variables})[)}}])([^;&|]*)")


def _options(file: SourceFile, code: str, line: Statement, commands: list[re.Match[str]]) -> Iterator[Finding]:
    spans = [command.span(1) for command in commands]
    assignment = _ASSIGNMENT.match(code, line.start, line.end)
    if assignment and not spans:
        is_for_nvcc = re.search(r"NVCC|NVFLAGS|CU(DA)?_?FLAGS", assignment[1])
        if is_for_nvcc or NVCC_ONLY.search(code, line.start, line.end):
            spans = [(assignment.end(), line.end)]
    for span in spans:
        yield from flags(file, list(_WORD.finditer(code, *span)))


def _for_mcc(file: SourceFile, code: str, command: re.Match[str], inputs: list[str]) -> Iterator[Finding]:
    """Unlike hipcc, mcc does not know a `.cu` file by its name, and unlike nvcc it links no runtime unasked."""
    words = list(_WORD.finditer(code, *command.span(1)))
    texts = {word[0] for word in words}
    links = not texts & {"-c", "-dc"}
    if links and "-o" in texts and not re.search(r"-l(cuda|musa)rt", code):
        yield file.report(command.span(), "nvcc links its runtime unasked, and mcc may not", "add `-lmusart`")
    if "musa" in texts or "cu" in texts:
        return
    automatic = {"$<": inputs[:1], "$^": inputs, "$+": inputs, "$?": inputs}
    files = {word: automatic.get(word[0], [word[0]]) for word in words}
    sources = {word: names for word, names in files.items() if any(name.endswith(".cu") for name in names)}
    has_other_inputs = any(name.endswith(_OTHER_INPUTS) for names in files.values() for name in names)
    message = "mcc needs `-x musa` before a .cu file"
    if sources and all(name.endswith(".cu") for names in sources.values() for name in names):
        # The option holds for every later input, and a variable further on may name objects.
        edits = [edit for word in sources for edit in file.wrap(word, "-x musa ", " -x none" * links)]
        yield file.fix(next(iter(sources)), message, [edit for edit in edits if edit.text])
    elif sources or (("-o" in texts or not links) and not has_other_inputs):
        yield file.report(command.span(), message, "add it if there is one here, and `-x none` before other inputs")
