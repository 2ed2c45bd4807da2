"""How the benchmark of whole programs judges a run."""

from pathlib import Path

import pytest

from benchmarks.programs.verdicts import agree, verdict

OWN = 'Traceback:\n  File "/app/a/main.py", line 3, in f\n    x.cuda()\nError\n'
LIBRARY = f'{OWN[:-6]}  File "/lib/site-packages/lightning/a.py", line 9, in g\n    raise Error\nError\n'


def finding(message="`x` is CUDA's", path="a/main.py", line=1, blocker=True):
    return {"message": message, "path": path, "line": line, "end_line": line, "blocker": blocker}


@pytest.mark.parametrize(
    ("status", "output", "left", "expected"),
    [
        (0, "", finding(), "ran on the CPU"),
        (0, "", finding("this will run on the CPU"), "stopped with a finding"),
        (0, "", finding("this will run on the CPU", path="b/main.py"), "ran on the CPU"),
        (1, OWN, finding(line=3), "stopped with a finding"),
        (1, OWN, finding(), "crashed unannounced"),
        (1, OWN, finding(line=3, path="b/main.py"), "crashed unannounced"),
        (1, LIBRARY, finding("Lightning knows no GPU"), "stopped with a finding"),
        (1, LIBRARY, finding("`cupy` is CUDA's"), "crashed unannounced"),
    ],
)
def test_only_a_finding_about_the_failure_announces_it(status, output, left, expected):
    assert verdict(status, output, False, True, [left], Path("/app"), "a") == expected


def test_a_run_on_the_gpu_needs_the_cpus_result():
    results = [["1.005", "cat"], ["1.02", "cat"], ["1.0", "dog"], ["nan", "cat"], ["1.0"], []]
    said = [verdict(0, "", True, agree(each, ["1.0", "cat"]), [], Path("/app"), ".") for each in results]
    assert said == ["GPU", *["GPU, with another result"] * 5]
