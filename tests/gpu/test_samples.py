"""The samples, ported and run."""

import re
import shutil
from pathlib import Path

import pytest

from porter.testing import port_tree
from tests.support import musa

SAMPLES = Path(__file__).parents[2] / "samples"
AMP, OPERATOR, STREAMS = "amp_training/train.py", "custom_operator/operators.py", "streams/prefetch.py"
DDP, TRITON, GRAPH = "ddp/train.py", "triton_autotune/gelu.py", "cuda_graph/replay.py"

# One process runs several samples, since importing torch takes longer than they do.
RUNNER = """
import runpy, sys, torch

for path in sys.argv[1:]:
    sys.argv = [path]
    runpy.run_path(path, run_name="__main__")
    print("---")
if hasattr(torch, "musa"):
    print(torch.musa.max_memory_allocated())
"""

GROUP = """
import argparse, weakref, train

def destroy(original=train.dist.destroy_process_group):
    group = weakref.ref(train.dist.group.WORLD)
    original()
    print("freed:", group() is None)

train.dist.destroy_process_group = destroy
train.work(0, argparse.Namespace(backend="gloo", processes=1), f"file://{__file__}.store")
"""


@pytest.fixture(scope="module")
def ported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for script in (AMP, OPERATOR, STREAMS, DDP, TRITON, GRAPH):
        name = Path(script).parent
        shutil.copytree(SAMPLES / name, folder / name)
    remaining = [finding.message for finding in port_tree(folder).remaining]
    assert not remaining
    (folder / "runner.py").write_text(RUNNER)
    return folder


@pytest.fixture(scope="module")
def on_musa(ported):
    scripts = (ported / script for script in (AMP, OPERATOR, STREAMS, GRAPH))
    return musa.run(ported / "runner.py", *scripts, version=musa.OLD).stdout.split("---\n")


def test_musa_gives_the_cpus_results(ported, on_musa, python):
    on_cpu = python(ported / "runner.py", ported / AMP, ported / OPERATOR, ported / STREAMS, backend="cpu")
    assert on_musa[:3] == on_cpu.stdout.split("---\n")[:3]
    assert int(on_musa[-1]) > 256 * 256 * 4, "the batches never reached the card"


def test_the_results_are_right(on_musa):
    training, operators, streams = on_musa[:3]
    losses = [float(loss) for loss in re.findall(r"loss ([\d.]+), logits in torch.float16, scale 1024", training)]
    assert len(losses) == 8 and losses[-1] < losses[3] < losses[0]
    assert training.endswith("on the accelerator: True\n")
    assert operators.splitlines() == [
        "rms_norm: [-0.8165, 0.0, 0.8165, 1.633]",
        "squared_relu: [0.0, 0.0, 1.0, 4.0] gradient: [0.0, 0.0, 2.0, 4.0]",
    ]
    assert streams == f"total: {256.0 * (1 + 4 + 9 + 16)}\ntimed: True\nback on the default stream: True\n"


def test_a_replayed_graph_gives_the_eager_results(on_musa):
    pairs = re.findall(r"replayed (\S+), eager (\S+)", on_musa[3])
    assert "was capturing: True" in on_musa[3]
    assert len(set(pairs)) == 3 and all(replayed == eager for replayed, eager in pairs)


def test_two_processes_on_the_cpu_give_the_result_of_one(ported, python):
    loopback = {"GLOO_SOCKET_IFNAME": "lo"}
    one, two = (python(ported / DDP, "--processes", count, backend="cpu", env=loopback).stdout for count in "12")
    results = [re.findall(r"(?m)^loss .*", output) for output in (one, two)]
    assert results[0] == results[1] and len(results[0]) == 1


def test_the_group_ends_when_it_is_destroyed(ported, python):
    """If anything still holds it, gloo's threads can abort or hang the process later, on a busy machine."""
    script = ported / "ddp" / "group.py"
    script.write_text(GROUP)
    assert "freed: True" in python(script, backend="cpu", env={"GLOO_SOCKET_IFNAME": "lo"}).stdout


def test_no_helper_enters_the_triton_kernel(ported):
    kernel = (ported / TRITON).read_text().partition("@triton.jit")[2].partition("def gelu(")[0]
    assert "libdevice.fma" in kernel and "prt" not in kernel and "cuda" not in kernel


@pytest.mark.parametrize(
    "command",
    [AMP, OPERATOR, STREAMS, TRITON, GRAPH, f"{DDP} --processes 1", f"{DDP} --processes 2 --backend gloo"],
)
def test_nvidia_gives_the_originals_results(nvidia, ported, python, command):
    script, *args = command.split()
    before, after = (python(folder / script, *args).stdout for folder in (SAMPLES, ported))
    assert before == after != ""
