"""CMake's names for CUDA, and for HIP and MUSA."""

import os
import re
from collections.abc import Iterator

from porter.rule import Edit, Finding, Generated, Options, Project, Safety, SourceFile, project_rule, scripts, text_rule

from .._facts.cuda import HOME_VARIABLE
from .._facts.targets import ALL_TARGETS
from ._cmake_module import give_way, modules, stands_in_for
from ._toolchain import (
    LINKED,
    NVCC_ONLY,
    OPTION,
    PORTABLE_TARGETS,
    chooses_vendor,
    common,
    flags,
    for_statement,
    is_portable,
    leftovers,
    rename,
    toolchain,
)

# A name that matches the first pattern is CUDA's. The first of the vendor's rows that matches all of it renames it.
_NAMES = re.compile(
    r"(?<![\w./-])(?:CUDA::\w+|CMAKE_CUDA\w*|CUDAToolkit_\w+|cuda_std_\d+|TORCH_CUDA_ARCH_LIST"
    r"|(?i:cuda_(?:add_\w+|compile\w*|include_directories|wrap_srcs|select_nvcc_arch_flags))(?=\s*\()"
    r"|CUDA_(?:FOUND|LIBRARIES|INCLUDE_DIRS|\w+_LIBRAR(?:Y|IES)|NVCC_\w+|TOOLKIT_\w+|VERSION\w*|HOST_COMPILER"
    r"|STANDARD\w*|EXTENSIONS|ARCHITECTURES|SEPARABLE_COMPILATION|RESOLVE_DEVICE_SYMBOLS|RUNTIME_LIBRARY)"
    rf"|(?<=ENV\{{){HOME_VARIABLE})(?![\w.])"
)


_PROSE = ("message", "option")
_TAKES_FLAGS = (
    r"(?i)(?:set|set_property|(?:target|add)_compile_options|cuda_add_\w+)\s*\(|(?:list|string)\s*\(\s*(?:AP|PRE)PEND"
)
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


@text_rule("cmake-cuda", languages=["cmake"], targets=ALL_TARGETS, triggers=[], safety=Safety.SAFE)
def cmake_cuda(file: SourceFile) -> Iterator[Finding]:
    """Ports a CMake build, and reports what ties it to CUDA beyond that.

    By default the commands that ask for the CUDA language or toolkit go into an `else`. With `-DGPU_BACKEND=HIP` or
    `MUSA` the generated `porter_gpu.cmake` stands in for them, and the project's other commands stay as they are.

    For `--target rocm` the CUDA language becomes HIP, which needs CMake 3.21, and `.cu` files are marked as HIP
    sources. For `musa` the packages, libraries and flags are renamed. CMake has no MUSA language, so that part is
    reported. The targets without a compiler report each command that ties the build to CUDA.

    Before (`--target portable`):

    ```cmake
    project(app LANGUAGES CXX CUDA)
    ```

    After:

    ```cmake
    if(GPU_BACKEND AND NOT GPU_BACKEND STREQUAL "CUDA")
      project(app LANGUAGES CXX)
      include("${CMAKE_CURRENT_LIST_DIR}/porter_gpu.cmake")
    else()
      project(app LANGUAGES CXX CUDA)
    endif()
    ```

    Before (`--target rocm`):

    ```cmake
    find_package(CUDAToolkit REQUIRED)
    target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-DFAST>)
    target_link_libraries(app PRIVATE CUDA::cudart)
    ```

    After:

    ```cmake
    find_package(hip REQUIRED)
    target_compile_options(app PRIVATE $<$<COMPILE_LANGUAGE:HIP>:-DFAST>)
    target_link_libraries(app PRIVATE hip::host)
    ```

    The project's own variables, comments and messages stay. So does an `if` that already chooses among vendors.
    """
    code = file.memo(_code)
    has_met_sources = bool(re.search(r"LANGUAGE\s+(?:HIP|CUDA)|-x musa", code))
    for command in scripts.cmake_commands(code):
        if command.name in _PROSE:
            continue
        found = [*_language(file, code, command), *_package(file, code, command), *_names(file, code, command)]
        found += [*common(file, code, command), *_libraries(file, code, command), *_options(file, code, command)]
        found += list(leftovers(file, code, command, found))
        if not has_met_sources and (source := _SOURCE.search(code, command.start, command.end)):
            has_met_sources = True
            found.append(_sources(file, command, source.span()))
        if is_portable(file) and not chooses_vendor(command):
            found = _portable(file, code, command, found)
        yield from for_statement(file, command, found)


@project_rule("cmake-module", languages=["cmake"], targets=PORTABLE_TARGETS)
def cmake_module(project: Project, options: Options) -> Iterator[Generated]:
    """Writes the `porter_gpu.cmake` that a ported CMake build includes on other vendors, and keeps it up to date.

    It enables the vendor's compiler for the `.cu` sources of every target, respells their nvcc flags, and defines the
    `CUDA::` targets and FindCUDA's commands in terms of the vendor's libraries. It needs CMake 3.21. Commit it.
    """
    return modules(project)


def _portable(file: SourceFile, code: str, command: scripts.Statement, found: list[Finding]) -> list[Finding]:
    """The fix for a command that asks for CUDA, or else the findings that the generated module does not settle."""
    is_package = command.name == "find_package"
    asks = [each for each in found if file.text(each).strip('"') in ("CUDA", "CUDAToolkit")]
    if asks and (is_package or command.name in _LANGUAGE_COMMANDS):
        return [give_way(file, code, command, file.span(asks[0]))]
    is_flags = re.match(_TAKES_FLAGS, code[command.start : command.end]) and not file.memo(_is_custom)
    respelt = {file.span(each) for each in _options(file, code, command)} if is_flags else set()
    left = [each for each in found if file.span(each) not in respelt and not stands_in_for(file.text(each).strip('"'))]
    return [each._replace(remedy=f"give it an arm for each value of `{OPTION}`") for each in left]


def _code(file: SourceFile) -> str:
    return scripts.code_of(file.data, "cmake")


def _own_libraries(file: SourceFile) -> set[str]:
    return set(re.findall(r"add_library\s*\(\s*(\S+)", file.memo(_code).lower()))


def _packages(file: SourceFile) -> set[str]:
    return set(re.findall(r"find_package\((\w+) ", file.memo(_code)))


def _module_homes(file: SourceFile) -> set[str]:
    """The variables whose `cmake` folder the file names."""
    return set(re.findall(r"\{(\w+)\}/cmake", file.memo(_code)))


def _is_custom(file: SourceFile) -> bool:
    """Whether flags may go to a command that the project writes out itself, where the module does not see them."""
    return re.search(r"COMMAND\s+\S*(?:nvcc|NVCC|CUDA_COMPILER)", file.memo(_code)) is not None


def _rename(file: SourceFile, span: tuple[int, int], new: str | None, *more: Edit) -> Finding:
    finding = rename(file, span, new, *more)
    rows = own.cmake_remedies if new is None and (own := toolchain(file)) else ()
    remedy = next((remedy for pattern, remedy in rows if re.fullmatch(pattern, file.text(span))), finding.remedy)
    return finding._replace(remedy=remedy)


def _before(file: SourceFile, offset: int, text: str) -> Edit:
    return file.insert(offset, text.replace("\n", "\n" + file.lines.indent(offset).decode()))


def _language(file: SourceFile, code: str, command: scripts.Statement) -> Iterator[Finding]:
    spans = [match.span(match.lastindex or 0) for match in _LANGUAGE.finditer(code, command.start, command.end)]
    if command.name in _LANGUAGE_COMMANDS:
        # The first argument of `project` is its name.
        arguments = list(_ARGUMENT.finditer(code, command.start, command.end))[1 + (command.name == "project") :]
        spans += [argument.span() for argument in arguments if argument[0].strip('"') == "CUDA"]
    own = toolchain(file)
    return (_rename(file, span, own.cmake_language if own else None) for span in spans)


def _package(file: SourceFile, code: str, command: scripts.Statement) -> Iterator[Finding]:
    if match := _PACKAGE.match(code, command.start):
        # CUDA's version and components mean nothing to another toolkit.
        kept = "".join(f" {word}" for word in match[2].split() if word in ("REQUIRED", "QUIET"))
        more = [file.replace(match.span(2), kept)] if match[2].split() != kept.split() else []
        own = toolchain(file)
        if own and own.cmake_modules and own.home_variable not in file.memo(_module_homes):
            modules = f"{own.home_variable}}}/cmake"
            more.append(_before(file, command.start, f'list(APPEND CMAKE_MODULE_PATH "$ENV{{{modules}")\n'))
        yield _rename(file, match.span(1), own.cmake_packages.get(match[1]) if own else None, *more)


def _names(file: SourceFile, code: str, command: scripts.Statement) -> Iterator[Finding]:
    renames = (*own.cmake_names, (HOME_VARIABLE, own.home_variable)) if (own := toolchain(file)) else ()
    for match in _NAMES.finditer(code, command.start, command.end):
        rows = ((re.fullmatch(old, match[0]), new) for old, new in renames)
        new = next((found.expand(new) for found, new in rows if found), None)
        if match[0] == "CMAKE_CUDA_COMPILER" and command.name == "set" and code[match.start() - 1] != "{":
            # CMake refuses hipcc, which is what nvcc becomes, as the compiler of its HIP language.
            new = None
        # Each of ROCm's math libraries is a package of its own.
        package = new.partition("::")[2] if new and "::hip" in new else None
        needed = f"find_package({package} REQUIRED)\n"
        more = [_before(file, command.start, needed)] if package and package not in file.memo(_packages) else []
        yield _rename(file, match.span(), new, *more)


def _libraries(file: SourceFile, code: str, command: scripts.Statement) -> Iterator[Finding]:
    if command.name in ("target_link_libraries", "link_libraries"):
        for argument in list(_ARGUMENT.finditer(code, command.start, command.end))[1 + (command.name[0] == "t") :]:
            name = argument[0].strip('"')
            if re.fullmatch(LINKED, name) and name.lower() not in file.memo(_own_libraries):
                own = toolchain(file)
                yield _rename(file, argument.span(), own.compiler.libraries.get(name) if own else None)


def _options(file: SourceFile, code: str, command: scripts.Statement) -> Iterator[Finding]:
    text = code[command.start : command.end]
    is_for_device = NVCC_ONLY.search(text) or re.search(r"(?:CUDA|NVCC)_FLAGS|COMPILE_LANGUAGE:CUDA", text)
    if is_for_device and re.match(_TAKES_FLAGS, text):
        # Flags are either one string, as in CMAKE_CUDA_FLAGS, or a list.
        arguments = _ARGUMENT.findall(text)
        is_string = re.search(r"CMAKE_\w+_FLAGS", text) or any(re.search(r"\s-|-\S*\s", each) for each in arguments)
        yield from flags(file, list(_WORD.finditer(code, command.start, command.end)), " " if is_string else ";")


def _sources(file: SourceFile, command: scripts.Statement, span: tuple[int, int]) -> Finding:
    language = own.cmake_language if (own := toolchain(file)) else None
    if language and os.path.basename(file.path).lower() == "cmakelists.txt":
        message = f"CMake compiles a .cu file as {language} only once it is marked so"
        return file.fix(span, message, _before(file, command.top, _MARK_SOURCES.replace("HIP", language)))
    return _rename(file, span, None)
