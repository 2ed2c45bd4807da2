"""The benchmark of whole programs gives credit only for the finding that speaks of a failure."""

import pytest

from benchmarks.programs.verdicts import agree, verdict

OUTPUT = """Traceback (most recent call last):
  File "/copy/train.py", line 9, in <module>
    fit()
  File "/env/site-packages/hydra/main.py", line 3, in fit
    run()
  File "/env/site-packages/lightning/train.py", line 5, in run
    raise Error(torch.cuda.is_available())
Error: no GPU
"""


@pytest.mark.parametrize(
    ("line", "message", "blocker", "outcome"),
    [
        (9, "this names CUDA", False, "stopped with a finding"),
        (1, "Lightning knows no such GPU", True, "stopped with a finding"),
        (1, "Lightning knows no such GPU", False, "crashed unannounced"),
        (5, "`torch.cuda.graph` is CUDA's", True, "crashed unannounced"),
        (1, "`hydra` needs CUDA", True, "crashed unannounced"),
    ],
)
def test_a_crash(line, message, blocker, outcome):
    finding = {"path": "train.py", "line": line, "end_line": line, "message": message, "blocker": blocker}
    assert verdict(1, OUTPUT, False, False, [finding], "/copy", ".") == outcome


@pytest.mark.parametrize(("line", "outcome"), [(9, "stopped with a finding"), (1, "crashed unannounced")])
def test_a_crash_under_porter_run(line, outcome):
    blockers = f"porter: the modules that were loaded have blockers:\n  /copy/train.py:{line}: `cupy` needs CUDA\n"
    assert verdict(1, OUTPUT + blockers, False, False, [], "/copy", ".") == outcome


@pytest.mark.parametrize(
    ("path", "message", "outcome"),
    [
        ("own/train.py", "this will run on the CPU", "stopped with a finding"),
        ("other/train.py", "this will run on the CPU", "ran on the CPU"),
        ("own/train.py", "`cupy` needs CUDA", "ran on the CPU"),
    ],
)
def test_a_run_on_the_cpu(path, message, outcome):
    finding = {"path": path, "message": message, "blocker": True}
    assert verdict(0, "", False, True, [finding], "/copy", "own") == outcome


def test_a_run_on_the_gpu_needs_the_cpus_result():
    results = [["1.005", "cat"], ["1.02", "cat"], ["1.0", "dog"], ["nan", "cat"], ["1.0"], []]
    said = [verdict(0, "", True, agree(each, ["1.0", "cat"]), [], "/copy", ".") for each in results]
    assert said == ["GPU", *["GPU, with another result"] * 5]
