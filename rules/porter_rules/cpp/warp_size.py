import re
from collections.abc import Iterator
from itertools import islice

from porter.rule import CppFile, Finding, Safety, Word, cpp_rule

from .._facts.hardware import with_wide_warps
from .._facts.targets import CPP_TARGETS
from .._facts.vendors import ROCM, VENDORS, among, titles
from . import _lanes as lanes
from ._declared import sources
from ._lanes import counts_32, in_project, in_unit, is_chosen, of_32_lanes, of_all_lanes, sizes
from ._shadows import at_file_scope, has_namesake
from ._uses import cuda_uses

_ATTRIBUTES = {
    spelling.encode()
    for name in ("cudaDevAttrWarpSize", "CU_DEVICE_ATTRIBUTE_WARP_SIZE")
    for spelling in (name, *(vendor.cpp.name(name) for vendor in VENDORS.values()))
}
_PRINTS = re.compile(rb"printf|cout|cerr|LOG\b|\bprint\b")
_TABLE = re.compile(rb"__shared__\b[^;=\[]*?(\w+)\s*(?:\[[^\]]*\]\s*)*?\[\s*32\s*\]")
_PACK = re.compile(rb"__VA_ARGS__|\.\.\.")
_ONE_SIZE = "use one size throughout: 32 with CUDA's `*_sync` builtins, or the GPU's with its own"
_OR_NAME_GPUS = "or name only GPUs of 32 lanes in the `gpus` setting"


@cpp_rule("warp-size", targets=CPP_TARGETS, triggers=[], safety=Safety.SAFE)
def warp_size(file: CppFile) -> Iterator[Finding]:
    """Keeps a warp at 32 lanes on GPUs that have more, and reports the code for which that cannot be done.

    Such code compiles everywhere and gives wrong results. On ROCm each half of a wavefront plays a warp, so the
    `*_sync` builtins and cooperative groups keep their meaning, and code that says 32 throughout is right as it is.

    In a project that has such code, each way of asking for the GPU's own size becomes 32: `warpSize`, a device
    property, `C10_WARP_SIZE` and `at::cuda::warp_size()`. CUB's collectives, and the shuffles that would span a whole
    warp, get their width written out, and a mask of a 64-bit type, such as `0xffffffffUL`, gets a cast. None of that
    changes anything on NVIDIA.

    Blockers are: votes that span a wider warp; the GPU's size beside a table of 32 rows or other counting by 32; and
    32-lane code that meets code for the whole warp, such as torch's `WARP_SHFL_DOWN`. The `gpus` setting silences the
    rule for GPUs of 32 lanes. A project's own `warpSize` at file scope, which only nvcc allows, is a blocker on any.

    Before:
    ```cpp
    __device__ float total(float v) {
      for (int d = warpSize / 2; d; d /= 2) v += __shfl_down_sync(0xffffffff, v, d);
      return v;
    }
    ```
    After:
    ```cpp
    __device__ float total(float v) {
      for (int d = 32 / 2; d; d /= 2) v += __shfl_down_sync(0xffffffff, v, d, 32);
      return v;
    }
    ```
    Reported (`--target musa`):
    ```cpp
    __device__ unsigned positive(float v) { return __ballot_sync(0xffffffff, v > 0); }
    ```
    """
    yield from _clashes(file)
    yield from _long_masks(file)
    if wide := cuda_uses(file).vendors & with_wide_warps(file.options):
        for check in (_sizes, _shuffles, _votes, _cub, _against_all_lanes):
            # `--target rocm` makes HIP of a file, whose blockers must outlast that. Its fixes have been made by then.
            yield from (each for each in check(file, wide) if each.blocker or not cuda_uses(file).is_hip)


def _clashes(file: CppFile) -> Iterator[Finding]:
    for word in at_file_scope(file, b"warpSize"):
        if (vendors := cuda_uses(file).live(word.start)) and not is_chosen(file, word) and file.memo(_sees_runtime):
            message = f"this `warpSize` clashes with the built-in one on {titles(vendors)}"
            yield file.report(word, message, "rename it, with its uses", blocker=True)


def _sees_runtime(file: CppFile) -> bool:
    return cuda_uses(file).has_device_code or not file.path.endswith((".c", ".cc", ".cpp", ".cxx"))


def _long_masks(file: CppFile) -> Iterator[Finding]:
    for word, call in lanes.calls(file, lanes.MASKED):
        is_cudas = ROCM in cuda_uses(file).live(word.start) and not is_chosen(file, word)
        if is_cudas and lanes.has_long_mask_of_32(file, call) and not cuda_uses(file).is_hip:
            message = "HIP takes a mask of a 64-bit type for one of the whole wavefront"
            yield file.fix(call.arguments[0], message, file.insert(call.arguments[0].start, "(unsigned)"))


def _on(file: CppFile, word: Word, vendors: frozenset[str]) -> frozenset[str]:
    return cuda_uses(file).live(word.start) & vendors


def _but(vendors: frozenset[str]) -> str:
    return "a warp has " + ", and ".join(vendor.cpp.lanes for vendor in among(vendors))


def _sizes(file: CppFile, wide: frozenset[str]) -> Iterator[Finding]:
    asked = [word for word in file.memo(sizes) if _on(file, word, wide) and not _is_printed(file, word)]
    attributes = [word for word in file.find(_ATTRIBUTES) if _on(file, word, wide) and not is_chosen(file, word)]
    if not asked and not attributes:
        return
    is_32 = in_project(file, of_32_lanes, wide)
    can_mend = is_32 and not in_project(file, of_all_lanes, wide)
    for word in attributes if can_mend else ():
        message = f"the project's kernels work in warps of 32, but {_but(_on(file, word, wide))}"
        yield file.report(word, message, "use 32 in place of this answer, unless it is only shown", blocker=True)
    if not (can_mend or in_unit(file, of_32_lanes, wide) or in_unit(file, counts_32, wide)):
        return
    for word in asked:
        message = f"`{file.text(word)}` stands for 32 in this code, but {_but(_on(file, word, wide))}"
        owner = re.match(rb"(\w+)\s*(?:\.|->)", file.code[word.start : word.end])
        # A variable that is no longer used would be a new warning.
        is_last_use = owner is not None and len(list(islice(file.each(owner[1]), 3))) < 3
        edits = [] if file.before(word.start).text in (b".", b"->") else [file.replace(word, "32")]
        if can_mend and edits and not is_last_use and _is_sure(file, word):
            yield file.fix(word, message, edits)
        else:
            remedy = "write 32 here, if this is the GPU's own size" if can_mend else _ONE_SIZE
            yield file.fix(word, message, edits, unsafe=True, remedy=remedy)._replace(blocker=True)
    for table in _TABLE.finditer(file.code) if asked and not can_mend else ():
        if vendors := cuda_uses(file).live(table.start()) & wide:
            message = f"`{table[1].decode()}` has a row for each of 32 warps or lanes, but {_but(vendors)}"
            yield file.report(table.span(1), message, "read only the rows that were written", blocker=True)


def _is_sure(file: CppFile, word: Word) -> bool:
    """Whether the expression can only be the GPU's size, and does nothing else."""
    text = file.code[word.start : word.end]
    owner = re.search(rb"(\w+)(?:\([^.]*\)|\[.*\])*\s*(?:\.|->)\s*\w+\Z", text)
    if owner is None:
        return text != word.text or not has_namesake(file, word.text)
    if re.search(rb"\+\+|--|=", text):
        return False
    return b"DeviceProp" in owner[1] or any(owner[1] in each.memo(_property_holders) for each in sources(file))


def _property_holders(file: CppFile) -> set[bytes]:
    """The variables that are declared as a device's properties, or are given them."""
    found = set(re.findall(rb"DeviceProp\w*(?:[\s*&>]|\bconst\b)+(\w+)", file.code))
    for mention in re.finditer(rb"DeviceProp", file.code):
        statement = file.code[max(mention.start() - 200, 0) : mention.start()].rpartition(b";")[2]
        found.update(re.findall(rb"\b(\w+)\s*=", statement))
    return found


def _is_printed(file: CppFile, word: Word) -> bool:
    statement = file.code[max(word.start - 2000, 0) : word.start].rpartition(b";")[2]
    return _PRINTS.search(statement) is not None and file.after(word.end).text in (b",", b")", b"<")


def _shuffles(file: CppFile, wide: frozenset[str]) -> Iterator[Finding]:
    """The generated header gives ROCm's `*_sync` shuffles their width. One by `xor` never leaves its 32 lanes."""
    if cuda_uses(file).is_hip:
        return
    for word, call in lanes.calls(file, (*lanes.SHUFFLES, *lanes.MASKED_SHUFFLES)):
        is_masked = word.text.endswith(b"_sync")
        vendors = _on(file, word, wide) - ({ROCM} if is_masked else set())
        if not vendors or b"xor" in word.text or is_chosen(file, word) or len(call.arguments) > 2 + is_masked:
            continue
        message = f"`{file.text(word)}` spans the whole warp, and {_but(vendors)}"
        is_whole = len(call.arguments) == 2 + is_masked and not _PACK.search(file.code, call.start, call.end)
        is_whole = is_whole and not file.recall(lanes.lacks_width, word.text)
        if is_whole and not (in_project(file, of_all_lanes, wide) and in_unit(file, sizes, vendors)):
            yield file.fix(word, message, file.insert(call.arguments[-1].end, ", 32"))
        else:
            yield file.report(
                word, message, f"pass it the width that the code counts by, {_OR_NAME_GPUS}", blocker=True
            )


def _votes(file: CppFile, wide: frozenset[str]) -> Iterator[Finding]:
    """One finding for each builtin."""
    told = set()
    for word, _ in lanes.calls(file, (*lanes.VOTES, *lanes.MASKED_VOTES)):
        is_masked = word.text in lanes.MASKED_VOTES
        vendors = _on(file, word, wide) - ({ROCM} if is_masked else set())
        if vendors and word.text not in told and not is_chosen(file, word):
            told.add(word.text)
            remedy = "build it from shuffles of width 32" if is_masked else f"call `{file.text(word)}_sync`"
            message = f"`{file.text(word)}` spans the whole warp, and {_but(vendors)}"
            yield file.report(word, message, f"{remedy}, {_OR_NAME_GPUS}", blocker=True)


def _cub(file: CppFile, wide: frozenset[str]) -> Iterator[Finding]:
    for word, arguments in lanes.cub_warps(file):
        lacking, vendors = lanes.CUB_WARPS[word.text] - len(arguments), _on(file, word, wide)
        if lacking in (0, 1) and vendors and not is_chosen(file, word):
            outer = f"{file.text(name)}::" if (name := file.qualifier(word)) else ""
            algorithm = f", {outer}WARP_{file.text(word)[4:].upper()}_DIRECT" * lacking
            message = f"`{file.text(word)}` spans the whole warp by default, and {_but(vendors)}"
            if _PACK.search(file.code, arguments[0][0], arguments[-1][1]):
                yield file.report(word, message, f"give each use its width, {_OR_NAME_GPUS}", blocker=True)
            else:
                yield file.fix(word, message, file.insert(arguments[-1][1], f"{algorithm}, 32"))
    for word in file.find([b"LaneId", b"WarpId"]):
        outer_name, vendors = file.qualifier(word), _on(file, word, wide)
        if outer_name and outer_name.text in (b"cub", b"hipcub") and vendors and not is_chosen(file, word):
            message = f"`{file.text(word)}` counts by the GPU's own warps, and {_but(vendors)}"
            yield file.report(word, message, "work it out from the thread's index and 32", blocker=True)


def _against_all_lanes(file: CppFile, wide: frozenset[str]) -> Iterator[Finding]:
    """The file's first 32, if it or a header has code for the whole warp, and the other way round."""
    for vendor in among(wide) if in_unit(file, of_all_lanes, wide) else ():
        one = frozenset([vendor.name])
        if not in_unit(file, of_all_lanes, one):
            continue
        words = [word for word in (*file.memo(counts_32), *file.memo(of_32_lanes)) if _on(file, word, one)]
        if not words and (in_unit(file, counts_32, one) or in_unit(file, of_32_lanes, one)):
            words = [word for word in file.memo(of_all_lanes) if _on(file, word, one)]
        if words:
            word = min(words, key=lambda word: word.start)
            message = f"code for warps of 32 meets code for the whole warp here, and {_but(one)}"
            yield file.report(word, message, _ONE_SIZE, blocker=True)
