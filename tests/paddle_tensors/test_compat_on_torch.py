"""Off Paddle, ported code is the original code: in eager mode, in TorchScript and under `torch.compile`."""

import importlib.util
import warnings

import pytest

from porter.testing import ported

torch = pytest.importorskip("torch")

SOURCE = """
import torch


def f(x, index, names: list[str], steps: list[int], counts: dict[str, int]):
    alias = x
    x += 1
    x *= x.max(1)[0].unsqueeze(1)
    x[:, index] = 0.5
    steps[0] += x.numel()
    counts["calls"] -= 1
    parts = x.split(2, dim=1)
    return alias, parts[1] * (parts[1] > 1), x[None, index], names[0].split(names[1]), steps, counts
"""


def load(source, path):
    path.write_bytes(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.f


def result(function):
    made = function(torch.arange(6.0).view(2, 3), torch.tensor([1]), ["a,b", ","], [1], {"calls": 3})
    return [part.tolist() if isinstance(part, torch.Tensor) else part for part in made]


@pytest.mark.parametrize("mode", ["eager", "script", "compile"])
def test_ported_code_gives_the_original_result(mode, tmp_path):
    source = ported(SOURCE, rule="paddle-tensors", target="paddle")[0]
    assert source.count(b"prt.compat.") >= 10
    function = load(source, tmp_path / "after.py")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if mode == "script":
            function = torch.jit.script(function)
        elif mode == "compile":
            function = torch.compile(function, backend="eager", fullgraph=True)
        assert result(function) == result(load(SOURCE.encode(), tmp_path / "before.py"))
