"""Porter as users get it: built from a clean commit, and installed outside the checkout."""

import os
import shutil
import site
import subprocess
import sys
import zipfile

import pytest

from tests.support import musa
from tests.support.command import CUDA, PORTED, ROOT, git, read, write


def run(*command, cwd=None, status=0, **variables):
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **variables}, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("porter", "rules", "runtime"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    for command in (["init"], ["add", "."], ["commit", "-m", "Porter"]):
        git(*command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheels(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    sources = [f"git+file://{repository}", f"git+file://{repository}#subdirectory=runtime"]
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "-w", folder, *sources)
    return sorted(folder.iterdir())


def test_the_wheels_hold_every_source_file_and_no_other_top_level_name(repository, wheels):
    codemod, runtime = ({n for n in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in n} for wheel in wheels)

    def files(folder, package):
        return {f"{package}/{name}" for name in read(repository / folder)}

    assert runtime == files("runtime/porter_runtime", "porter_runtime")
    bundled = files("runtime/porter_runtime", "porter/_runtime")
    assert codemod == files("porter", "porter") | files("rules/porter_rules", "porter_rules") | bundled


def test_the_installed_command_ports_a_sample_that_then_runs(wheels, tmp_path):
    # The environment borrows this one's libraries, but not its editable installs: those need .pth files.
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    borrowed = [path for path in [*site.getsitepackages(), *sys.path] if path.endswith("site-packages")]
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-compile", *wheels)
    write(packages, {"libraries.pth": "\n".join(borrowed)})
    source = shutil.copytree(ROOT / "samples/quickstart", tmp_path / "src")
    write(source, {"op.cpp": '#include <torch/cuda.h>\n#include "decode_cuda.h"\n', "decode_cuda.h": ""})
    original = (source / "sample.py").read_text()

    run(tmp_path / "env/bin/porter", "apply", "src/", "--target", "musa", cwd=tmp_path)

    assert (source / "op.cpp").read_text() == '#include <torch/musa.h>\n#include "decode_cuda.h"\n'
    on_cpu = original.replace('"cuda:0"', '"cpu"').replace('"cuda"', '"cpu"').replace(".cuda()", "")
    expected = run(python, "-c", on_cpu, cwd=tmp_path)
    assert "step 40: loss" in expected
    assert run(python, "src/sample.py", cwd=tmp_path, PORTER_BACKEND="cpu") == expected
    assert musa.run(source / "sample.py", version=musa.OLD).stdout == expected


def test_pre_commit_fails_once_fixes_and_then_passes(repository, tmp_path):
    project = write(tmp_path / "project", {"a.py": CUDA})
    git("init", cwd=project)
    git("add", ".", cwd=project)
    command = [sys.executable, "-m", "pre_commit", "try-repo", repository, "porter", "--all-files"]
    home = str(tmp_path / "home")
    assert "files were modified by this hook" in run(*command, cwd=project, status=1, PRE_COMMIT_HOME=home)
    assert read(project) == {"a.py": PORTED}
    assert "Passed" in run(*command, cwd=project, PRE_COMMIT_HOME=home)
