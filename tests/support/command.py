"""Runs `porter` as users do."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PORTER = [sys.executable, "-m", "porter"]

CUDA = 'import torch\n\nx = torch.ones(2, device="cuda").log_()\n'
PORTED = "import porter_runtime as prt\nimport torch\n\nx = prt.log_(torch.ones(2, device=prt.device()))\n"


def porter(*arguments, cwd, env=None, **options):
    """The finished process. No call may end in a traceback."""
    options.setdefault("text", not isinstance(options.get("input"), bytes))
    command = [*PORTER, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, **options)
    assert "Traceback" not in str(done.stderr), done.stderr
    return done


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read(folder):
    """Every file below a folder, by relative path."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode(errors="surrogateescape") for path in paths}


def git(*arguments, cwd, **options):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *identity, *arguments], cwd=cwd, check=True, capture_output=True, **options)
