"""Each function in the fixtures runs unported on torch and ported on Paddle, and must give the same."""

import pickle
import re
from pathlib import Path

import pytest

from benchmarks.paddle_differential.case import difference

FOLDER = Path(__file__).parents[1] / "fixtures" / "paddle" / "behaviours"
NAMES = [name for path in sorted(FOLDER.glob("*.py")) for name in re.findall(r"(?m)^def ([a-z]\w*)", path.read_text())]


@pytest.fixture(scope="module")
def results(python, ported, tmp_path_factory):
    found = []
    for on_paddle, folder in enumerate((FOLDER, ported(FOLDER))):
        output = tmp_path_factory.mktemp("results") / "results.pickle"
        python("-B", "-m", "tests.paddle.run_behaviours", folder, output)
        is_paddle, values = pickle.loads(output.read_bytes())
        assert is_paddle == on_paddle
        found.append(values)
    return found


@pytest.mark.parametrize("name", NAMES)
def test_paddle_gives_what_torch_gives(results, name):
    (_, expected), (_, actual) = outcomes = [values[name] for values in results]
    for kind, value in outcomes:
        assert kind == "returned", value
    assert expected is not None
    assert difference(expected, actual) is None
