import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from porter.testing import port_tree

SAMPLE = Path(__file__).parents[2] / "samples" / "extension"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "extension")


def test_only_the_requirements_and_the_inline_kernel_are_left(project):
    left = [finding.rule for finding in port_tree(project).remaining]
    assert sorted(left) == ["build-requirement", "inline-source", "undeclared-runtime"]
    assert (project / "csrc" / "porter_gpu.h").exists()


@pytest.mark.skipif(not (shutil.which("nvcc") and shutil.which("nvidia-smi")), reason="needs nvcc and an NVIDIA GPU")
def test_the_port_builds_and_passes_its_own_tests(project):
    port_tree(project)
    for arguments in (["setup.py", "build_ext", "--inplace"], ["-m", "pytest", "test_rms_norm.py"]):
        done = subprocess.run([sys.executable, *arguments], cwd=project, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
