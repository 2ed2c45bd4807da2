import difflib
import re
import shutil
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[2] / "samples"
TRAINERS = ("gpt", "cnn", "lstm")
RUN_ALL = """
import runpy, sys
for script in sys.argv[1:]:
    runpy.run_path(script, run_name="__main__")
    print("--")
print("paddle" in sys.modules)
"""


@pytest.fixture(scope="module")
def scripts(ported):
    return [ported(f"samples/{name}") / "train.py" for name in TRAINERS]


@pytest.fixture(scope="module")
def logs(python, scripts):
    originals = [SAMPLES / name / "train.py" for name in TRAINERS]
    *on_torch, used_paddle = python("-c", RUN_ALL, *originals, *scripts, backend="cpu").split("--\n")
    assert used_paddle == "False\n"
    *on_paddle, used_paddle = python("-c", RUN_ALL, *scripts, backend="paddle").split("--\n")
    assert used_paddle == "True\n"
    return dict(zip(TRAINERS, zip(on_torch[:3], on_torch[3:], on_paddle, strict=True), strict=True))


@pytest.mark.parametrize("name", TRAINERS)
def test_the_ported_sample_trains_with_torchs_losses(logs, name):
    original, on_torch, on_paddle = logs[name]
    assert on_torch == original
    number = r"\d+\.\d{6}"
    expected, actual = ([float(loss) for loss in re.findall(number, log)] for log in (original, on_paddle))
    assert expected[-1] < 0.9 * expected[0]
    assert actual == pytest.approx(expected, abs=1e-4)
    assert re.sub(number, "", on_paddle) == re.sub(number, "", original)


@pytest.mark.parametrize("name", TRAINERS)
def test_few_lines_change(scripts, name):
    before, after = (
        path.read_text().splitlines() for path in (SAMPLES / name / "train.py", scripts[TRAINERS.index(name)])
    )
    changed = sum(line.startswith("+ ") for line in difflib.ndiff(before, after))
    assert 0 < changed <= 0.15 * len(before)


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_the_extension_builds_and_runs_on_paddle(python, ported):
    folder = ported("samples/cpu_extension")
    assert (folder / "running.cpp").read_text() == (SAMPLES / "cpu_extension" / "running.cpp").read_text()
    python("setup.py", "build_ext", "--inplace", cwd=folder, backend="paddle")
    printed = python("check.py", cwd=folder, backend="paddle")
    assert printed.splitlines()[-2:] == ["[[1.0, -1.0, -0.5], [0.0, 3.0, 2.0]] [[1, 4], [2, 6]]", "True"]
