"""CMake's names for CUDA, and for HIP and MUSA."""

import os
import re
from collections.abc import Iterator

from porter.rule import Edit, Finding, SourceFile

from .._scripts import Statement, cmake_commands, code_of
from ._toolchain import LIBRARIES, LIBRARY, NVCC_ONLY, common, flags, for_statement, leftovers, rename

# A name that matches the first pattern is CUDA's. The first of the vendor's rows that matches all of it renames it.
_NAMES = re.compile(
    r"(?<![\w./-])(?:CUDA::\w+|CMAKE_CUDA\w*|CUDAToolkit_\w+|cuda_std_\d+|TORCH_CUDA_ARCH_LIST"
    r"|(?i:cuda_(?:add_\w+|compile\w*|include_directories|wrap_srcs|select_nvcc_arch_flags))(?=\s*\()"
    r"|CUDA_(?:FOUND|LIBRARIES|INCLUDE_DIRS|\w+_LIBRAR(?:Y|IES)|NVCC_\w+|TOOLKIT_\w+|VERSION\w*|HOST_COMPILER"
    r"|STANDARD\w*|EXTENSIONS|ARCHITECTURES|SEPARABLE_COMPILATION|RESOLVE_DEVICE_SYMBOLS|RUNTIME_LIBRARY)"
    r"|(?<=ENV\{)CUDA_(?:HOME|PATH|ROOT))(?![\w.])"
)
_RENAMES = {
    "rocm": [
        (r"(CMAKE_|)CUDA_(STANDARD|STANDARD_REQUIRED|EXTENSIONS)", r"\1HIP_\2"),
        (r"CMAKE_CUDA_(FLAGS\w*|COMPILER|COMPILER_LAUNCHER|COMPILER_LOADED|VISIBILITY_PRESET)", r"CMAKE_HIP_\1"),
        (r"cuda_std_(\d+)", r"hip_std_\1"),
        (r"CUDAToolkit_(FOUND|INCLUDE_DIRS)", r"hip_\1"),
        (r"CUDA::(?:cudart|cudart_static|cuda_driver)", "hip::host"),
        (r"CUDA::cublasLt(?:_static)?", "roc::hipblaslt"),
        (r"CUDA::cu(blas|sparse|solver)(?:_static)?", r"roc::hip\1"),
        (r"CUDA::cu(rand|fft)(?:_static)?", r"hip::hip\1"),
        (r"CUDA_(?:HOME|PATH|ROOT)", "ROCM_PATH"),
    ],
    "musa": [
        (r"CUDAToolkit_(FOUND|INCLUDE_DIRS|LIBRARY_DIR|BIN_DIR)", r"MUSAToolkit_\1"),
        (r"CUDA::cuda(rt|rt_static|_driver)", r"MUSA::musa\1"),
        (r"CUDA::cu(blas|blas_static|rand|fft|sparse|solver)", r"MUSA::mu\1"),
        (r"(?i)cuda_add_library", "musa_add_library"),
        (r"(?i)cuda_add_executable", "musa_add_executable"),
        (r"(?i)cuda_include_directories", "musa_include_directories"),
        (r"CUDA_NVCC_FLAGS", "MUSA_MCC_FLAGS"),
        (r"CUDA_(FOUND|LIBRARIES|INCLUDE_DIRS)", r"MUSA_\1"),
        (r"CUDA_(?:HOME|PATH|ROOT)", "MUSA_HOME"),
    ],
}
_PACKAGES = {"rocm": {"CUDAToolkit": "hip"}, "musa": {"CUDAToolkit": "MUSAToolkit", "CUDA": "MUSA"}}

_AS_CXX = "CMake has no MUSA language: make mcc the C++ compiler, and give .cu files `LANGUAGE CXX` and `-x musa`"
_FIND_CUDA = "FindCUDA has no twin here: use `enable_language(HIP)` and `find_package(hip)`, with plain targets"
_REMEDIES = {
    "rocm": [
        (r"\w*ARCH(ITECTURES|_LIST)", "set `CMAKE_HIP_ARCHITECTURES` to the cards' names, such as `gfx90a`"),
        (r"\w*(SEPARABLE_COMPILATION|DEVICE_SYMBOLS)", "compile and link the target with `-fgpu-rdc`"),
        (r"(?i)cuda(_\w+)?", _FIND_CUDA),
    ],
    "musa": [
        (r"\w*ARCH(ITECTURES|_LIST)", "pass mcc `--offload-arch=mp_22`, or the number of your card"),
        (r"CUDA|CMAKE_CUDA\w*|CUDA_STANDARD\w*|cuda_std_\d+|.*\.cu", _AS_CXX),
    ],
}

_PROSE = ("message", "option")
_TAKES_FLAGS = r"(?i)(?:set|set_property|(?:target|add)_compile_options)\s*\(|(?:list|string)\s*\(\s*(?:AP|PRE)PEND"
_LANGUAGE_COMMANDS = ("project", "enable_language", "check_language")
_LANGUAGE = re.compile(r"LANGUAGE\s+\"?(CUDA)\b|(?:LANGUAGE|LANG_AND_ID):(?:\w+,)*(CUDA)\b")
_PACKAGE = re.compile(r"(?i:find_package)\s*\(\s*(CUDA|CUDAToolkit|(?i:cudnn|nccl|nvshmem|tensorrt|cutlass))\b([^)]*)")
_ARGUMENT = re.compile(r'"(?:\\.|[^"\\])*"|[^\s()"]+')
_WORD = re.compile(r'(?:\$\w*\{[^{}]*\}|[^\s;"\\<>():$])+')
_SOURCE = re.compile(r"(?<![^\s;\"()])[^\s;\"()]*\.cu(?![\w.])")
_MARK_SOURCES = (
    'file(GLOB_RECURSE CU_SOURCES_FOR_HIP "${CMAKE_SOURCE_DIR}/*.cu")\n'
    "set_source_files_properties(${CU_SOURCES_FOR_HIP} PROPERTIES LANGUAGE HIP)\n"
)


def findings(file: SourceFile) -> Iterator[Finding]:
    """All that ties one CMake file to CUDA."""
    code = code_of(file.data, "cmake")
    has_met_sources = bool(re.search(r"LANGUAGE\s+(?:HIP|CUDA)|-x musa", code))
    for command in cmake_commands(code):
        if command.name in _PROSE:
            continue
        found = [*_language(file, code, command), *_package(file, code, command), *_names(file, code, command)]
        found += [*common(file, code, command), *_libraries(file, code, command), *_options(file, code, command)]
        found += list(leftovers(file, code, command, found))
        if not has_met_sources and (source := _SOURCE.search(code, command.start, command.end)):
            has_met_sources = True
            found.append(_sources(file, command, source.span()))
        yield from for_statement(file, command, found)


def _rename(file: SourceFile, span: tuple[int, int], new: str | None, *more: Edit) -> Finding:
    finding = rename(file, span, new, *more)
    rows = _REMEDIES.get(file.target, ()) if new is None else ()
    remedy = next((remedy for pattern, remedy in rows if re.fullmatch(pattern, file.text(span))), finding.remedy)
    return finding._replace(remedy=remedy)


def _before(file: SourceFile, offset: int, text: str) -> Edit:
    return file.insert(offset, text.replace("\n", "\n" + file.lines.indent(offset).decode()))


def _language(file: SourceFile, code: str, command: Statement) -> Iterator[Finding]:
    spans = [match.span(match.lastindex or 0) for match in _LANGUAGE.finditer(code, command.start, command.end)]
    if command.name in _LANGUAGE_COMMANDS:
        # The first argument of `project` is its name.
        arguments = list(_ARGUMENT.finditer(code, command.start, command.end))[1 + (command.name == "project") :]
        spans += [argument.span() for argument in arguments if argument[0].strip('"') == "CUDA"]
    return (_rename(file, span, "HIP" if file.target == "rocm" else None) for span in spans)


def _package(file: SourceFile, code: str, command: Statement) -> Iterator[Finding]:
    if match := _PACKAGE.match(code, command.start):
        # CUDA's version and components mean nothing to another toolkit.
        kept = "".join(f" {word}" for word in match[2].split() if word in ("REQUIRED", "QUIET"))
        more = [file.replace(match.span(2), kept)] if match[2].split() != kept.split() else []
        if file.target == "musa" and "MUSA_HOME}/cmake" not in code:
            more.append(_before(file, command.start, 'list(APPEND CMAKE_MODULE_PATH "$ENV{MUSA_HOME}/cmake")\n'))
        yield _rename(file, match.span(1), _PACKAGES.get(file.target, {}).get(match[1]), *more)


def _names(file: SourceFile, code: str, command: Statement) -> Iterator[Finding]:
    for match in _NAMES.finditer(code, command.start, command.end):
        rows = ((re.fullmatch(old, match[0]), new) for old, new in _RENAMES.get(file.target, ()))
        new = next((found.expand(new) for found, new in rows if found), None)
        if match[0] == "CMAKE_CUDA_COMPILER" and command.name == "set" and code[match.start() - 1] != "{":
            # CMake refuses hipcc, which is what nvcc becomes, as the compiler of its HIP language.
            new = None
        # Each of ROCm's math libraries is a package of its own.
        package = new.partition("::")[2] if new and "::hip" in new else None
        needed = f"find_package({package} REQUIRED)\n"
        more = [_before(file, command.start, needed)] if package and f"find_package({package} " not in code else []
        yield _rename(file, match.span(), new, *more)


def _libraries(file: SourceFile, code: str, command: Statement) -> Iterator[Finding]:
    if command.name in ("target_link_libraries", "link_libraries"):
        for argument in list(_ARGUMENT.finditer(code, command.start, command.end))[1 + (command.name[0] == "t") :]:
            name = argument[0].strip('"')
            is_own = re.search(rf"(?i)add_library\s*\(\s*{re.escape(name)}\s", code)
            if re.fullmatch(LIBRARY, name) and not is_own:
                yield _rename(file, argument.span(), LIBRARIES.get(file.target, {}).get(name))


def _options(file: SourceFile, code: str, command: Statement) -> Iterator[Finding]:
    text = code[command.start : command.end]
    is_for_device = NVCC_ONLY.search(text) or re.search(r"(?:CUDA|NVCC)_FLAGS|COMPILE_LANGUAGE:CUDA", text)
    if is_for_device and re.match(_TAKES_FLAGS, text):
        # Flags are either one string, as in CMAKE_CUDA_FLAGS, or a list.
        arguments = _ARGUMENT.findall(text)
        is_string = re.search(r"CMAKE_\w+_FLAGS", text) or any(re.search(r"\s-|-\S*\s", each) for each in arguments)
        yield from flags(file, list(_WORD.finditer(code, command.start, command.end)), " " if is_string else ";")


def _sources(file: SourceFile, command: Statement, span: tuple[int, int]) -> Finding:
    if file.target == "rocm" and os.path.basename(file.path).lower() == "cmakelists.txt":
        message = "CMake compiles a .cu file as HIP only once it is marked so"
        return file.fix(span, message, _before(file, command.top, _MARK_SOURCES))
    finding = _rename(file, span, None)
    is_hip = file.target == "rocm"
    return finding._replace(remedy="give the .cu files `LANGUAGE HIP` where their target is") if is_hip else finding
