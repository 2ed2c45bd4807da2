"""Puts the other vendors' headers beside a file's CUDA includes, under `#if`."""

from collections.abc import Iterator

from porter.rule import CppFile, Edit

from .._facts.cuda import IMPLICIT_HEADERS
from .._facts.vendors import ROCM, among
from ._home import building_for
from ._includes import Inclusion, cuda_includes

Run = list[Inclusion]


def runs(file: CppFile, alone: bool = False) -> list[Run]:
    """The includes that have another path on some vendor. Neighbours share one `#if`, unless each is to be `alone`."""
    found: list[Run] = []
    for include in sorted(cuda_includes(file)):
        if include.routed or not {include.header.on(vendor) for vendor in include.live} - {None, include.header.path}:
            continue
        if found and not alone and not file.code[lines_of(file, found[-1])[1] : lines_of(file, [include])[0]].strip():
            found[-1].append(include)
        else:
            found.append([include])
    return found


def lines_of(file: CppFile, run: Run) -> tuple[int, int]:
    code = file.code
    return code.rfind(b"\n", 0, run[0].start) + 1, code.find(b"\n", run[-1].end) + 1 or len(code)


def is_all_in_header(run: Run) -> bool:
    """Whether the generated header has all that these includes give, on every vendor."""
    return not any(_paths(run, vendor) for vendor in run[0].live)


def route(file: CppFile, run: Run) -> list[Edit]:
    """The `#if` around a run. Its own lines stay, as the last arm."""
    original = [include.header.path for include in run]
    paths = {each.name: _paths(run, each.name) for each in among(run[0].live)}
    tests = [
        f"{building_for(file, [vendor])}\n" + "".join(f"#include <{path}>\n" for path in own)
        for vendor, own in paths.items()
        if own and own != original
    ]
    last = " && ".join(f"!{building_for(file, [vendor])}" for vendor, own in paths.items() if not own)
    opening = "#if " + "#elif ".join([*tests, f"{last}\n"] if last else tests) + ("" if last else "#else\n")
    return between(file, lines_of(file, run), opening)


def between(file: CppFile, lines: tuple[int, int], opening: str) -> list[Edit]:
    """`opening` above whole lines, and `#endif` below them."""
    return file.wrap(lines, opening, "#endif\n" if file.code.endswith(b"\n", 0, lines[1]) else "\n#endif")


def _paths(run: Run, vendor: str) -> list[str]:
    return list(dict.fromkeys(_needed(run, vendor)))


def _needed(run: Run, vendor: str) -> Iterator[str]:
    """What a vendor includes in place of a run. A header that it lacks stays, and is reported there."""
    given = among([vendor])[0].cpp.runtime_headers
    for include in run:
        path = include.header.on(vendor) or include.header.path
        is_shimmed = vendor == ROCM and path in ("hip/hip_cooperative_groups.h", "hip/hip_math_constants.h")
        if not (path in given or include.header.path in IMPLICIT_HEADERS or is_shimmed):
            yield path
