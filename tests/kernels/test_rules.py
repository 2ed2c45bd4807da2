"""The rules that send fills and `isfinite` to the runtime."""

import os
import subprocess
import sys

import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, port_tree, ported

HEAD = "import functools\n\nimport torch\n\n"
PORTED_HEAD = "import functools\n\nimport porter_runtime as prt\nimport torch\n\n"
KERNELS = {"rule": "kernels", "target": "triton"}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("y = torch.zeros(2, 3)", "y = prt.ops.zeros(2, 3)"),
        ("y = torch.full_like(x, 1, **options)", "y = prt.ops.full_like(x, 1, **options)"),
        (
            "y = torch.ones(*shape).fill_(value=2).zero_()",
            "y = prt.ops.zero_(prt.ops.fill_(prt.ops.ones(*shape), value=2))",
        ),
        ("self.bias.data.zero_()", "prt.ops.zero_(self.bias.data)"),
        ("y = (a + b).new_full((2,), 7, dtype=t)", "y = prt.ops.new_full(a + b, (2,), 7, dtype=t)"),
        ("y = x.new_zeros(\n    2,  # rows\n)", "y = prt.ops.new_zeros(x,\n    2,  # rows\n)"),
        ("torch.fill_(x, 1)", "prt.ops.fill_(x, 1)"),
        ("torch.Tensor.zero_(x)", "prt.ops.zero_(x)"),
        ("y = (torch.ones if on else torch.zeros)(3)", "y = (prt.ops.ones if on else prt.ops.zeros)(3)"),
        ("make = functools.partial(torch.zeros, 3)", "make = functools.partial(prt.ops.zeros, 3)"),
        ("T = torch\ny = T.ones(3)", "T = torch\ny = prt.ops.ones(3)"),
        ("y = f'{torch.isfinite(x)}'", "y = f'{prt.isfinite(x)}'"),
        ("y = not x.isfinite().all()", "y = not prt.isfinite(x).all()"),
    ],
)
def test_ports(before, after):
    assert not assert_ports(f"{HEAD}{before}\n", f"{PORTED_HEAD}{after}\n", **KERNELS)


@pytest.mark.parametrize(
    "line",
    [
        "import numpy as np\ny = np.zeros(3), np.isfinite(x), list(map(np.isfinite, x))",
        "import triton.language as tl\ny = tl.full([4], 0, tl.int32)",
        "def f(torch):\n    return torch.zeros(3)",
        "y = torch.zeros(3, device='cpu'), x.new_ones(3, device=torch.device('meta'))",
        "y = torch.nn.init.zeros_(w), torch.ops.aten.zero_.default, torch.ops.aten.fill_(x)",
        "y = x.masked_fill_(m, 0), x.zero_grad(), queue.full(), x.zeros(3), xp.isfinite(x)",
        "canvas.fill_(0, 0, 'red')",
        "self.fill_ = self.isfinite",
        "y = func is torch.zeros or func in (torch.ones, torch.Tensor.fill_)",
        "HANDLERS = {torch.zeros_like: f}\nHANDLERS[torch.isfinite] = g",
        "@implements(torch.ones_like)\ndef ones_like(x):\n    return torch.ones_like.__doc__",
        "torch.zeros = patched",
        "class T(torch.Tensor):\n    def zero_(self):\n        return super().zero_(), torch.Tensor.zero_(self)",
        "class Cache:\n    def zero_(self): ...\n    def reset(self):\n        self.zero_()",
        "from .torch import zeros",
        "y = 'torch.zeros(3)'  # x.zero_()",
    ],
)
def test_near_misses(line):
    assert_unchanged(f"{HEAD}{line}\n", **KERNELS)


def test_an_imported_function_is_ported_at_its_import():
    assert_ports(
        "from torch import isfinite, nn, zeros as blank\n\ny = isfinite(blank(3))\n",
        "from porter_runtime import isfinite\nfrom porter_runtime.ops import zeros as blank\nfrom torch import nn\n"
        "\ny = isfinite(blank(3))\n",
        **KERNELS,
    )


def test_a_star_import():
    assert_ports(
        "from torch import *\n\ny = zeros(3)\n",
        "import porter_runtime as prt\nfrom torch import *\n\ny = prt.ops.zeros(3)\n",
        **KERNELS,
    )
    assert_reports("from torch import *\nfrom numpy import *\n\ny = zeros(3)\n", "torch's", **KERNELS)


def test_a_function_that_is_passed_on_is_an_unsafe_fix():
    line = "y = build({}.zeros)\n"
    assert_reports(HEAD + line.format("torch"), "only called", **KERNELS)
    assert_ports(HEAD + line.format("torch"), PORTED_HEAD + line.format("prt.ops"), unsafe=True, **KERNELS)


def test_what_cannot_be_fixed_is_reported():
    assert_reports(f"{HEAD}hooks.append(buffer.zero_)\n", "functools.partial", **KERNELS)
    assert_reports("if gpu:\n    import torch as xp\nelse:\n    import numpy as xp\nxp.ones(3)\n", "torch's", **KERNELS)


def test_each_target_gets_its_own_rules():
    line = "y = {}.isfinite(torch.zeros(3))\n"
    assert_ports(HEAD + line.format("torch"), PORTED_HEAD + line.format("prt"), target="musa")
    assert_unchanged(HEAD + line.format("torch"), target="portable")


def test_a_ported_program_prints_the_same_through_the_kernels(tmp_path):
    pytest.importorskip("triton")
    program = """\
import torch

def step(weight, x):
    mask = torch.full((4, 4), float("-inf"), device=x.device).triu(1)
    scores = x @ weight + mask
    kept = torch.where(scores.isfinite(), scores, torch.zeros_like(scores))
    return (kept * kept + x.new_ones(4)).log_().sum()

torch.manual_seed(0)
x = torch.rand(4, 4).to("cuda")
weight = torch.ones(4, 4, device="cuda", requires_grad=True)
for _ in range(3):
    step(weight, x).backward()
    with torch.no_grad():
        weight -= 0.1 * weight.grad
        weight[:, 0].fill_(0.5)
    weight.grad.zero_()
print(weight.tolist())
"""
    count = "import sys\nprint(len(sys.modules['porter_runtime.kernels.plans']._plans))\n"
    (script := tmp_path / "train.py").write_text(program + count)
    port_tree(tmp_path, "triton")
    reference = tmp_path / "reference.txt"
    reference.write_text(program.replace('"cuda"', '"cpu"'))
    settings = {"PORTER_BACKEND": "cpu", "PORTER_KERNELS": "always", "TRITON_INTERPRET": "1"}
    both = "import runpy, sys; [runpy.run_path(path) for path in sys.argv[1:]]"
    command = [sys.executable, "-c", both, reference, script]
    original, through_kernels, plans = subprocess.check_output(
        command, env=os.environ | settings, text=True
    ).splitlines()
    assert through_kernels == original
    assert int(plans) == 4


def test_other_rules_still_port_the_arguments():
    source = "y = torch.ones(2, device='cuda:1').new_zeros(3, device='cuda').cuda().fill_(2).log_()\n"
    result, remaining = ported(HEAD + source, target="triton")
    assert b"cuda" not in result and result.count(b"prt.ops.") == 3
    assert not remaining
