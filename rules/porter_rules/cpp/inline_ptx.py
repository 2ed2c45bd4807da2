from collections.abc import Iterator

from porter.rule import CppFile, Edit, Finding, Safety, Word, cpp_rule

from .._facts.targets import CPP_TARGETS, target_of
from .._facts.vendors import titles
from ._home import building_for
from ._ptx import in_cpp, ptx_statements
from ._routes import between
from ._uses import cuda_uses


@cpp_rule("inline-ptx", targets=CPP_TARGETS, triggers=[], safety=Safety.SAFE)
def inline_ptx(file: CppFile) -> Iterator[Finding]:
    """Gives a single PTX instruction its equivalent in C++, and reports other PTX, which only NVIDIA's assembler takes.

    The generated header has `ex2`, `lg2`, `rcp`, `sqrt`, `rsqrt`, `sin`, `cos` and `tanh` in their `approx.f32` forms,
    `lop3`, `prmt`, `bfe.u32`, `bfi`, the lane's id and masks, and `ld.global` and `st.global` of 32-bit values with
    hints for the cache. A named target replaces the statement. The portable one keeps it for NVIDIA, for which it must
    stand on lines of its own, outside any macro.

    The rest is a blocker. Skipping a statement would leave its outputs unset, so Porter leaves it as it is. The host's
    and AMD's assembly is not reported.

    Before:
    ```cpp
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    ```
    After:
    ```cpp
    #if defined(__HIP_PLATFORM_AMD__) || defined(USE_MUSA)
    y = porter_ex2_ftz(x);
    #else
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
    #endif
    ```
    Reported:
    ```cpp
    __device__ void wait() { asm volatile("cp.async.wait_all;"); }
    ```
    """
    for word in file.memo(ptx_statements):
        if vendors := cuda_uses(file).live(word.start):
            message, plain = f"inline PTX does not assemble on {titles(vendors)}", in_cpp(file, word)
            if plain and (edits := _edits(file, word, *plain, vendors)):
                yield file.fix(word, message, edits)
            elif plain:
                remedy = "give the statement lines of its own, in a function, and Porter will port it"
                yield file.report(word, message, remedy, blocker=True)
            else:
                remedy = "write it in C++ or with a builtin, and keep the PTX to an `#if` arm for CUDA"
                yield file.report(word, message, remedy, blocker=True)


def _edits(file: CppFile, word: Word, plain: str, end: int, vendors: frozenset[str]) -> list[Edit]:
    if target_of(file).vendor:
        return [file.replace((word.start, end), plain)]
    code = file.code
    first, last = code.rfind(b"\n", 0, word.start) + 1, code.find(b"\n", end) + 1 or len(code)
    if code[first : word.start].strip() or code[end:last].strip() != b";":
        return []
    indent = file.lines.indent(word.start).decode()
    return between(file, (first, last), f"#if {building_for(file, vendors)}\n{indent}{plain};\n#else\n")
