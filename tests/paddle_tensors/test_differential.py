"""The quick, seeded part of the differential benchmark, and the rules' tables against both frameworks."""

import importlib.util
import re
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from porter_rules.paddle_tensors.missing_method import UNSUPPORTED_METHODS
from tests.paddle_tensors.test_compat_on_torch import SOURCE, WRAPPED

torch = pytest.importorskip("torch")
if not importlib.util.find_spec("paddle"):
    pytest.skip("needs paddlepaddle", allow_module_level=True)

from benchmarks.paddle_differential import reference  # noqa: E402
from benchmarks.paddle_differential.case import Case  # noqa: E402
from benchmarks.paddle_differential.compare import judge  # noqa: E402
from benchmarks.paddle_differential.execute import Framework  # noqa: E402
from benchmarks.paddle_differential.worker import Worker  # noqa: E402

SNIPPETS = Path(reference.__file__).parent / "snippets"
SAME_ON_PADDLE = """
coalesce data_ptr dense_dim detach detach_ dim dtype element_size indices is_coalesced is_leaf itemsize ndim
ndimension requires_grad sparse_dim values
"""
UNDOCUMENTED_OR_FOR_OTHER_DEVICES = """
eig grad_dtype index ipu is_distributed is_ipu is_maia is_mtia is_vulkan is_xla lstsq module_load mtia name output_nr
reinforce resize resize_as slice_inverse solve symeig unsafe_split_with_sizes volatile xpu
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


def test_every_public_member_of_tensor_is_accounted_for(worker):
    in_torch = {name for name in dir(torch.Tensor) if not name.startswith("_")} | {"_nnz"}
    left = {*UNSUPPORTED_METHODS, *SAME_ON_PADDLE.split(), *UNDOCUMENTED_OR_FOR_OTHER_DEVICES.split()}
    body = f"""
from porter_runtime.paddle.tensors import members, methods
odd = {{*members.TENSOR_METHODS, *methods.ATTRIBUTES}} ^ {in_torch - left}
return sorted(odd) + [name for name in {SAME_ON_PADDLE.split()} if not hasattr(torch.Tensor, name)]
"""
    case = Case("tables", "snippet", body.strip() + ' or ""', expected={"result": ""})
    assert judge([case], worker, port=False) == [("match", "")]


@pytest.mark.parametrize("is_torch_code", [True, False])
def test_an_earlier_releases_wrappers_still_work(is_torch_code, worker):
    call = "f(torch.arange(6.0).reshape([2, 3]), torch.tensor([1]), ['a,b', ','], [1], {'calls': 3})"
    exec(SOURCE, names := {})
    expected = Framework(torch).plain(eval(call, names))
    body = f"exec({WRAPPED!r}, names := {{'__torch_code__': {is_torch_code}}})\nreturn eval({call!r}, names)"
    assert judge([Case("old", "snippet", body, expected={"result": expected})], worker, port=False) == [("match", "")]


def test_gradients_match_under_every_flag(worker, tmp_path):
    results = dict(verdicts("flags", lambda name: "solve" in name or name.startswith("linalg."), worker, tmp_path))
    assert len(results["linalg.solve_triangular"]) >= 8
    assert not [verdict for found in results.values() for verdict in found if verdict[0] != "match"]
