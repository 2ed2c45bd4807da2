import pytest

from tests.support.command import porter, read, write

SOURCE = "import math\ntoy_safe(1)\nx.log_()\ntoy_safe(2)\n"


@pytest.mark.parametrize(
    ("answers", "asked", "made"),
    [
        ("n\nn\nn\nn\n", 4, [False, False, False, False]),
        ("y\nn\nwhat\nN\nyes\n", 5, [True, False, False, True]),
        ("n\na\n", 2, [False, True, True, True]),
        ("r\nn\n", 2, [True, False, True, True]),
        ("y\nq\n", 2, [True, False, False, False]),
        ("", 1, [False, False, False, False]),
    ],
)
def test_each_answer_decides_its_fixes(toys, answers, asked, made):
    write(toys, {"a.py": SOURCE, "b.py": "toy_safe(3)\n"})
    done = porter("apply", "--interactive", cwd=toys, input=answers)
    text = read(toys)["a.py"] + read(toys)["b.py"]
    assert [fix in text for fix in ("fabs(1)", "prt.log_(x)", "fabs(2)", "fabs(3)")] == made
    assert ("import porter_runtime" in text) == made[1]
    assert done.stderr.count("Make this fix?") == asked
    assert len(done.stdout.splitlines()) == made.count(False)
    assert done.returncode == 1


def test_a_question_shows_the_change(toys):
    done = porter("apply", "-i", "--diff", cwd=write(toys, {"a.py": "import os\ntoy_safe(1)\n"}), input="y\n")
    assert done.stderr.startswith("a.py:2:1: toy [fixable]\n  `toy_safe(1)` is a toy\n  + import math\n")
    assert "  - toy_safe(1)\n  + math.fabs(1)\n" in done.stderr
    assert "+math.fabs(1)" in done.stdout
    assert porter("apply", "-i", "-", cwd=toys, input="").returncode == 2
