"""The quick, seeded part of the differential benchmark, and the rules' tables against both frameworks."""

import importlib.util
import re
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from porter.testing import ported
from porter_rules.paddle_tensors import _names

torch = pytest.importorskip("torch")
if not importlib.util.find_spec("paddle"):
    pytest.skip("needs paddlepaddle", allow_module_level=True)

from benchmarks.paddle_differential import reference  # noqa: E402
from benchmarks.paddle_differential.case import Case  # noqa: E402
from benchmarks.paddle_differential.compare import judge  # noqa: E402
from benchmarks.paddle_differential.worker import Worker  # noqa: E402

SNIPPETS = Path(reference.__file__).parent / "snippets"
SAME_ON_PADDLE = """
coalesce cuda data data_ptr dense_dim detach detach_ device dim dtype element_size get_device indices is_coalesced
is_cuda is_leaf item mT ndim ndimension requires_grad requires_grad_ shape size sparse_dim T values
"""
UNDOCUMENTED_OR_FOR_OTHER_DEVICES = """
eig grad_dtype index ipu is_distributed is_ipu is_maia is_mtia is_vulkan is_xla lstsq module_load mtia name output_nr
reinforce retains_grad resize resize_as slice_inverse solve symeig unsafe_split_with_sizes volatile xpu
"""


@pytest.fixture(scope="module")
def worker():
    with closing(Worker("ported")) as started:
        yield started


def verdicts(suite, wanted, worker, cache):
    for name, cases in reference.cases(suite, wanted, ["float32", "int64"], 4, cache):
        yield (
            name,
            [(*verdict, case.body) for verdict, case in zip(judge(cases, worker, port=True), cases, strict=True)],
        )


def test_written_cases_match_torch(worker, tmp_path):
    text = "".join((SNIPPETS / f"{name}.txt").read_text() for name in ("everyday", "factories", "methods", "usage"))
    names = set(re.findall(r"(?m)^# (.*)", text))
    results = dict(verdicts("written", names.__contains__, worker, tmp_path))
    assert results.keys() == names
    assert not [verdict for found in results.values() for verdict in found if verdict[0] != "match"]


def test_a_quarter_of_the_operators_match_torch(worker, tmp_path):
    def wanted(name):
        return not name.startswith("nn.") and zlib.crc32(name.encode()) % 4 == 0

    results = dict(verdicts("operators", wanted, worker, tmp_path))
    assert len(results) > 100
    assert not [verdict for found in results.values() for verdict in found if verdict[0] == "differs"]
    failing = [name for name, found in results.items() if any(verdict[0] != "match" for verdict in found)]
    assert len(failing) <= 0.05 * len(results), failing


@pytest.mark.parametrize(
    ("body", "expected", "verdict"),
    [
        ("return 2", 1, "differs"),
        ("return torch.ones(())", 1.0, "differs"),
        ("return torch.nothing", 1, "raises"),
        ("import os\nos.abort()", 1, "raises"),
        ("return torch.ones(1).chalf()", 1, "reported"),
        ("return 1", 1, "match"),
    ],
)
def test_the_benchmark_tells_failures_apart_and_survives_a_crash(body, expected, verdict, worker):
    body = body.replace("torch.nothing", "getattr(torch, 'nothing')")
    assert judge([Case("check", "snippet", body, expected={"result": expected})], worker, port=True)[0][0] == verdict


def test_every_public_member_of_tensor_is_accounted_for():
    listed = {*_names.METHODS, *_names.ATTRIBUTES, *_names.UNSUPPORTED_METHODS, "itemsize"}
    listed.update(SAME_ON_PADDLE.split(), UNDOCUMENTED_OR_FOR_OTHER_DEVICES.split())
    assert {name for name in dir(torch.Tensor) if not name.startswith("_")} - listed == set()
    assert {name for name in (*_names.METHODS, *_names.ATTRIBUTES) if not hasattr(torch.Tensor, name)} == set()


def test_the_runtime_has_every_member_that_the_rules_send_to_it(worker):
    body = f"""
from porter_runtime.paddle.tensors import methods, receivers, registry
missing = [n for n in {sorted(_names.METHODS)} if not registry.find_method(n) and n not in vars(receivers._TorchTensor)]
missing += [n for n in {sorted(_names.ATTRIBUTES)} if n not in methods.ATTRIBUTES]
missing += [n for n in {sorted(_names.DTYPE_ATTRIBUTES)} if n not in methods.DTYPE_ATTRIBUTES]
return " ".join(missing + [n for n in {SAME_ON_PADDLE.split()} if not hasattr(torch.Tensor, n)])
"""
    assert judge([Case("tables", "snippet", body.strip(), expected={"result": ""})], worker, port=False) == [
        ("match", "")
    ]


TRACED = """
import torch


def f(x):
    left, right = x.split(2, dim=1)
    left = left * 2
    left += right
    return left.masked_fill(right > 2, 0).max(1)[0] * x.numel()
"""


@pytest.mark.parametrize("full_graph", [False, True])
def test_ported_code_runs_in_a_static_program(full_graph, worker, tmp_path):
    (tmp_path / "traced.py").write_bytes(ported(TRACED, rule="paddle-tensors", target="paddle")[0])
    body = f"""
import os, paddle, sys
os.environ["HOME"] = sys.path[0] = {str(tmp_path)!r}
from traced import f
return paddle.jit.to_static(f, full_graph={full_graph}, backend=None)(torch.arange(8.0).view(2, 4) - 3).tolist()
"""
    case = Case("static", "snippet", body.strip(), expected={"result": [-32.0, 0.0]})
    assert judge([case], worker, port=False) == [("match", "")]
