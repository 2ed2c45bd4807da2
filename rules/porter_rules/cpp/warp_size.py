import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from . import GPU_TARGETS

_LANES = {"rocm": "64 lanes on AMD's data-centre GPUs", "musa": "128 lanes on MUSA up to architecture 220"}
_WARP_CALLS = (
    b"__activemask __all_sync __any_sync __ballot_sync __match_all_sync __match_any_sync __reduce_add_sync "
    b"__reduce_and_sync __reduce_max_sync __reduce_min_sync __reduce_or_sync __reduce_xor_sync __shfl_down_sync "
    b"__shfl_sync __shfl_up_sync __shfl_xor_sync __all __any __ballot __shfl __shfl_down __shfl_up __shfl_xor"
)
_NUMBERS = (b"32", b"32u", b"32U", b"31", b"31u", b"31U", b"0x1f", b"0x1F", b"0x1fu", b"5")
_MASKS = (b"0xffffffff", b"0xFFFFFFFF", b"0xffffffffu", b"0xFFFFFFFFu", b"0xffffffffU", b"0xFFFFFFFFU")
_SET_TO = rb"\w*\s*[={(]?\s*\Z"
_NAMES_SIZE = rb"(?i)(?:warp_?(?:size|sz|width|threads)|(?:threads?|lanes)_?(?:per|in)_?warp|num_?lanes|\bk?warp\b)"
_NAMES_MASK = rb"(?i)(?:full|final|warp|lane|all)\w*mask"
_BY_32 = rb"(?:[%/]\s*32|&\s*(?:31|0x1f)|>>\s*5)u?\Z"
_LANE_ARITHMETIC = (
    rb"(?i)(?:(?:threadIdx|blockDim)\.[xyz][\s)]*|\b(?:tid|tx|thread_?idx?)[\s)]*|\b(?:lane|wid\b|warp)\w*\s*=[^;=]*)"
    + _BY_32
)
_LAST_WARP = rb"\bif\s*\(\s*(?:threadIdx\.x|tid)\s*<\s*32\Z"


@cpp_rule("warp-size", targets=GPU_TARGETS, triggers=[], safety=Safety.UNSAFE)
def warp_size(file: CppFile) -> Iterator[Finding]:
    """Reports code that takes a warp to have 32 lanes.

    Such code compiles everywhere and can give wrong results. Reported are warp-wide builtins, constants that name
    the size or a full mask, lane arithmetic on a thread's index, and a last warp that runs without barriers.

    On ROCm the `*_sync` builtins keep their 32-lane meaning, as each half of a wavefront plays a warp. That is right
    where the code says 32 throughout. Where it mixes them with `warpSize`, which is 64 there, it is a blocker, and
    for `--target rocm` an unsafe fix writes 32. The fix is unsafe because the host may size its launches by the
    device's real warp size.

    Reported:
    ```cpp
    __device__ float pair_sum(float v) { return v + __shfl_xor_sync(0xffffffff, v, 16); }
    ```
    """
    from ._known import MUSA, ROCM
    from ._survey import survey

    found = survey(file)
    calls = [word for word in file.find(_WARP_CALLS.split()) if file.after(word.end).text == b"("]
    halved = [word for word in calls if word.text.endswith((b"_sync", b"mask")) and ROCM in found.live(word.start)]
    lines = set()

    def report(where: tuple[int, int], what: str, remedy: str) -> Iterator[Finding]:
        vendors, line = found.live(where[0]), file.lines.number(where[0])
        if vendors and line not in lines:
            lines.add(line)
            sizes = ", and ".join(_LANES[vendor] for vendor in (ROCM, MUSA) if vendor in vendors)
            yield file.report(where, f"{what} assumes a warp size of 32, but a warp has {sizes}", remedy)

    for word in file.find([b"warpSize"]) if halved else ():
        if file.before(word.start).text not in (b".", b"->", b"int", b"define") and ROCM in found.live(word.start):
            if re.search(rb"(?:int|define)\s+warpSize\b", file.code):
                break
            message = "on ROCm `warpSize` can be 64, while this file's `*_sync` builtins act on 32 lanes"
            remedy = "write 32 here and in the launches, or use HIP's 64-lane builtins throughout"
            edits = [file.replace(word, "32")] if file.target == ROCM else []
            yield file.fix(word, message, edits, unsafe=True, remedy=remedy)._replace(blocker=True)
    for word in calls:
        if word in halved:
            remedy = "on ROCm it keeps its 32-lane meaning; check the lane arithmetic around it, then ignore the line"
        elif word.text.endswith((b"_sync", b"mask")):
            remedy = "pass it a width of 32, or derive masks and offsets from `warpSize`"
        elif found.live(word.start) == found.vendors and not file.arm_at(word.start):
            remedy = "it spans the whole warp there: call its `_sync` form, or derive offsets from `warpSize`"
        else:
            continue
        yield from report(file.span(word), f"`{file.text(word)}`", remedy)
    if not found.has_device_code and not calls and not (b"WARP" in file.code or b"arpSize" in file.code):
        return
    for word in file.find((*_NUMBERS, *_MASKS)):
        head = file.code[max(word.start - 80, 0) : word.start].rpartition(b"\n")[2]
        if word.text in _MASKS:
            is_assumed = re.search(_NAMES_MASK + _SET_TO, head)
        else:
            is_assumed = word.text.startswith(b"32") and re.search(_NAMES_SIZE + _SET_TO, head)
            is_assumed = is_assumed or re.search(_LANE_ARITHMETIC, head + word.text)
            is_assumed = is_assumed or (b"volatile" in file.words and re.search(_LAST_WARP, head + word.text))
        # Where the vendors already have arms of their own, somebody has thought about it.
        if is_assumed and not found.is_vendors_arm(word.start):
            remedy = "keep 32 if the code only means a group of 32 threads; otherwise use `warpSize`"
            yield from report(file.span(word), f"`{file.text(word)}`", remedy)
