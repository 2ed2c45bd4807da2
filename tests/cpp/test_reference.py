"""The naming rules, checked against the tables that the vendors' own converters use."""

import csv
from collections import defaultdict

import pytest

from porter_rules.cpp import _headers
from porter_rules.cpp._known import MUSA, ROCM, counterpart, known_names
from porter_rules.cpp._torch import ON_MUSA
from tests.support.command import ROOT

FACTS = ROOT.parent / "shared/facts"
NAMES = {
    name.decode(): known for name, known in known_names().items() if known.library not in ("builtin", "cub", "hip")
}


def table(name):
    if not (FACTS / name).exists():
        pytest.skip(f"the reference table {name} is not beside this checkout")
    with open(FACTS / name) as stream:
        return list(csv.reader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))[1:]


def test_hip_names_agree_with_hipify():
    rows = {row[0]: row[1] for row in table("hip_names.tsv") if row[1] != "unsupported"}
    ours = {name: twin for name in rows.keys() & NAMES.keys() if (twin := counterpart(name, ROCM))}
    # hipBLAS dropped its `_v2` names in ROCm 7, and the table predates HIP 7's own entry-point names.
    differing = {name for name, twin in ours.items() if twin != rows[name].replace("_v2", "") and NAMES[name].hip < 7}
    assert differing == {
        # The table's twin is missing from some release of HIP, or is a type without CUDA's operators.
        "CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR",
        "__nv_bfloat16",
        "cuMemHostAlloc",
        "cudaDevAttrMaxBlocksPerMultiprocessor",
        "cudaHostAlloc",
    }
    runtime = [name for name, _, _, library, _ in table("hip_names.tsv") if library == "runtime" and name in rows]
    assert sum(name in ours for name in runtime) > 0.94 * len(runtime)
    assert len(ours) > 3300


def test_a_runtime_or_driver_call_that_hipify_lacks_is_never_renamed_silently():
    unsupported = {row[0] for row in table("hip_names.tsv") if row[1:3] == ["unsupported", "function"]}
    core = {name for name in unsupported & NAMES.keys() if NAMES[name].library in ("runtime", "driver")}
    renamed = {name for name in core if counterpart(name, ROCM) and NAMES[name].hip == 5}
    assert len(core) > 200
    # These are old names of calls that HIP has.
    assert renamed == {"cudaThreadGetLimit"}


def test_no_musa_name_is_outside_torch_musas_tables():
    rows = table("musa_names.tsv")
    theirs = defaultdict(set)
    for cuda, musa, kind, *_ in rows:
        if kind != "unsafe":
            theirs[cuda].add(musa)
    prefixes = [(cuda, musa) for cuda, musa, kind, *_ in rows if kind == "prefix"]
    ours = {name: twin for name in NAMES if (twin := counterpart(name, MUSA))}
    assert len(ours) > 5000
    outside = {
        name
        for name, twin in ours.items()
        if twin not in theirs[name] and not any(twin == new + name.removeprefix(old) for old, new in prefixes)
    }
    # The first is in the tables only as a replacement. The others have "Cuda" inside, which MUSA spells its own way.
    assert outside == {"cudaLaunchAttributeIgnore", "ncclUnhandledCudaError", "nvjpegGetCudartProperty"}
    for name, twin in ON_MUSA.items():
        assert twin is None or theirs.get(name.decode(), {twin}) >= {twin}


def test_musa_headers_agree_with_torch_musas_tables():
    theirs = defaultdict(set)
    for cuda, musa, kind, *_ in table("musa_names.tsv"):
        if kind in ("header", "torch-header"):
            theirs[cuda].add(musa.removeprefix("torch_musa/share/generated_cuda_compatible/include/"))
    ours = {path: header.musa for path in theirs if (header := _headers.header(path)) and header.musa}
    assert len(ours) > 70
    assert {path for path, twin in ours.items() if twin not in theirs[path]} == set()


def test_every_header_can_be_read_back_from_its_macro():
    paths = [*_headers._PATHS, "cub/block/block_load.cuh", "cub/util_type.cuh", "ATen/cuda/detail/IndexUtils.cuh"]
    for path in [*paths, *_headers._TORCH_MUSA, "thrust/system/cuda/execution_policy.h", "THC/THCAtomics.cuh"]:
        assert _headers.path_of(_headers.header(path).macro) == path
