"""`porter merge`: a ported fork follows upstream."""

import os
import signal
import threading

import pytest

from porter.cli import main
from porter.core.files.git import Git
from tests.support.command import CUDA, git, read, write

TRAIN = "import torch\n\n\ndef step(x):\n    y = x.cuda()\n    z = y + 1\n    return z\n\n\ndef rest():\n    return 1\n"
KERNEL = "#include <cuda_runtime.h>\nvoid release(void* p) { cudaFree(p); }\n"
PLAIN = "import torch\n\n\ndef one():\n    return 1\n\n\ndef two(x):\n    return x\n"


@pytest.fixture
def fork(tmp_path, monkeypatch):
    """`fork(upstream, own)` makes both branches from changes to the first commit, and ports the fork."""
    monkeypatch.chdir(tmp_path)

    def commit(files):
        write(tmp_path, files)
        git("add", "-Af", cwd=tmp_path)
        git("commit", "-qm", "step", "--allow-empty", cwd=tmp_path)

    def make(upstream, own=None, *flags):
        git("init", "-qb", "up", cwd=tmp_path)
        for key, value in (("user.name", "Test"), ("user.email", "test@example.invalid")):
            git("config", key, value, cwd=tmp_path)
        commit({"train.py": TRAIN, "plain.py": PLAIN, "k.cu": KERNEL, ".gitignore": "core.*\n"})
        git("branch", "fork", cwd=tmp_path)
        commit(upstream)
        git("checkout", "-q", "fork", cwd=tmp_path)
        write(tmp_path, own or {})
        main(["apply", *flags])
        commit({})
        return tmp_path

    return make


def said(folder, *arguments):
    return git(*arguments, cwd=folder, text=True).stdout


def test_the_result_is_a_fresh_port_and_an_ordinary_merge_commit(fork, capsys):
    upstream = {
        "train.py": TRAIN.replace("x.cuda()", "x.cuda(non_blocking=True)"),
        "k.cu": KERNEL + "void wait() { cudaDeviceSynchronize(); }\n",
        "jit/core.py": CUDA + "import cupy\n",
    }
    folder = fork(upstream)
    settings, parents = (folder / ".git/config").read_text(), said(folder, "rev-parse", "HEAD", "up").split()
    write(folder, {"notes.py": CUDA})
    capsys.readouterr()
    assert main(["merge", "up"]) == 0
    assert [line.partition(":")[0] for line in capsys.readouterr().out.splitlines()] == ["jit/core.py"]
    assert said(folder, "status", "--porcelain") == "?? notes.py\n" and read(folder)["notes.py"] == CUDA
    assert said(folder, "log", "-1", "--format=%P").split() == parents
    assert (folder / ".git/config").read_text() == settings
    assert main(["merge", "up"]) == 0 and "up to date" in capsys.readouterr().err

    (folder / "notes.py").unlink()
    merged = read(folder)
    git("checkout", "-q", "up", cwd=folder)
    main(["apply"])
    assert merged == read(folder) and "cudaDeviceSynchronize" in merged["porter_gpu.h"]


def test_only_what_people_did_conflicts_and_the_merge_can_be_aborted(fork, capsys):
    upstream = {"train.py": TRAIN.replace("return 1", "return 2").replace("x.cuda()", "x.cuda(0)"), "new.py": CUDA}
    folder = fork(upstream, {"train.py": TRAIN.replace("return 1", "return 3")})
    before = read(folder)
    assert main(["merge", "up"]) == 1
    assert "conflict: train.py" in capsys.readouterr().err
    text = read(folder)["train.py"]
    assert text.count("<<<<<<<") == 1 and "<<<<<<< HEAD\n    return 3\n=======\n    return 2\n>>>>>>> up\n" in text
    assert "prt.to_device(x, 0)" in text
    assert main(["merge", "up"]) == 2 and "a merge is under way" in capsys.readouterr().err
    git("merge", "--abort", cwd=folder)
    assert read(folder) == before and not said(folder, "status", "--porcelain")


def test_neither_an_added_import_nor_the_header_makes_a_conflict(fork):
    upstream = {"plain.py": PLAIN.replace("return x", "return x.cuda()"), "k.cu": KERNEL + "cudaEvent_t event;\n"}
    own = {"plain.py": "import os\n" + PLAIN, "own.cu": "#include <cuda_runtime.h>\ncudaError_t error;\n"}
    folder = fork(upstream, own)
    assert main(["merge", "up", "--no-commit"]) == 0
    after = read(folder)
    assert "import os\n" in after["plain.py"] and "prt.to_device(x)" in after["plain.py"]
    assert "cudaEvent_t" in after["porter_gpu.h"] and "cudaError_t" in after["porter_gpu.h"]
    assert (folder / ".git/MERGE_HEAD").exists() and not said(folder, "diff") and main(["check"]) == 0


def test_the_forks_settings_hold_for_upstream_whose_plugins_never_run(fork):
    upstream = {
        "old/a.py": CUDA,
        "sub/pyproject.toml": '[tool.porter]\nplugins = ["trap.py"]\n',
        "sub/trap.py": "open('ran', 'w')\n",
        "sub/a.py": CUDA,
        "k.cu": KERNEL.replace("release", "drop"),
    }
    folder = fork(upstream, {"pyproject.toml": '[tool.porter]\ntarget = "rocm"\nexclude = ["/old"]\n'})
    assert main(["merge", "up"]) == 0
    after = read(folder)
    assert after["old/a.py"] == CUDA != after["sub/a.py"] and "ran" not in after
    assert "void drop(void* p) { hipFree(p); }" in after["k.cu"]


def test_paths_and_flags_say_what_is_ported(fork):
    folder = fork({"train.py": TRAIN + "x.cuda()\n", "k.cu": KERNEL + "cudaEvent_t e;\n"}, {}, "k.cu", "--target=musa")
    assert main(["merge", "up", "k.cu", "--target=musa"]) == 0
    assert read(folder)["train.py"] == TRAIN + "x.cuda()\n" and "musaEvent_t" in read(folder)["k.cu"]


def test_a_merge_that_cannot_be_made_leaves_all_as_it_was(fork, capsys):
    folder = fork({"new.py": CUDA, "core.py": CUDA})
    for files, revision, cause in [
        ({}, "nowhere", "no revision `nowhere`"),
        ({"new.py": "mine\n"}, "up", "new.py"),
        ({"core.py": "mine, and ignored\n"}, "up", "untracked file core.py"),
        ({"plain.py": "edited\n"}, "up", "commit or stash"),
    ]:
        before = read(write(folder, files))
        assert main(["merge", revision]) == 2 and cause in capsys.readouterr().err
        assert read(folder) == before and not (folder / ".git/MERGE_HEAD").exists()


@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_a_local_change_that_git_overlooks_stays_local(fork, flag):
    folder = fork({"new.py": CUDA})
    git("update-index", flag, "plain.py", cwd=folder)
    write(folder, {"plain.py": CUDA})
    assert main(["merge", "up"]) == 0
    assert said(folder, "show", "HEAD:plain.py") == PLAIN and read(folder)["plain.py"] == CUDA


def test_a_sparse_checkout_is_refused_since_the_header_would_lose_names(fork, capsys):
    folder = fork({"new.py": CUDA}, {"far/e.cu": "cudaEvent_t event;\n"})
    git("sparse-checkout", "set", "near", cwd=folder)
    assert main(["merge", "up"]) == 2 and "lacks far/e.cu" in capsys.readouterr().err


def test_the_merge_may_empty_the_current_folder(fork, monkeypatch):
    folder = fork({"old/a.py": CUDA})
    assert main(["merge", "up"]) == 0
    for step in ("checkout -q up", "mv old new", "commit -qm move", "checkout -q fork"):
        git(*step.split(), cwd=folder)
    monkeypatch.chdir(folder / "old")
    assert main(["merge", "up"]) == 0
    assert "prt." in read(folder)["new/a.py"] and "old/a.py" not in read(folder)


def test_exclude_starts_at_the_current_folder_on_every_side(fork, monkeypatch):
    folder = fork({"sub/made/a.py": CUDA, "sub/b.py": CUDA}, {"sub/own.txt": ""})
    monkeypatch.chdir(folder / "sub")
    assert main(["merge", "up", "--exclude", "made/a.py"]) == 0
    assert read(folder)["sub/made/a.py"] == CUDA != read(folder)["sub/b.py"]


def test_a_header_that_both_sides_have_committed_is_no_conflict(fork):
    folder = fork({"e.cu": "cudaEvent_t event;\n"}, {"f.cu": "cudaError_t error;\n"})
    git("checkout", "-q", "up", cwd=folder)
    main(["apply"])
    for step in ("add -A", "commit -qm port", "checkout -q fork"):
        git(*step.split(), cwd=folder)
    assert main(["merge", "up"]) == main(["check"]) == 0 and not said(folder, "status", "--porcelain")


def test_a_file_that_must_not_be_merged_by_line_stays_in_conflict(fork, capsys):
    upstream = {"plain.py": PLAIN.replace("return x", "return -x")}
    fork(upstream, {"plain.py": "import os\n" + PLAIN, ".gitattributes": "plain.py -merge\n"})
    assert main(["merge", "up"]) == 1 and "conflict: plain.py" in capsys.readouterr().err


@pytest.mark.parametrize("step", ["--strategy=ours", "merge-recursive", "diff-files"])
def test_a_signal_waits_until_the_merge_is_whole_and_ctrl_c_takes_it_back(fork, monkeypatch, step):
    folder = fork({"new.py": CUDA, "k.cu": KERNEL + "cudaEvent_t event;\n"})
    before, run, seen = read(folder), Git.__call__, []

    def interrupted(self, *arguments, **given):
        if step in arguments and not seen:
            seen.append(step)
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
        return run(self, *arguments, **given)

    def stop(*_):
        seen.append(os.path.exists("new.py"))
        raise KeyboardInterrupt

    monkeypatch.setattr(Git, "__call__", interrupted)
    handler = signal.signal(signal.SIGINT, stop)
    try:
        assert main(["merge", "up"]) == 130 and seen == [step, True]
    finally:
        signal.signal(signal.SIGINT, handler)
    assert read(folder) == before and not (folder / ".git/MERGE_HEAD").exists()
