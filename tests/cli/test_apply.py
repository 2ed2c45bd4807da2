import json
import os
import pty
import shutil
import subprocess

import pytest

from porter.core import __version__
from tests.support.command import CUDA, PORTED, PORTER, ROOT, git, porter, read, write

MANUAL = 'import torch\n\nprint(f"{x.log_()=}")\n'


def test_check_then_apply_then_nothing(call, tmp_path):
    write(tmp_path, {"src/a.py": CUDA, "src/clean.py": "import os\n"})
    status, out, err = call("check", "src")
    assert (status, read(tmp_path)["src/a.py"]) == (1, CUDA)
    assert "src/a.py:3:5" in out
    assert "`porter apply` fixes 2" in err

    status, out, err = call("apply", "src")
    assert (status, out, read(tmp_path)) == (0, "", {"src/a.py": PORTED, "src/clean.py": "import os\n"})
    assert "Fixed 2 sites in 1 file" in err
    assert "porter-runtime" in err
    assert call("apply", "src")[0] == call("check")[0] == 0


def test_what_remains_is_placed_in_the_ported_file(call, tmp_path):
    write(tmp_path, {"a.py": CUDA + 'print(f"{x.log_()=}")\n'})
    status, out, err = call("apply")
    assert status == 1
    assert "a.py:5:10" in out
    assert "--unsafe-fixes" in err
    assert call("apply", "--unsafe-fixes")[0] == 0


def test_one_bad_file_is_one_line_and_the_rest_go_on(call, tmp_path):
    write(tmp_path, {"a.py": CUDA, "bad.py": "x.cuda(\n", "z.py": CUDA})
    status, _, err = call("apply", ".", "missing.py")
    assert status == 2
    assert [line for line in err.splitlines() if line.startswith("error")] == [
        "error: bad.py: line 1: syntax error: '(' was never closed",
        "error: missing.py: no such file or folder",
    ]
    assert read(tmp_path) == {"a.py": PORTED, "bad.py": "x.cuda(\n", "z.py": PORTED}


@pytest.mark.parametrize("below", ["", "src"])
def test_the_diff_is_what_apply_does(tmp_path, below):
    files = {
        "src/a.py": CUDA + "\n" * 9 + "y = x.cuda()",
        "src/with space/é.py": CUDA.replace("\n", "\r\n"),
        'src/"cr".py': CUDA.replace("\n", "\r"),
        "src/latin.py": b"# coding: latin-1\n# \xe9\n" + CUDA.encode(),
        "src/bom.py": b"\xef\xbb\xbf" + CUDA.encode(),
        "src/k.cu": "#include <cuda_runtime.h>\nvoid f() { cudaDeviceSynchronize(); }\n",
    }
    patched, applied = write(tmp_path / "patched", files), write(tmp_path / "applied", files)
    git("init", cwd=patched)
    before = read(patched)
    done = porter("apply", "--diff", cwd=patched / below, text=False)
    assert (done.returncode, read(patched)) == (1, before)
    git("apply", cwd=patched / below, input=done.stdout)
    porter("apply", cwd=applied / below)
    assert read(patched) == read(applied) != before
    assert porter("apply", "--diff", cwd=patched).stdout == ""


def test_out_ports_into_a_whole_copy(call, tmp_path):
    files = {"src/pkg/a.py": CUDA, "src/data.bin": "\0", "src/.venv/x.py": CUDA}
    write(tmp_path, files)
    (tmp_path / "src/pkg/a.py").chmod(0o555)
    (tmp_path / "src/link.py").symlink_to(tmp_path / "src/pkg/a.py")
    for _ in range(2):
        assert call("apply", "src", "--out", "src/out")[0] == 0
        assert read(tmp_path / "src/out") == {"data.bin": "\0", "link.py": PORTED, "pkg/a.py": PORTED}
    assert read(tmp_path)["src/pkg/a.py"] == CUDA
    assert (tmp_path / "src/out/pkg/a.py").stat().st_mode & 0o777 == 0o555
    assert call("apply", "src/pkg", "--out", "src")[0] == 2


def test_standard_input(tmp_path):
    done = porter("apply", "-", cwd=tmp_path, input=CUDA)
    assert (done.returncode, done.stdout) == (0, PORTED)
    done = porter("apply", "-", "--stdin-filename", "b.py", cwd=tmp_path, input="x.cuda(\n")
    assert (done.returncode, done.stdout) == (2, "x.cuda(\n")
    assert "b.py" in done.stderr
    assert "src/b.py:3:5" in porter("check", "-", "--stdin-filename", "src/b.py", cwd=tmp_path, input=CUDA).stdout
    assert read(tmp_path) == {}


def test_processes_give_the_result_of_one(tmp_path):
    write(tmp_path, {f"m{n}.py": CUDA + MANUAL * (n % 3) for n in range(70)})
    one, many = (porter("apply", "--diff", "--jobs", jobs, cwd=tmp_path) for jobs in (1, 3))
    assert (one.stdout, one.stderr) == (many.stdout, many.stderr)
    assert one.stdout.count("+++ ") == 70


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["check", "--target", "muza"], "did you mean `musa`?"),
        (["check", "--select", "inplace-lg"], "did you mean `inplace-log`?"),
        (["rule", "inplace_log"], "did you mean `inplace-log`?"),
        (["check", "--jobs", "0"], "above 0"),
        (["apply", "-", "a.py"], "no other path"),
        ([], "COMMAND"),
    ],
)
def test_a_wrong_call(call, arguments, said):
    status, out, err = call(*arguments)
    assert (status, out) == (2, "")
    assert said in err


def test_rules_and_version(call):
    assert "inplace-log" in call("rules")[1]
    assert "prt.log_(" in call("rule", "inplace-log")[1]
    assert call("--version")[:2] == (0, f"porter {__version__}\n")


def on_a_terminal(*arguments, cwd, **variables):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "80", "NO_COLOR": "", **variables}
    with subprocess.Popen([*PORTER, *arguments], cwd=cwd, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError), open(ours, "rb", buffering=0) as screen:
            while chunk := screen.read(4096):
                shown += chunk
    return shown.decode()


def test_a_terminal_gets_colour_and_excerpts_unless_told_not_to(tmp_path):
    write(tmp_path, {"a.py": CUDA})
    assert "\x1b[32m+import porter_runtime" in on_a_terminal("apply", "--diff", cwd=tmp_path)
    plain = on_a_terminal("check", cwd=tmp_path, NO_COLOR="1")
    assert "\x1b[" not in plain
    assert '3 | x = torch.ones(2, device="cuda").log_()' in plain
    assert "^^^^^^" in plain


def test_a_file_with_nothing_to_fix_loads_no_heavy_library(tmp_path):
    write(tmp_path, {"a.py": PORTED})
    imports = porter("apply", "--force-exclude", "a.py", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "porter.engine" in loaded
    assert not loaded & {"libcst", "rich", "torch", "multiprocessing", "tomlkit", "yaml", "packaging"}


def test_check_counts_what_apply_does(call, tmp_path):
    shutil.copytree(ROOT / "samples", tmp_path / "samples")
    write(tmp_path, {"requirements.txt": "torch\n"})
    previewed = json.loads(call("apply", "--diff", "--format", "json")[2])
    checked = json.loads(call("check", "--format", "json")[1])["findings"]
    assert "undeclared-runtime" in {finding["rule"] for finding in checked}
    assert sorted(map(str, checked)) == sorted(map(str, previewed["fixed"] + previewed["findings"]))
    assert sum(finding["fix"] == "safe" for finding in checked) == len(previewed["fixed"])
    assert call("check") == call("check") == call("check", "--no-cache")
