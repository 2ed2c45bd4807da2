"""Keeps a project's definition from a HIP that has the same one."""

from porter.rule import CppFile, Edit


def keep_from_hip(file: CppFile, name: int, end: int) -> list[Edit]:
    """The `#ifndef` around the function whose name is at `name`, or nothing if other code shares its lines."""
    code = file.code
    floor = max(code.rfind(mark, max(name - 500, 0), name) for mark in b";{}") + 1
    if (hash_mark := code.rfind(b"#", floor, name)) >= 0:
        floor = code.find(b"\n", hash_mark) + 1 or len(code)
    start = file.after(floor).start
    first, last = code.rfind(b"\n", 0, start) + 1, code.find(b"\n", end) + 1 or len(code)
    if start > name or code[first:start].strip() or code[end:last].strip(b" \t\n;") or b"template" in code[start:name]:
        return []
    if file.preprocessor.arm_at(start) is not file.preprocessor.arm_at(end - 1):
        return []
    ending = "#endif\n" if code[last - 1 : last] == b"\n" else "\n#endif"
    return [file.insert(first, "#ifndef __HIP_PLATFORM_AMD__\n"), file.insert(last, ending)]
