"""Each operator three ways, on the stand-in with faults planted in it."""

import re
import subprocess
import sys

import pytest

from tests.support import musa
from tests.support.command import ROOT, write

FIXTURES = ROOT / "tests/fixtures/verify"
PLANTED = FIXTURES / "planted.py"
LINES = {
    match[1]: number
    for number, line in enumerate(PLANTED.read_text().splitlines(), 1)
    if (match := re.search(r"# (aten\.\S+)", line))
}


def named(found):
    return [(re.search("`(.*?)`", each["message"])[1], each["line"]) for each in found]


def test_every_planted_fault_is_named_and_reproduced(verify, tmp_path):
    done = verify("--reproduce", "bugs", PLANTED, "float32")
    assert len(LINES) >= 15
    assert done.status == 1
    assert sorted(named(done.found)) == sorted(LINES.items())
    order = [name for name, _ in named(done.found)]
    assert order.index("aten.erf") < order.index("aten.exp") < order.index("aten.tanh_backward") < len(order) - 1
    assert "in the backward pass" in done.found[order.index("aten.tanh_backward")]["message"]
    assert done.seen["unchecked"] == [{"name": "aten.rand_like", "reason": "random"}]

    scripts = sorted((tmp_path / "bugs").glob("*.py"))
    assert len(scripts) == len(LINES)
    assert "torch.float32, [1, 1]" in (tmp_path / "bugs/aten_gelu.py").read_text()
    assert not any("porter" in script.read_text() for script in scripts)
    runner = """
        import contextlib, io, runpy, sys

        def fails(script):
            try:
                with contextlib.redirect_stdout(io.StringIO()):
                    runpy.run_path(script)
            except SystemExit as stop:
                return int(stop.code)

        print(*map(fails, sys.argv[1:]))
        import faults
        print(*map(fails, sys.argv[1:]))
    """
    sound, faulty = musa.run(runner, *scripts, env={"PYTHONPATH": str(FIXTURES)}).stdout.splitlines()
    assert (sound.split(), faulty.split()) == (["0"] * len(LINES), ["1"] * len(LINES))


def test_faults_above_the_rounding_of_bfloat16_are_named_and_the_results_stay(verify):
    done = verify(PLANTED, "bfloat16")
    finer = ("aten.gelu", "aten.bmm", "aten.atan")
    assert sorted(named(done.found)) == sorted(pair for pair in LINES.items() if pair[0] not in finer)
    command = [sys.executable, "-m", "porter", "run", PLANTED, "bfloat16"]
    assert subprocess.check_output(command, env=musa.environment(), text=True) in done.said


def test_the_fault_of_old_torch_musa_shows_without_its_workaround(verify):
    program = """
        import torch
        x = torch.randn(4, 4, device="cuda", dtype=torch.bfloat16)
        torch.mm(x, x, out_dtype=torch.float32)
    """
    assert verify("main.py", program=program, on=musa.OLD).status == 0
    done = verify("--ignore", "out-dtype", "main.py", on=musa.OLD)
    assert named(done.found) == [("aten.mm.dtype", 3)]
    shown = "main.py:3:1: wrong-operator [blocker] " + done.found[0]["message"]
    assert shown in " ".join((ROOT / "docs/verify.md").read_text().split())


@pytest.mark.parametrize("sample", ["gpt", "cnn", "unet"])
def test_sound_programs_have_no_finding(verify, sample):
    done = verify("--steps", 3, ROOT / "samples" / sample / "train.py")
    assert (done.status, done.seen["steps"]) == (0, 3)
    assert any("backward" in name for name in done.seen["checked"])
    assert {each["reason"] for each in done.seen["unchecked"]} <= {"random"}


def test_each_way_to_reach_an_operator(verify, tmp_path):
    write(tmp_path, {"site-packages/library.py": "def helper(x):\n    return x.triu()\n"})
    program = """
        import threading, torch, faults, library

        @torch.jit.script
        def scripted(x):
            return x.exp()

        x = torch.randn(8, 8, device="cuda")
        scripted(x)
        library.helper(x)
        thread = threading.Thread(target=lambda: x.cumsum(0))
        thread.start(), thread.join()
        with torch.inference_mode():
            x.erf()
        torch.compile(lambda y: y.sinh(), backend="eager")(x)
        x.atan()  # porter: ignore[wrong-operator]
        x.t().contiguous().cos()
        traced = torch.jit.trace(lambda y: y.view(y.size(0), -1).sin() * 2 / y.size(1), x)
        assert traced(x[:3]).shape == (3, 8) and "Constant" in str(traced.graph)
    """
    done = verify("main.py", program=program)
    expected = {"aten.exp": 8, "aten.triu": 9, "aten.cumsum": 10, "aten.erf": 13, "aten.sinh": 14}
    assert (done.status, dict(named(done.found))) == (1, expected)
    assert any("through library, line 2" in each["message"] for each in done.found)


def test_a_site_is_checked_a_few_times_for_each_shape(verify):
    program = """
        import torch
        for size in (4, 5):
            x = torch.randn(size).to("cuda")
            for _ in range(100):
                x.sin()
    """
    assert verify("main.py", program=program).seen["checked"]["aten.sin"] == 6
    assert verify("--checks", "all", "main.py").seen["checked"]["aten.sin"] == 200


def test_tf32_is_allowed_for_by_its_setting(verify):
    program = """
        import torch
        library = torch.library.Library("aten", "IMPL")
        short = lambda x: ((x.cpu().contiguous().view(torch.int32) + 4096) & -8192).view(torch.float32)
        library.impl("bmm", lambda a, b: torch.bmm(short(a), short(b)).to(a.device), "PrivateUse1")
        x = torch.randn(2, 16, 16).to("cuda")
        for torch.backends.mudnn.allow_tf32 in (True, False):
            if hasattr(torch.backends, "musa"):
                torch.backends.musa.matmul.allow_tf32 = torch.backends.mudnn.allow_tf32
            if torch.backends.mudnn.allow_tf32:
                torch.bmm(x, x)
            else:
                torch.bmm(x, x)
    """
    done = verify("main.py", program=program)
    [(setting, operators)] = done.seen["tf32"].items()
    assert (named(done.found), operators) == ([("aten.bmm", 12)], ["aten.bmm"])
    assert f"as much as TF32 would give, though `{setting}` is off" in done.found[0]["remedy"]
