"""Ported code runs: on the `musa` test device, with the CPU as the accelerator, and where there is no accelerator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from porter.testing import port_tree
from tests.support import musa

PROGRAM = Path(__file__).with_name("programs")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    for source in PROGRAM.glob("*.py"):
        (folder / source.name).write_bytes(source.read_bytes())
    library = folder / "site-packages"
    port_tree(folder)
    library.mkdir()
    (library / "installed.py").write_bytes((PROGRAM / "installed.py").read_bytes())
    (folder / "installed.py").unlink()
    return folder


def outcomes(text):
    return dict(line.split(": ", 1) for line in text.splitlines())


def run_here(program, *args, **env):
    clean = {name: value for name, value in os.environ.items() if name != "PORTER_BACKEND"}
    command = [sys.executable, program, *args]
    return subprocess.run(command, env={**clean, "OMP_NUM_THREADS": "1", **env}, capture_output=True, text=True)


@pytest.fixture(scope="module")
def on_musa(programs):
    env = {"PYTHONPATH": str(programs / "site-packages")}
    return outcomes(musa.run(programs / "everyday.py", "--device", "cuda", env=env).stdout)


@pytest.fixture(scope="module")
def on_cpu(programs):
    env = {"PYTHONPATH": str(programs / "site-packages"), "PORTER_BACKEND": "cpu"}
    done = run_here(programs / "everyday.py", "--device", "cuda", **env)
    assert done.returncode == 0, done.stderr
    return outcomes(done.stdout)


EXPECTED = {
    "compiled_before_any_other_use": ("musa:0 True 1", "cpu True 1"),
    "compiled_with_the_current_card": ("musa:1", "cpu"),
    "choice": ("musa True True", "cpu True True"),
    "cards": ("musa:1 musa:1 musa:1 musa:1", "cpu cpu cpu cpu"),
    "late_binding": ("musa:1", "cpu"),
    "command_line": ("musa:0 True", "cpu True"),
    "configuration": ("musa:1 True", "cpu True"),
    "memory_format": ("musa:0 True", "cpu True"),
    "autocast": ("torch.bfloat16", "torch.bfloat16"),
    "generator": ("musa True", "cpu True"),
    "custom_operator": ("[2.0]", "[2.0]"),
    "cuda_checkpoint": ("musa:1 cpu musa:0", "cpu cpu cpu"),
    "scripted": ("musa:0 musa:1 musa:0 True True", "cpu cpu cpu True True"),
    "copies": ("musa:0 musa:0", "cpu cpu"),
    "overrides": ("musa:1 True musa:0 own", "cpu True cpu own"),
    "torchs_other_objects": ("musa:0 True musa:0 True", "cpu True cpu True"),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_on_musa(on_musa, name):
    assert on_musa[name] == EXPECTED[name][0]


@pytest.mark.parametrize("name", EXPECTED)
def test_with_the_cpu_as_the_accelerator(on_cpu, name):
    assert on_cpu[name] == EXPECTED[name][1]


def test_with_no_accelerator_cpu_paths_run_and_demands_name_the_remedy(programs):
    done = run_here(programs / "optional.py", CUDA_VISIBLE_DEVICES="")
    assert done.stdout.split() == ["cuda:1", "cpu", "False"]
    assert "NoAcceleratorError" in done.stderr
    assert "PORTER_BACKEND=cpu" in done.stderr


def test_torchs_own_error_for_a_named_device_is_followed_by_the_remedy():
    program = "import porter_runtime as prt, torch; torch.ones(1, device=prt.DEVICE_TYPE)"
    assert "PORTER_BACKEND=cpu" in run_here("-c", program, CUDA_VISIBLE_DEVICES="").stderr.splitlines()[-1]


def test_naming_a_device_needs_no_torch():
    program = "import sys; sys.modules['torch'] = None; import porter_runtime as prt; "
    program += "print(prt.DEVICE_TYPE, prt.card(1), prt.translate('cuda:2'), prt.map_location())"
    assert run_here("-c", program).stdout.split() == ["cuda", "cuda:1", "cuda:2", "None"]
