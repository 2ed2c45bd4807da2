"""Runs the ported sample on the `musa` test device, and on a CPU beside the original."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from porter.testing import port_tree, ported
from porter_rules._facts.accelerator import CALLS
from tests.support import musa

SAMPLE = Path(__file__).parents[2] / "samples" / "stock"

COMPILED = """\
import torch
@torch.compile(fullgraph=True, backend="eager")
def f(x):
    y = x.cuda() + torch.ones(2, device="cuda")
    return y * 2 if y.is_cuda and y.device.type == "cuda" else y
print(f(torch.ones(2)).tolist())
torch.distributed.init_process_group("nccl", store=torch.distributed.HashStore(), rank=0, world_size=1)
print(torch.distributed.get_backend())
"""

# Each call must give what the original gives, or raise where the original raises.
EACH_CALL = """\
import runpy, sys, torch
for script in sys.argv[3:]:
    runpy.run_path(script, run_name="__main__")
def outcome(source):
    try:
        exec(source, scope := {})
    except (AssertionError, AttributeError, RuntimeError, ValueError):
        return "raises"
    return scope["result"]
for original, port in zip(*(text.split("\\n\\n") for text in sys.argv[1:3]), strict=True):
    assert outcome(original) == outcome(port), port
"""
ARGUMENTS = {
    **dict.fromkeys(("set_device", "manual_seed", "manual_seed_all"), "0"),
    "set_rng_state_all": "[]",
}
# Without a card the originals raise, and these give torch's own stand-ins for the CPU.
CPU_STAND_INS = {"Stream", "Event", "stream", "current_stream", "set_stream"}


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder = shutil.copytree(SAMPLE, tmp_path_factory.mktemp("accelerator") / "stock")
    port_tree(folder, "accelerator")
    assert not ported((folder / "train.py").read_bytes(), target="accelerator")[1]
    assert "porter" not in (folder / "train.py").read_text()
    return folder / "train.py"


def test_on_the_musa_test_device(port):
    compiled = ported(COMPILED, target="accelerator")[0].decode()
    (script := port.with_name("both.py")).write_text(f"{port.read_text()}\n{compiled}")
    first, second, backend = musa.run(script, version=musa.NEW, env={"GLOO_SOCKET_IFNAME": "lo"}).stdout.splitlines()
    results = json.loads(first)
    assert results["loss"] == pytest.approx(0.00058, abs=1e-4)
    assert results["memory"][0] > 0
    expected = {
        "device": "musa",
        "dtype": "torch.float16",
        "scale": 4.0,
        "is on the card": True,
        "is preferred": True,
        "total": ["musa:1", 12.0],
        "current": [0, 1],
        "first": "musa:0",
        "repeats": [7, True],
    }
    assert {key: results[key] for key in expected} == expected
    assert second == "[4.0, 4.0]"
    assert backend == "mccl"


def test_a_machine_with_no_accelerator_behaves_as_before(port):
    names = sorted(CALLS.keys() - CPU_STAND_INS - {"device", "set_rng_state"})
    originals = [f"import torch\nresult = torch.cuda.{name}({ARGUMENTS.get(name, '')})" for name in names]
    originals += ["import torch\nresult = torch.ones(1).cuda()", "import torch\nresult = torch.device('cuda:1')"]
    ports = [ported(source, target="accelerator")[0].decode() for source in originals]
    assert not set(ports) & set(originals)
    command = [sys.executable, "-c", EACH_CALL, "\n\n".join(originals), "\n\n".join(ports), SAMPLE / "train.py", port]
    done = subprocess.run(command, capture_output=True, text=True, env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 0, done.stderr
    before, after = done.stdout.splitlines()
    assert before == after
    assert json.loads(after)["total"] == "needs a card"
