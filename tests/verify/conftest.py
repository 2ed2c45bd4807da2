import json
import os
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pytest

from tests.support import musa
from tests.support.command import ROOT

FIXTURES = ROOT / "tests/fixtures/verify"


@pytest.fixture
def verify(tmp_path):
    """Runs `porter verify` in the test's folder, on the stand-in unless `on` is None. `program` becomes main.py."""

    def run(*words, program=None, on=musa.NEW, **extra):
        if program is not None:
            (tmp_path / "main.py").write_text(textwrap.dedent(program).lstrip())
        folders = FIXTURES, tmp_path / "site-packages", os.environ.get("PYTHONPATH")
        extra["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, folders)))
        env = musa.environment(on, extra) if on else os.environ | extra
        command = [sys.executable, "-m", "porter", "verify", "--format", "json", *map(str, words)]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
        assert "porter/verify" not in done.stderr.rpartition("File ")[2].partition("\n")[0], done.stderr
        report = json.loads(done.stdout or "{}")
        found = report.get("findings", [])
        places = [(each["rule"], each["line"]) for each in found]
        return SimpleNamespace(
            status=done.returncode, said=done.stderr, found=found, places=places, seen=report.get("verified")
        )

    return run
