"""Checks Porter against files that others publish: the vendors' name tables, and SARIF's schema.

    python -m tools.check_references --hip-names FILE --musa-names FILE --torch-musa-api FILE --sarif-schema FILE

The first two are tab-separated with a heading line: CUDA's name, the vendor's, its kind, and for HIP its library and a
note. They hold what hipify and torch_musa's converter map. The third has one name of `torch.musa` a line.
`--musa-driver-header` takes `dynlink_musa.h` of Moore Threads' mt-codec-headers.
"""

import argparse
import csv
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import jsonschema

from porter_rules._facts.cpp_names import counterpart, known_names
from porter_rules._facts.cuda import header_kind
from porter_rules._facts.torch_cuda import TENSOR_TYPES
from porter_rules._facts.vendors import MUSA, PLUGINS, ROCM, VENDORS
from porter_rules.cpp._torch import TORCH_NAMES, torch_name
from tests.support import musa
from tests.support.command import ROOT, porter

NAMES = {
    name.decode(): known for name, known in known_names().items() if known.library not in ("builtin", "cub", "hip")
}
ON_PURPOSE = {
    # The table's name is missing from some release of HIP, or is a type without CUDA's operators.
    *("CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR", "cudaDevAttrMaxBlocksPerMultiprocessor"),
    *("__nv_bfloat16", "cuMemHostAlloc", "cudaHostAlloc"),
    # An old name of a call that HIP has.
    "cudaThreadGetLimit",
    # The first is in MUSA's table only as a replacement. The others have "Cuda" inside, which MUSA spells its own way.
    *("cudaLaunchAttributeIgnore", "ncclUnhandledCudaError", "nvjpegGetCudartProperty"),
    # The table says `MTVM`, and MUSA's own driver header `NVVM`.
    "CU_JIT_INPUT_NVVM",
}
Comparison = tuple[str, bool]
"""A name, and whether Porter agrees about it."""


def _rows(path: Path) -> list[list[str]]:
    with path.open() as stream:
        return list(csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


def hip_names(path: Path) -> Iterator[Comparison]:
    for name, theirs, kind, *_ in _rows(path):
        # The table predates HIP 7's own entry-point names.
        if name in NAMES and NAMES[name].hip < 7 and (ours := counterpart(name, ROCM)):
            if theirs != "unsupported":
                # hipBLAS dropped its `_v2` names in ROCm 7.
                yield name, ours == theirs.replace("_v2", "")
            elif kind == "function" and NAMES[name].library in ("runtime", "driver"):
                yield name, NAMES[name].hip > 5


def musa_names(path: Path) -> Iterator[Comparison]:
    rows = _rows(path)
    theirs = defaultdict(set)
    for cuda, own, kind, *_ in rows:
        if kind != "unsafe":
            theirs[cuda].add(own.removeprefix("torch_musa/share/generated_cuda_compatible/include/"))
    prefixes = [(cuda, own) for cuda, own, kind, *_ in rows if kind == "prefix"]
    for name, known in NAMES.items():
        # The driver's public header has names that the tables lack.
        if (ours := counterpart(name, MUSA)) and (known.library != "driver" or theirs[name]):
            yield name, ours in theirs[name] or any(ours == new + name.removeprefix(old) for old, new in prefixes)
    for name in theirs.keys() & map(bytes.decode, TORCH_NAMES):
        if theirs[name] and (ours := torch_name(name, MUSA)):
            yield name, ours in theirs[name]
    for name in {cuda for cuda, _, kind, *_ in rows if kind in ("header", "torch-header") and header_kind(cuda)}:
        if ours := VENDORS[MUSA].cpp.header(name):
            yield name, ours in theirs[name]


def musa_driver_header(path: Path) -> Iterator[Comparison]:
    """Porter gives MUSA each of CUDA's driver names that the header has, however it spells it."""
    words = set(re.findall(r"\w+", path.read_text()))
    for name, known in NAMES.items():
        if known.library == "driver" and VENDORS[MUSA].cpp.name(name) in words:
            yield name, MUSA in known.vendors


def torch_musa_api(path: Path) -> Iterator[Comparison]:
    """Porter's list of torch_musa's names, and the names of the tests' stand-in for it."""
    real = {line.removeprefix("torch.musa.") for line in path.read_text().splitlines()}
    listed = {*(PLUGINS[MUSA].names or ()), *PLUGINS[MUSA].later_names, *TENSOR_TYPES}
    stand_in = musa.run("import torch\nprint(*dir(torch.musa))").stdout.split()
    for name in {name.replace("CUDA", "MUSA").replace("cuda", "musa") for name in (*listed, *stand_in)}:
        if name[0] != "_" and name not in ("os", "sys", "torch"):
            yield name, name in real


def sarif_schema(path: Path) -> Iterator[Comparison]:
    log = json.loads(porter("check", "--format", "sarif", cwd=ROOT / "samples").stdout)
    schema = json.loads(path.read_text())
    errors = list(jsonschema.validators.validator_for(schema)(schema).iter_errors(log))
    yield from [(error.message, False) for error in errors] or [("the log of samples/", True)]


def main() -> int:
    checks = (hip_names, musa_names, musa_driver_header, torch_musa_api, sarif_schema)
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for check in checks:
        parser.add_argument(f"--{check.__name__.replace('_', '-')}", type=Path, metavar="FILE")
    paths = vars(parser.parse_args())
    if not any(paths.values()):
        parser.error("name at least one file")
    failed = False
    for check in checks:
        if path := paths[check.__name__]:
            compared = list(check(path))
            differing = sorted({name for name, agrees in compared if not agrees} - ON_PURPOSE)
            print(f"{path.name}: {len(compared):,} compared, {len(differing):,} differ", *differing, sep="\n  ")
            failed |= bool(differing) or not compared
    return failed


if __name__ == "__main__":
    sys.exit(main())
