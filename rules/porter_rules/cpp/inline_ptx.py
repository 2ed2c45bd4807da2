from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from . import GPU_TARGETS
from ._known import titles
from ._ptx import ptx_statements
from ._survey import survey


@cpp_rule("inline-ptx", targets=GPU_TARGETS, triggers=[], safety=Safety.MANUAL)
def inline_ptx(file: CppFile) -> Iterator[Finding]:
    """Reports inline PTX, which only NVIDIA's assembler takes.

    It is a blocker. Skipping the statement would leave its outputs unset, so Porter leaves it as it is. The host's
    and AMD's assembly is not reported.

    Reported:
    ```cpp
    __device__ unsigned lane() {
      unsigned id;
      asm volatile("mov.u32 %0, %%laneid;" : "=r"(id));
      return id;
    }
    ```
    """
    for word in file.shared(ptx_statements):
        if vendors := survey(file).live(word.start):
            remedy = "write it in C++ or with a builtin, and keep the PTX to an `#if` arm for CUDA"
            yield file.report(word, f"inline PTX does not assemble on {titles(vendors)}", remedy, blocker=True)
