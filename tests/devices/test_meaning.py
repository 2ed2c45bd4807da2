"""A safe fix changes nothing that a program, its tests, its type checker or its import sorter can see."""

import re
import subprocess
import sys
from textwrap import dedent

import pytest

from porter import port_source
from porter.testing import port_tree, ported
from tests.support import musa
from tests.support.command import read, write

PROGRAM = {
    "settings.py": 'DEVICE = "cuda"\n',
    "configs/base.py": 'rate = 0.1\ndevice = "cuda"\n',
    "logs.py": "def prt(*words):\n    print(*words)\n",
    "gpus.py": "import torch\ndef count():\n    return torch.cuda.device_count()\n",
    "moves.py": "import torch\ndef move(x):\n    return x.to('cuda') if torch.cuda.is_available() else x\n",
    "main.py": """
import copy, runpy, sys
from unittest import mock
import settings
early = "torch" in sys.modules
import pytest, torch
import gpus, moves
from logs import *
from gpus import *

prt(early, torch.device(settings.DEVICE), torch.device("cuda:%d" % 1.5))
prt(sorted(copy.deepcopy({k: v for k, v in runpy.run_path("configs/base.py").items() if k[0] != "_"})))
with mock.patch("gpus.torch") as fake:
    fake.cuda.device_count.return_value = 4
    prt(count())
with pytest.MonkeyPatch.context() as patch:
    patch.setattr(torch.cuda, "is_available", lambda: True)
    prt(moves.move(mock.Mock(**{"to.return_value": "moved"})), sys.modules["torch.cuda"].is_available())
with mock.patch("torch.cuda.current_device", return_value=3):
    prt(torch.cuda.current_device())
with mock.patch("torch.cuda") as fake:
    fake.is_available.return_value = True
    prt(torch.cuda.is_available())
prt(torch.cuda.is_available())

class Net(torch.nn.Module):
    moves = 0
    def cuda(self, device=None):
        self.moves += 1
        return torch.nn.Module.cuda(self, device)
prt(Net().cuda().moves)
""",
}


def test_a_program_and_its_mocks_behave_as_before(tmp_path):
    def run():
        done = subprocess.run([sys.executable, "main.py"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    write(tmp_path, PROGRAM)
    before = run()
    port_tree(tmp_path)
    assert "prt.DEVICE_TYPE" in read(tmp_path)["settings.py"]
    assert run() == before


def test_an_unported_override_of_cuda_is_passed_over_wherever_it_lies(tmp_path):
    library = "import torch\nclass Base(torch.nn.Linear):\n    def cuda(self):\n        return super().cuda()\n"
    program = ported("import torch\nfrom library import Base\nprint(Base(1, 1).cuda().weight.device)\n")[0]
    write(tmp_path, {"library.py": library})
    assert musa.run(program.decode(), env={"PYTHONPATH": str(tmp_path)}).stdout == "musa:0\n"


TYPED = """
import sys
from typing import Literal

import torch
import torch.distributed as dist


class Batch:
    def cuda(self, slowly: bool = False) -> int:
        return 1


def on(kind: Literal["cpu", "cuda"]) -> torch.device:
    return torch.device(kind)


x = torch.ones(1)
reveal_type(x.cuda(0, non_blocking=True).log_())
reveal_type(torch.nn.Linear(1, 1).cuda())
reveal_type(Batch().cuda(slowly=True))
reveal_type(x.is_cuda)
reveal_type(x.pin_memory())
reveal_type(torch.cuda.current_stream())
reveal_type(torch.cuda.current_stream().cuda_stream)
reveal_type(torch.device(sys.argv[1]))
reveal_type(on("cuda"))
reveal_type(torch.backends.cudnn.allow_tf32)
count: str = torch.cuda.device_count()
torch.cuda.no_such_name()
dist.init_process_group("nccl")
"""


def test_mypy_says_the_same_before_and_after(tmp_path):
    after = ported(TYPED)[0].decode()
    assert after.count("prt.") > 10
    write(tmp_path, {"before.py": TYPED, "after.py": after})
    command = [sys.executable, "-m", "mypy", "--strict", "--no-error-summary", "before.py", "after.py"]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    said = {
        name: [re.sub(rf"{name}(\.py:\d+)?", "", line) for line in lines if line.startswith(name)]
        for name in ("before", "after")
    }
    assert len(said["before"]) >= 12
    assert said["after"] == said["before"]


@pytest.mark.parametrize(
    "imports",
    [
        "import os\n\nimport numpy\nimport requests\nimport torch\nfrom PIL import Image\n",
        "import numpy\nfrom einops import rearrange\nfrom torch import nn\n",
        "import torch\nfrom PIL import Image\nfrom scipy import io\nfrom torch import nn\nfrom torch.cuda import amp\n",
        "import requests\nimport torch\n\nfrom app import models\n\nfrom . import utils\n",
        "import os\n\nfrom scipy import io\nfrom torch import cuda, nn\nfrom torch.cuda import amp, nvtx\n",
        "import os\n\nfrom torch import cuda\n\nfrom app import models\n",
        "import numpy\nimport torch.cuda as gpu\nfrom torch.cuda import (\n    Event,\n    Stream,\n)\n",
        "from torch.cuda import Event  # timing\n",
        "import abc\nimport os\n\nimport torch\n\nmove = x.cuda\nmove()",
        "import torch\n\nmove = x.cuda\nmove()",
    ],
)
@pytest.mark.parametrize("runtime", ["porter_runtime", "app._porter_runtime"])
def test_the_imports_stay_sorted(tmp_path, imports, runtime):
    files = {"app/__init__.py": "", "app/_porter_runtime/__init__.py": "", "app/a.py": f"{imports}\nx.cuda()\n"}
    write(tmp_path, {**files, "pyproject.toml": f'[tool.porter]\nruntime-module = "{runtime}"\n'})
    check = [sys.executable, "-m", "ruff", "check", "--select", "I", "--diff", "--no-cache"]
    assert subprocess.run(check, cwd=tmp_path).returncode == 0
    assert port_tree(tmp_path).fixed
    assert subprocess.run(check, cwd=tmp_path).returncode == 0


SYNC, RUNTIME = "torch.cuda.synchronize()\n", "import porter_runtime as prt\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import os\n\nimport torch\n\n", f"import os\n\n{RUNTIME}\n"),
        (
            '"""Waits for torch."""\nimport torch\n# torch is slow\n',
            f'"""Waits for torch."""\n{RUNTIME}# torch is slow\n',
        ),
        ("import torch\nfrom torch import nn\n\nimport _C\n", f"{RUNTIME}from torch import nn\n\nimport _C\n"),
        ("import torch\n\nimport _C\n", f"{RUNTIME}import torch  # noqa: F401\n\nimport _C\n"),
        ("import os, torch\n", f"{RUNTIME}import os\n"),
        (
            "import torch\nfrom torch.backends import cudnn\ncudnn.allow_tf32 = torch.e\n",
            f"{RUNTIME}import torch\nprt.libs.cudnn.allow_tf32 = torch.e\n",
        ),
        ('import torch\nx: "torch.Tensor"\n', f'{RUNTIME}import torch\nx: "torch.Tensor"\n'),
        ("import torch\nimport torch._dynamo\n", f"{RUNTIME}import torch._dynamo\n"),
        ("import torch\neval(code)\n", f"{RUNTIME}import torch\neval(code)\n"),
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_import_goes_with_its_last_use(before, after, ending):
    result = port_source((before + SYNC).replace("\n", ending)).source
    assert result == f"{after}prt.gpu.synchronize()\n".replace("\n", ending)
    assert not port_source(result).changed


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import ctypes\n\nlib = ctypes.CDLL", f"{RUNTIME}\nlib = "),
        ("import os\nfrom ctypes import CDLL\n\nlib = CDLL", f"import os\n\n{RUNTIME}\nlib = "),
        ("import ctypes\n\nimport torch\n\nlib = ctypes.CDLL", f"{RUNTIME}import torch\n\nlib = "),
        ("from ctypes import c_int, cdll\n\nlib = cdll.LoadLibrary", f"from ctypes import c_int\n\n{RUNTIME}\nlib = "),
        ("import ctypes\n\nctypes.c_int, ctypes.CDLL", f"import ctypes\n\n{RUNTIME}\nctypes.c_int, "),
    ],
)
def test_an_import_from_the_standard_library_goes_with_its_last_use(before, after):
    rest = '("libcudart.so")\nOTHER = "libnvidia-ml.so.1"\n'
    result = port_source(before + rest)
    assert result.source == f"{after}prt.load_library{rest}"
    assert [finding.rule for finding in result.findings] == ["shared-library"]


def test_a_block_that_gains_an_import_for_the_one_it_loses_needs_no_pass():
    source = 'from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import torch\ns: "torch.cuda.Stream"\n'
    assert port_source(source).source == source.replace("import torch\n", RUNTIME).replace("torch.cuda", "prt.gpu")


@pytest.mark.parametrize("imports", ["import torch\nfrom torch import cuda\n", "from torch import cuda\n"])
def test_an_import_that_a_fix_removes_is_removed_once(imports):
    result = port_source(f"{imports}cuda.synchronize()\n", target="accelerator")
    assert result.source == "import torch\ntorch.accelerator.synchronize()\n"


def test_a_string_is_its_own_project():
    source = 'import torch, yaml\ncfg = yaml.safe_load(f)\ntorch.ones(1).to(cfg["device"])\n'
    assert "prt.translate_settings(yaml" in port_source(source).source
    source = 'import torch\nok = "CUDA error" in str(e)\nraise Error("CUDA error")\n'
    assert 'ok = "CUDA error" in str(e) or ' in port_source(source).source


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "import torch\nx.cuda()\n"},
        {"a.py": f"try:\n    import torch\nexcept ImportError:\n    pass\nelse:\n    {SYNC}"},
        {"a.py": f"import torch\n{SYNC}", "b.py": "from a import *\n"},
        {"a.py": f"import torch\n{SYNC}", "b.py": "try:\n    import os\n    import a\nexcept ImportError:\n    pass\n"},
        {"a.py": f"import torch\n{SYNC}", "b.py": "import a\na.torch.ones(1)\n"},
        {"a.py": f"import torch\n{SYNC}", "b.py": "from a import (\n    torch,\n)\n"},
    ],
)
def test_an_import_that_serves_more_or_served_nothing_stays(tmp_path, files):
    assert port_tree(write(tmp_path, files)).fixed
    assert "import torch\n" in read(tmp_path)["a.py"]


def test_what_is_reported_does_not_go_with_the_import():
    result = port_source(f"import torch\n{SYNC}if x.is_cuda:\n    f()\nelif x.is_xpu:\n    g()\n")
    assert "torch" not in result.source
    assert [finding.rule for finding in result.findings] == ["vendor-branch"]


def test_the_plain_constructor_follows_the_default_tensor_type(tmp_path):
    main = """
        import torch
        from make import make

        print(make().device)
        torch.set_default_tensor_type("torch.cuda.DoubleTensor")
        print(torch.cat([make(), torch.ones(1)]).device, make().dtype)
        torch.set_default_tensor_type(torch.FloatTensor)
        print(make().device)
    """
    make = "from torch import Tensor\n\ndef make():\n    return Tensor([1])\n"
    assert not port_tree(write(tmp_path, {"main.py": dedent(main), "make.py": make})).remaining
    assert musa.run(tmp_path / "main.py").stdout.split() == ["cpu", "musa:0", "torch.float64", "cpu"]


@pytest.mark.parametrize(
    "setter", ["torch.set_default_tensor_type(torch.DoubleTensor)", "# set_default_tensor_type(t)"]
)
def test_the_plain_constructor_stays_where_the_default_is_the_cpu(setter):
    source = f"import torch\n{setter}\ntorch.cuda.FloatTensor(1)\nx = torch.Tensor(1)\n"
    assert "x = torch.Tensor(1)" in port_source(source).source
