import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged

LINE = "import porter_runtime.prefer_paddle_v2  # noqa: F401  # isort: skip"
SETUP = {"rule": "paddle-setup", "target": "paddle"}


@pytest.mark.parametrize(
    "marked",
    [
        "@\nimport torch\n",
        '"""Doc."""\nfrom __future__ import annotations\nimport os\n@\nfrom . import model\nfrom torch import nn\n',
        "@\nimport triton.language as tl\n",
        "@\nfrom torchvision import models\n",
        "@\ntry:\n    import einops\nexcept ImportError:\n    pass\nimport torch\n",
        "import numpy\ntry:\n    @\n    import torch\n    import torch.nn\nexcept ImportError:\n    torch = None\n",
        "def f():\n    @\n    import torch\n\ndef g():\n    @\n    from torch import nn\n",
        "if a:\n    @\n    import torch\nelse:\n    @\n    import torch.nn\n",
        "@\nimport torch\n\ndef f():\n    import torch.nn\n",
    ],
)
def test_the_set_up_comes_first(marked):
    before = "".join(line for line in marked.splitlines(keepends=True) if "@" not in line)
    assert_ports(before, marked.replace("@", LINE), **SETUP)


def test_a_shared_line_gets_no_comment():
    assert_ports(
        "import os; import torch\n", "import os; import porter_runtime.prefer_paddle_v2; import torch\n", **SETUP
    )


@pytest.mark.parametrize(
    "source",
    [
        "import torchless, numpy\n",
        "from . import torch\n",
        "from .torch import nn\n",
        "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import torch\n",
        "text = 'import torch'\n",
    ],
)
def test_files_without_torch_get_no_set_up(source):
    assert_unchanged(source, **SETUP)


MISSING = {"rule": "paddle-missing-name", "target": "paddle"}


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("import torch\ntorch.jit.save(m, f)\n", "torch.jit.save"),
        ("import torch.ao.quantization as q\nq.prepare(m)\n", "torch.ao"),
        ("from torch.distributed.fsdp import FullyShardedDataParallel\n", "torch.distributed.fsdp"),
        ("from torch.optim import Adam, Muon\nMuon(p)\n", "torch.optim.Muon"),
        ("import torch.nn.functional as F\ny = F.conv_tbc(x).sum()\n", "torch.nn.functional.conv_tbc"),
        ("import torch\ny = torch.ops.aten.add.Tensor(a, b)\n", "torch.ops.aten.add"),
        ("import torch\ntorch._functorch.config.x = 1\n", "torch._functorch"),
    ],
)
def test_a_missing_name_is_reported_once(source, name):
    assert len(assert_reports(source, f"`{name}`", **MISSING)) == 1


@pytest.mark.parametrize(
    "source",
    [
        "import torch\ny = torch.nn.functional.relu(torch.ones(1)).float()\nv = torch.__version__.split('.')\n",
        "import torch\ntorch.backends.cudnn.anything = torch.nn.Module.forward\n",
        "import torch\ny = torch.ops.mine.op(x)\n",
        "from torch.nn import *\n",
        "import torch\nFAST = torch.backends.cuda.is_flash_attention_available()\n",
        "import torch\ndef f(g: torch.fx.Graph): return torch.backends.mkl.is_available()\n",
        "try:\n    from torch import export\nexcept ImportError:\n    pass\n",
        "import torch\nif hasattr(torch, 'export'):\n    torch.export.export(m)\n",
        "from . import torch\ntorch.nothing()\n",
    ],
)
def test_present_and_guarded_names_are_not(source):
    assert_unchanged(source, **MISSING)


@pytest.mark.parametrize(
    ("use", "blocks"),
    [
        ("g = torch.fx.symbolic_trace(m)", True),
        ("class A:\n    @torch.fx.symbolic_trace\n    def f(): ...", True),
        ("def f(g=torch.fx.symbolic_trace(m)): ...", True),
        ("from torch.fx import Graph\ng = Graph()", True),
        ("def f():\n    return torch.fx.symbolic_trace(m)", False),
        ("if wanted:\n    torch.fx.symbolic_trace(m)", False),
        ("g = wanted and torch.fx.symbolic_trace(m)", False),
        ("try:\n    g = load()\nexcept OSError:\n    g = torch.fx.symbolic_trace(m)", False),
        ("class A(torch.fx.Tracer): ...", False),
        ("from torch.fx import Graph", False),
    ],
)
def test_only_a_call_on_import_blocks(use, blocks):
    findings = assert_reports(f"import torch\n{use}\n", "`torch.fx.", **MISSING)
    assert any(finding.blocker for finding in findings) == blocks


def test_a_library_is_reported_unless_it_is_the_project():
    case = {"rule": "paddle-unported-library", "target": "paddle"}
    assert len(assert_reports("import peft\nfrom peft.tuners import lora\n", "`peft`", **case)) == 1
    assert_unchanged("import peft\n", files={"peft/__init__.py": ""}, **case)
    assert_unchanged("import peft\n", filename="libs/peft/a.py", files={"libs/peft/__init__.py": ""}, **case)
    assert_unchanged("import timm\nfrom torchvision import models\n", **case)
    assert_reports("from torchvision.ops import nms\n", "`torchvision`", **case)


def test_a_mixed_module_is_reported_until_it_chooses():
    case, source = {"rule": "paddle-mixed-module", "target": "paddle"}, "import torch\nfrom paddle import nn\n"
    assert_reports(source, "imports both", **case)
    assert_unchanged(f"{source}__torch_code__ = True\n", **case)
    assert_unchanged("import torch\nimport paddleocr\n", **case)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('(f, backend_device="cuda")', "(f)"),
        ("(f, backend_device=chosen)", "(f, backend_device=chosen)"),
        ("(backend_device='cuda', func=f)", "(func=f)"),
        ('(\n    f,  # why\n    backend_device="cuda",\n    train=False,\n)', "(\n    f,  # why\n    train=False,\n)"),
        ('(\n    f,\n    backend_device="cuda"\n)', "(\n    f,\n)"),
    ],
)
def test_typed_compile(before, after):
    assert_ports(
        f"import paddle\n\ng = paddle.incubate.cc.compile{before}\n",
        f"import paddle\nimport porter_runtime as prt\n\ng = prt.typed.compile{after}\n",
        rule="paddle-typed-compile",
        target="paddle",
    )


LIBTORCH = {"rule": "paddle-libtorch", "target": "paddle", "filename": "ops.cpp"}


def test_what_libtorch_lacks_is_reported():
    source = "#include <torch/nn.h>\nfloat f(at::Tensor x) { return at::softmax(x, 0).item<float>(); }\n"
    assert len(assert_reports(source, "<torch/nn.h>", "`at::softmax`", "`item`", **LIBTORCH)) == 3


def test_what_it_has_is_not():
    source = """
        #include <torch/torch.h>
        // at::softmax(x).item()
        at::Tensor f(at::Tensor x) { return torch::zeros({x.size(0)}, torch::kBool) + mine::at::other(); }
    """
    assert_unchanged(source, **LIBTORCH)


FEATURES = {"rule": "paddle-missing-feature", "target": "paddle"}


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("model.share_memory()\n", "`share_memory`"),
        ("class T:\n    @classmethod\n    def __torch_function__(cls): ...\n", "never calls"),
    ],
)
def test_missing_features_are_reported(source, word):
    assert_reports(source, word, **FEATURES)


def test_other_uses_of_their_words_are_not():
    assert_unchanged(
        "x = page.find('meta', kind='meta')\nx.share_memory_()\nok = x.device.type == 'meta'\n", **FEATURES
    )
