"""Finds the code that depends on how many lanes a warp has: in one file, and in the whole project."""

import os
import re
from collections.abc import Callable, Iterator

from porter.rule import Call, CppFile, Word

from . import GENERATED_HEADER
from ._arms import is_by_hand, reach
from ._constants import values_given
from ._declared import declared, sources
from ._shadows import is_place, is_shadowed
from ._uses import cuda_uses

SHUFFLES = (b"__shfl", b"__shfl_down", b"__shfl_up", b"__shfl_xor")
VOTES = (b"__all", b"__any", b"__ballot")
MASKED_SHUFFLES = tuple(name + b"_sync" for name in SHUFFLES)
MASKED_VOTES = (
    b"__activemask",
    *(b"__%b_sync" % name for name in b"all any ballot uni match_all match_any".split()),
    *(b"__reduce_%b_sync" % name for name in b"add and max min or xor".split()),
)
MASKED = (*MASKED_SHUFFLES, *MASKED_VOTES, b"__syncwarp")
# CUB's collectives, and the template arguments that come before their width. The third has a default.
CUB_WARPS = {b"WarpReduce": 1, b"WarpScan": 1, b"WarpExchange": 2, b"WarpMergeSort": 2, b"WarpLoad": 3, b"WarpStore": 3}
_OF_32 = (b"tiled_partition", b"coalesced_threads", b"porter_laneid")
_TORCH_SHUFFLES = (b"WARP_SHFL", b"WARP_SHFL_DOWN", b"WARP_SHFL_UP", b"WARP_SHFL_XOR")
_OF_HARDWARE = (b"WARP_BALLOT", b"ACTIVE_MASK", b"__lane_id", b"__AMDGCN_WAVEFRONT_SIZE", b"__AMDGCN_WAVEFRONT_SIZE__")
_MARKS = (b"_sync", b"__shfl", b"__ballot", b"__any", b"__all", b"WARP", b"Warp", b"warp", b"lane", b"ACTIVE", b"WAVE")
_SIZES = (b"warpSize", b"C10_WARP_SIZE", b"warp_size", b"CUB_PTX_WARP_THREADS")

_NAMES_SIZE = rb"(?i)(?:warp_?(?:size|sz|width|threads)|(?:threads?|lanes)_?(?:per|in)_?warp|num_?lanes|\bk?warp\b)"
_SET_TO = re.compile(_NAMES_SIZE + rb"\w*\s*[={(]?\s*\Z")
_THREAD = rb"(?:(?:threadIdx|blockDim)\.[xyz]|\b(?:tid|tx|thread_?idx?|lane\w*))[\s)]*"
_COUNTS_32 = re.compile(
    rb"(?i)(?:%b|\b(?:lane|wid\b|warp)\w*\s*=[^;=]*)(?:[%%/]\s*32|&\s*(?:31|0x1f)|>>\s*5)u?\Z|%b<\s*32u?\Z"
    rb"|(?:\bdim3\s*\w*\s*[({]|<<<[^,]*,)\s*32u?\Z" % (_THREAD, _THREAD)
)
_NUMBERS = (b"32", b"32u", b"32U", b"31", b"31u", b"31U", b"0x1f", b"0x1F", b"0x1fu", b"5")
_WIDE_MASK = re.compile(rb"(?i)\dull\b|f{9}|int64|~ ?0u?ll?\b")
_LONG_VARIABLE = re.compile(rb"\b(?:long(?:\s+(?:unsigned|int)\b)*|u?int64_t|size_t)(?:[\s&]|\bconst\b)+(\w+)")
_LONG_MASK_OF_32 = re.compile(rb"(?i)\(?0x[\da-f]{1,8}(?:ul|lu|l)l?u?\)?")


def calls(file: CppFile, names: tuple[bytes, ...]) -> list[tuple[Word, Call]]:
    found = ((word, file.call(word)) for word in file.find(names) if file.before(word.start).text != b"define")
    return [(word, call) for word, call in found if call and not is_prototype(file, word)]


def is_prototype(file: CppFile, word: Word) -> bool:
    before = file.before(word.start)
    is_named = before.text[:1].isalpha() and before.text not in (b"return", b"else")
    return is_named and not file.preprocessor.directive_at(before.start)


def is_chosen(file: CppFile, word: Word) -> bool:
    """Whether `word` is in one vendor's own code, and not in an `#else` that MUSA merely shares with CUDA."""
    return is_by_hand(file, word.start) and not reach(file, word.start).kept


def cub_warps(file: CppFile) -> Iterator[tuple[Word, list[tuple[int, int]]]]:
    """Each of CUB's collectives, with its template arguments."""
    for word in file.find(CUB_WARPS):
        outer, opener = file.qualifier(word), file.after(word.end)
        is_cubs = outer.text in (b"cub", b"hipcub") if outer else file.memo(_opens_cub)
        if is_cubs and opener.text == b"<" and (arguments := file.brackets.template_arguments(opener.start)):
            yield word, list(arguments)


def _opens_cub(file: CppFile) -> bool:
    return re.search(rb"using namespace (hip)?cub;", file.code) is not None


def of_32_lanes(file: CppFile) -> list[Word]:
    """What acts on 32 lanes once it is ported, however many the GPU has."""
    words = [word for word, call in calls(file, (*MASKED_SHUFFLES, *MASKED_VOTES)) if not _has_wide_mask(file, call)]
    words += [word for word, _ in calls(file, SHUFFLES) if not is_chosen(file, word)]
    words += [word for word, _ in cub_warps(file) if not is_chosen(file, word)] + file.find(_OF_32)
    return [] if cuda_uses(file).is_hip else [word for word in words if reach(file, word.start).live]


def of_all_lanes(file: CppFile) -> list[Word]:
    """What acts on the GPU's whole warp, or was written for one of 64 lanes."""
    words = [word for word, call in calls(file, (*MASKED_SHUFFLES, *MASKED_VOTES)) if _has_wide_mask(file, call)]
    is_hip = cuda_uses(file).is_hip
    shuffles = [(word, call) for word, call in calls(file, SHUFFLES) if is_hip or is_chosen(file, word)]
    shuffles += [(word, call) for word, call in calls(file, _TORCH_SHUFFLES) if not declared(file, word.text)]
    words += [word for word, call in shuffles if len(call.arguments) < 3]
    words += [word for word, _ in calls(file, VOTES) if is_hip or is_chosen(file, word)]
    words += [word for word in file.find(_OF_HARDWARE) if not declared(file, word.text)]
    words += [word for word in file.find([b"WarpReduceSum", b"BlockReduceSum"]) if b"cuda_utils" in file.words]
    words += [word for word in file.find([b"64"]) if _SET_TO.search(_head(file, word)) and is_chosen(file, word)]
    return [word for word in words if reach(file, word.start).live]


def counts_32(file: CppFile) -> list[Word]:
    """The numbers by which the code itself divides threads into warps of 32."""
    found = []
    for word in file.find(_NUMBERS):
        head = _head(file, word)
        is_named = word.text.startswith(b"32") and _SET_TO.search(head)
        if (is_named or _COUNTS_32.search(head + word.text)) and not is_chosen(file, word):
            found.append(word)
    return found


def sizes(file: CppFile) -> list[Word]:
    """Each expression that asks how many lanes the GPU has."""
    found = []
    for word in file.find(_SIZES):
        before = file.before(word.start).text
        if word.text == b"warp_size":
            start, call = _chain_start(file, word), file.call(word)
            if call and re.fullmatch(rb"(::)?at::(cuda|musa)::", file.code[start : word.start]):
                found.append(Word(word.text, start, call.end))
        elif before in (b".", b"->"):
            if file.memo(_has_properties):
                found.append(Word(word.text, _chain_start(file, word), word.end))
        elif before not in (b"define", b"ifdef", b"ifndef", b"undef", b"defined", b"::") and not _is_own(file, word):
            found.append(word)
    return [word for word in found if not is_chosen(file, word) and not is_place(file, word)]


def _has_properties(file: CppFile) -> bool:
    return any(b"DeviceProp" in each.code for each in sources(file))


def lacks_width(file: CppFile, name: bytes) -> bool:
    """Whether the project has a macro or overload of this shuffle that takes no width."""
    return any(
        (call := each.call(word)) and len(call.arguments) < 3 + name.endswith(b"_sync")
        for each in sources(file)
        for word in each.each(name)
        if each.before(word.start).text == b"define" or is_prototype(each, word)
        if b"..." not in each.code[word.end : word.end + 80].partition(b")")[0]
    )


def in_unit(file: CppFile, question: Callable[[CppFile], list[Word]], vendors: frozenset[str]) -> bool:
    """Whether the file, or a header that it includes, has such code for one of these vendors."""
    return any(each.recall(_has, question, vendors) for each in sources(file))


def in_project(file: CppFile, question: Callable[[CppFile], list[Word]], vendors: frozenset[str]) -> bool:
    """Whether any file has. A launch and its kernel must agree about the size, and may share no header."""

    def search() -> bool:
        paths = {path for mark in (*_MARKS, *_OF_32) for path in file.project.holding("cpp", mark)}
        others = (file.open(path) for path in sorted(paths) if os.path.basename(path) != GENERATED_HEADER)
        return any(other and _has(other, question, vendors) for other in others)

    return in_unit(file, question, vendors) or file.project.memo((in_project, question, vendors), search)


def _has(file: CppFile, question: Callable[[CppFile], list[Word]], vendors: frozenset[str]) -> bool:
    return any(reach(file, word.start).live & vendors for word in file.memo(question))


def _is_own(file: CppFile, word: Word) -> bool:
    return is_shadowed(file, word) or file.before(file.before(word.start).start).text == b"defined"


def _has_wide_mask(file: CppFile, call: Call) -> bool:
    return any(map(_is_wide, _masks(file, call)))


def _is_wide(mask: bytes) -> bool:
    return bool(_WIDE_MASK.search(mask)) and not _LONG_MASK_OF_32.fullmatch(mask)


def has_long_mask_of_32(file: CppFile, call: Call) -> bool:
    """Whether the mask names 32 lanes in a 64-bit type, such as `0xffffffffUL` or a `size_t`."""
    if values := _in_long_variable(file, call):
        return not any(map(_is_wide, values))
    masks = _masks(file, call)
    return bool(masks) and all(map(_LONG_MASK_OF_32.fullmatch, masks))


def with_wide_masks(file: CppFile) -> list[Word]:
    """The builtins whose mask names 64 lanes in every build."""
    shared = ((word, call) for word, call in calls(file, MASKED) if not is_chosen(file, word))
    found = ((word, _in_long_variable(file, call) or _masks(file, call)) for word, call in shared)
    return [word for word, masks in found if masks and all(map(_is_wide, masks))]


def _masks(file: CppFile, call: Call) -> set[bytes]:
    """The first argument, or what the project defines it as."""
    text = file.code[slice(*call.arguments[0])] if call.arguments else b""
    if text.startswith(b"(unsigned)"):
        return set()
    is_macro = re.fullmatch(rb"[A-Z_][A-Z\d_]*|k[A-Z]\w*", text)
    return (is_macro and values_given(file, text)) or {text}


def _in_long_variable(file: CppFile, call: Call) -> set[bytes]:
    """What the first argument is given, if a variable of its name has a 64-bit type."""
    name = file.code[slice(*call.arguments[0])] if call.arguments else b""
    is_long = any(name in each.memo(_long_variables) for each in sources(file))
    return values_given(file, name) or {name} if is_long else set()


def _long_variables(file: CppFile) -> set[bytes]:
    matches = _LONG_VARIABLE.finditer(file.code)
    return {each[1] for each in matches if not is_chosen(file, Word(each[1], *each.span(1)))}


def _head(file: CppFile, word: Word) -> bytes:
    return file.code[max(word.start - 80, 0) : word.start].rpartition(b"\n")[2]


def _chain_start(file: CppFile, word: Word) -> int:
    """Where `a::b(c)->d[e].word` starts."""
    link = rb"\w+(?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])*\s*(?:::|\.|->)\s*"
    chain = re.search(rb"(?<![\w.>:)\]])(?:::)?(?:%b)+\Z" % link, head := _head(file, word))
    return word.start - len(head) + chain.start() if chain else word.start
