"""Tells inline PTX from the host's and AMD's assembly, and writes the simplest of it in C++."""

import re

from porter.rule import CppFile, Word

from ._uses import cuda_uses

_PTX = re.compile(
    rb"(?<![\w.])(?!v[a-z]+\.\w+\s+[qds]\d)[a-z]\w*(?:\.[\w:]+)*\.(?:[usbf](?:16|32|64)|b?f16x2|bf16|pred)\b"
    rb"|\b(?:bar|barrier|membar|fence|cp|mma|wgmma|mbarrier|griddepcontrol|setmaxnreg|tcgen05|prefetch)\.[a-z]{2}"
    rb"|\"\s*(?:trap|exit|brkpt)\s*;"
)
_OTHER = re.compile(
    rb"%%[er][a-ds][xip]|\b(?:[sv]_[a-z]\w+|(?:ds|buffer|global|flat)_\w+|cpuid|rdtscp?|pause|yield|[lms]fence|lock|nop"
    rb"|dmb|isb|mrs|int\s*\$?3|v[a-z]+\.\w+\s+[qds]\d)\b"
)

# The instructions that the generated header has, each with the number of its inputs.
_PLAIN = {
    r"(ex2|lg2|rcp|sqrt|rsqrt|sin|cos)\.approx(\.ftz)?\.f32": 1,
    r"(tanh)\.approx\.f32": 1,
    r"(lop3|bfi)\.b32": 4,
    r"(prmt)\.b32|(bfe)\.u32": 3,
}
_LANE = re.compile(r"mov\.[usb]32 %0 ?, ?%%?(laneid|lanemask_(?:eq|lt|le|gt|ge))")
# A load that must pass by the nearest cache, such as `ld.global.cg`, is not among these.
_HINT = r"L[12]::\w+"
_ACCESS = re.compile(
    rf"(ld\.global(?:\.(?:nc|ca|cs|lu|{_HINT}))*|st\.global(?:\.(?:c[gs]|w[bt]|{_HINT}))*)(?:\.v([24]))?\.[bfsu]32"
)
_OPERAND = re.compile(rb'\s*"[^"]*"\s*\(')


def ptx_statements(file: CppFile) -> list[Word]:
    """The `asm` keyword of each statement that is PTX, or that stands among device code and is nothing else."""
    found = []
    for word in file.find([b"asm", b"__asm", b"__asm__"]):
        opener = _opener(file, word)
        if opener.text != b"(":
            continue
        closer = file.brackets.closer(opener.start) or len(file.code)
        colon = file.code.find(b":", opener.end, closer)
        template = file.data[opener.end : closer if colon < 0 else colon]
        # `void f() asm("name")` names a symbol, and an empty template only stops the optimiser.
        is_code = not re.fullmatch(rb'\s*"\w*"\s*', template)
        if _PTX.search(template) or (is_code and cuda_uses(file).has_device_code and not _OTHER.search(template)):
            found.append(word)
    return found


def in_cpp(file: CppFile, word: Word) -> tuple[str, int] | None:
    """The expression that does what the `asm` at `word` does, and where that `asm` ends."""
    opener = _opener(file, word)
    closer = file.brackets.closer(opener.start) or 0
    colon = file.code.find(b":", opener.end, closer)
    if colon < 0 or file.code[opener.end : colon].strip(b'" \t\n'):
        return None
    quotes = [match.start() for match in re.compile(rb'"').finditer(file.code, opener.end, colon)]
    template = "".join(file.text((start + 1, end)) for start, end in zip(quotes[::2], quotes[1::2], strict=False))
    instruction = " ".join(re.sub(r"\\[nt]", " ", template).split()).strip("{}; ")
    outputs, after = _operands(file, colon + 1)
    after = file.after(after).start
    inputs = _operands(file, after + 1)[0] if file.code[after : after + 1] == b":" else []
    if access := _access(instruction, outputs, inputs):
        return access, closer + 1
    if len(outputs) != 1 or outputs[0][0] not in ("=f", "=r") or any(kind not in "frni" for kind, _ in inputs):
        return None
    call = _call(instruction, [text for _, text in inputs], outputs[0][0] == "=f")
    if call is None or any((kind == "f") != (outputs[0][0] == "=f") for kind, _ in inputs):
        return None
    return f"{outputs[0][1]} = {call}", closer + 1


def _access(instruction: str, outputs: list[tuple[str, str]], inputs: list[tuple[str, str]]) -> str | None:
    """The call for a load or store of one, two or four 32-bit values."""
    name, _, rest = instruction.partition(" ")
    match, is_load = _ACCESS.fullmatch(name), name.startswith("ld")
    values, address = r"\{?(?P<values>%\d+(?:,%\d+)*)\}?", r"\[(?P<address>%\d+)\]"
    shape = re.fullmatch(f"{values},{address}" if is_load else f"{address},{values}", rest.replace(" ", ""))
    if match is None or shape is None:
        return None
    operands = {f"%{index}": each for index, each in enumerate((*outputs, *inputs))}
    used = [shape["address"], *shape["values"].split(",")]
    if sorted(used) != sorted(operands) or len(used) != 1 + int(match[2] or 1):
        return None
    (width, place), *words = (operands[each] for each in used)
    if width != "l" or any(kind not in (("=f", "=r") if is_load else ("f", "r")) for kind, _ in words):
        return None
    pointer = f"({'const ' * is_load}void*)({place})"
    return f"porter_{name[:2]}_global({', '.join([pointer, *(text for _, text in words)])})"


def _call(instruction: str, inputs: list[str], is_float: bool) -> str | None:
    if lane := _LANE.fullmatch(instruction):
        return f"porter_{lane[1]}()"
    name, _, rest = instruction.partition(" ")
    result, *operands = rest.replace(" ", "").split(",")
    values = {f"%{index}": text for index, text in enumerate(inputs, 1)}
    is_known = all(each in values or (not is_float and re.fullmatch(r"\d+|0x[\da-fA-F]+", each)) for each in operands)
    for pattern, count in _PLAIN.items():
        match = re.fullmatch(pattern, name)
        if match and is_known and (result, len(operands), is_float) == ("%0", count, name.endswith("f32")):
            stem = "".join(filter(None, match.groups())).replace(".", "_")
            call = f"porter_{stem}({', '.join(values.get(each, each) for each in operands)})"
            # An input that the instruction names twice is evaluated once.
            return None if "++" in call or "--" in call else call
    return None


def _operands(file: CppFile, at: int) -> tuple[list[tuple[str, str]], int]:
    """The constraint and the expression of each operand in the list at `at`, and where the list ends."""
    found = []
    while (operand := _OPERAND.match(file.code, at)) and (closer := file.brackets.closer(operand.end() - 1)):
        kind = file.text((file.code.index(b'"', at) + 1, file.code.rindex(b'"', at, operand.end())))
        found.append((kind, file.text(file.brackets.trimmed(operand.end(), closer))))
        follower = file.after(closer + 1)
        at = follower.end if follower.text == b"," else follower.start
    return found, at


def _opener(file: CppFile, word: Word) -> Word:
    opener = file.after(word.end)
    while opener.text.strip(b"_") in (b"volatile", b"inline"):
        opener = file.after(opener.end)
    return opener
