import os
import shutil
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

from porter.testing import port_tree

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def python():
    """Runs Python with `PORTER_BACKEND=backend`, or without it, and returns what it printed."""
    if not (find_spec("paddle") and find_spec("torch")):
        pytest.skip("needs paddlepaddle and torch")

    def run(*arguments, backend=None, cwd=ROOT, **variables):
        env = {name: value for name, value in os.environ.items() if name != "PORTER_BACKEND"} | variables
        env |= {"PORTER_BACKEND": backend} if backend else {}
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, f"{done.stdout}\n{done.stderr}"
        return done.stdout

    return run


@pytest.fixture(scope="session")
def ported(tmp_path_factory):
    """Ports a copy of a folder, or the given files, and returns the folder."""

    def port(source):
        folder = tmp_path_factory.mktemp("ported")
        if isinstance(source, dict):
            for name, text in source.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_text(textwrap.dedent(text))
        else:
            shutil.copytree(ROOT / source, folder, dirs_exist_ok=True)
        port_tree(folder, "paddle")
        return folder

    return port
