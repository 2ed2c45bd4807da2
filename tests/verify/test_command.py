"""Where the work went, and how `porter verify` starts, ends and reports."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support import musa
from tests.support.command import ROOT, porter, write

FAULTS = str(ROOT / "tests/fixtures/verify")


def test_what_was_asked_for_and_is_off(verify):
    program = """
        import torch
        layer, x = torch.nn.Linear(4, 4).to("cuda:1"), torch.ones(2, 4, dtype=torch.float64).to("cuda:1")
        torch.amp.GradScaler("cuda")
        torch.amp.GradScaler("xpu", enabled=False)
        eval("torch.cuda.amp.GradScaler()")
        with torch.autocast("cpu"):
            layer(x.float())
        with torch.autocast("cuda"):
            layer(x.float())
            with torch.autocast("cuda", enabled=False):
                layer(x.float())
        try:
            getattr(x, "log_")()
        except RuntimeError:
            pass
        try:
            x @ x
        except RuntimeError:
            pass
        try:
            x[:1].float().expand(3, 4).add_(1)
        except RuntimeError:
            pass
    """
    done = verify("--steps", 2, "main.py", program=program, on=musa.OLD)
    assert "--steps stopped nothing" in done.said
    assert [rule for rule, _ in done.places] == ["missing-kernel", "loss-scaling-off", "autocast-off"]
    assert [line for _, line in done.places] == [13, 5, 6]
    assert done.seen["work"] == [{"rank": None, "shares": {"musa:1": 1}}]
    assert "aten.addmm" in done.seen["sent_to_cpu"]
    assert "aten.view" not in done.seen["sent_to_cpu"]


def test_a_copied_optimizer_is_stopped_and_unselected_findings_are_mentioned(verify, tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.porter]\nselect = ["idle-gpu"]\n'})
    program = """
        import copy, torch, faults
        optimizer = copy.deepcopy(torch.optim.SGD([torch.ones(3, 3, device="cuda").triu()]))
        optimizer.load_state_dict(optimizer.state_dict())
        for step in range(5):
            print("step", step)
            try:
                optimizer.step()
            except SystemExit:
                raise SystemExit(3)
    """
    done = verify("--steps", 2, "main.py", program=program)
    assert (done.status, done.seen["steps"], done.said.count("step ")) == (0, 2, 2)
    assert "ended with status 3, perhaps only because of --steps" in done.said
    assert "there are findings of wrong-operator, which `select` leaves out" in done.said


def test_each_rank_reports_and_an_idle_gpu_shows(verify):
    program = """
        import torch, faults
        import torch.distributed as dist

        def work(rank):
            dist.init_process_group("gloo", init_method="file://" + __file__ + ".group", rank=rank, world_size=3)
            torch.ones(1).cuda()
            for x in torch.utils.data.DataLoader(torch.randn(64, 8), 8, num_workers=1, multiprocessing_context="fork"):
                x = x.to("cpu" if rank == 2 else f"cuda:{rank}")
                (x @ x).triu()

        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, nprocs=3)
    """
    done = verify("--reproduce", "bugs", "main.py", program=program)
    assert done.places == [("idle-gpu", 9), ("wrong-operator", 9)]
    assert "send bugs/aten_triu.py" in done.found[1]["remedy"]
    assert done.found[0]["message"].startswith("on rank 2, the GPU stayed idle")
    assert done.found[1]["message"].startswith("on ranks 0, 1, `aten.triu`")
    assert [(each["rank"], next(iter(each["shares"]))) for each in done.seen["work"]] == [
        (0, "musa:0"),
        (1, "musa:1"),
        (2, "cpu"),
    ]


@pytest.mark.parametrize(("ending", "cause"), [("1 / 0", "status 1"), ("os.kill(os.getpid(), 9)", "signal 9")])
def test_a_crash_gives_what_was_found(verify, ending, cause):
    done = verify("main.py", program=f'import os, torch, faults\ntorch.ones(3, 3, device="cuda").triu()\n{ending}\n')
    assert (done.status, done.places) == (2, [("wrong-operator", 2)])
    assert f"the program failed, with {cause}" in done.said


def test_an_idle_run_that_is_killed_does_not_deny_the_gpu(verify):
    program = """
        import os, torch
        layer = torch.nn.Linear(2, 2)
        layer(torch.ones(1, 2)).sum().backward()
        torch.optim.SGD(layer.parameters()).step()
        os.kill(os.getpid(), 9)
    """
    done = verify("main.py", program=program)
    assert (done.status, done.places) == (2, [("idle-gpu", 3)])
    assert done.found[0]["message"].startswith("the GPU stayed idle")


def test_ctrl_c_gives_what_was_found_as_sarif(tmp_path):
    source = 'import time, torch, faults\ntorch.ones(3, 3).cuda().triu()\nprint("ready", flush=True)\ntime.sleep(300)\n'
    write(tmp_path, {"main.py": source})
    command = [sys.executable, "-m", "porter", "verify", "--format", "sarif", "main.py"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "start_new_session": True}
    # A shell has what it starts in the background ignore this signal.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=tmp_path, env=musa.environment(extra={"PYTHONPATH": FAULTS}), **options) as run:
        assert "ready\n" in run.stderr
        run.send_signal(signal.SIGINT)
        report, said = run.communicate(timeout=120)
    assert run.returncode == 130
    assert [each["ruleId"] for each in json.loads(report)["runs"][0]["results"]] == ["wrong-operator"]
    assert "1 finding before the interruption" in said


def test_a_run_that_shows_nothing_is_not_sound(tmp_path):
    done = porter("verify", "main.py", "--steps", cwd=write(tmp_path, {"main.py": "import sys\nprint(sys.argv[1:])\n"}))
    assert (done.returncode, done.stdout) == (2, "['--steps']\n")
    assert "nothing was verified" in done.stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--record main.py main.py", "is not a recording, and is not replaced"),
        ("--record gone/trace main.py", "its folder is missing"),
        ("--record trace --reproduce bugs main.py", "not for --record or --against"),
        ("--against gone main.py", "cannot be read"),
        ("--trace timm main.py", "--trace goes with --record"),
        ("--reproduce main.py main.py", "cannot be made a folder"),
        ("--steps 0 main.py", "--steps"),
        ("gone.py", "gone.py"),
    ],
)
def test_a_wrong_call_runs_nothing(tmp_path, words, said):
    done = porter("verify", *words.split(), cwd=write(tmp_path, {"main.py": "print('ran')\n"}))
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr
    assert (tmp_path / "main.py").read_text() == "print('ran')\n"
