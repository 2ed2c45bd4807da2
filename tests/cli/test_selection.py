import random
import re

import pytest
import yaml

from porter.core import filetypes
from porter.core.files.walk import walk
from tests.support.command import CUDA, PORTED, ROOT, git, read, write


def changed(folder):
    return {name for name, text in read(folder).items() if text == PORTED}


def test_gitignore_and_environments(call, tmp_path):
    names = ["a.py", "gen/a.py", "sub/x_pb.py", "sub/keep_pb.py", "sub/local.py", "env/lib/a.py", "build/a.py"]
    write(tmp_path, dict.fromkeys(names, CUDA))
    write(tmp_path, {".gitignore": "/gen\n*_pb.py\n\\\n", "sub/.gitignore": "!keep_pb.py\n", "env/pyvenv.cfg": ""})
    write(tmp_path, {".git/info/exclude": "local.py\n"})
    call("apply", "sub")
    assert changed(tmp_path) == {"sub/keep_pb.py"}
    call("apply")
    assert changed(tmp_path) == {"a.py", "sub/keep_pb.py", "build/a.py"}
    call("apply", "gen")
    assert "gen/a.py" in changed(tmp_path)


def test_folders_above_the_project_exclude_nothing(call, tmp_path):
    project = write(tmp_path / "site-packages/old", {"a.py": CUDA, "pyproject.toml": '[tool.porter]\nexclude=["old"]'})
    call("apply", project)
    assert changed(project) == {"a.py"}


def test_a_named_file_is_excluded_only_by_force(call, tmp_path):
    write(tmp_path, {"old/a.py": CUDA, "b.py": CUDA, "pyproject.toml": '[tool.porter]\nexclude = ["old/"]\n'})
    assert call("apply", "--exclude", "b.*")[0] == call("apply", "--force-exclude", "old/a.py")[0] == 0
    assert changed(tmp_path) == set()
    call("apply", "old/a.py")
    assert changed(tmp_path) == {"old/a.py"}


def test_the_nearest_table_wins_whole(call, tmp_path):
    outer = '[tool.porter]\nignore = ["inplace-log"]\n[tool.porter.per-file-ignores]\n"cuda/*" = ["devices"]\n'
    write(
        tmp_path, {"pyproject.toml": outer, "own/pyproject.toml": "[tool.porter]", "bare/pyproject.toml": "[project]"}
    )
    write(tmp_path, dict.fromkeys(["own/a.py", "bare/a.py", "cuda/a.py"], CUDA))
    assert call("apply")[0] == 0
    after = read(tmp_path)
    assert (after["own/a.py"], after["cuda/a.py"]) == (PORTED, CUDA)
    assert "prt.device()).log_()" in after["bare/a.py"]
    call("apply", "bare", "--select", "inplace-log")
    assert read(tmp_path)["bare/a.py"] == PORTED


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("unsafe_fixes = true", "did you mean `unsafe-fixes`?"),
        ('target = "rcom"', "did you mean `rocm`?"),
        ('per-file-ignores = {"a" = ["inplace"]}', "did you mean `inplace-log`?"),
        ('select = "devices"', "list of strings"),
        ("target = ", "not valid TOML"),
    ],
)
def test_wrong_settings_stop_the_run(call, tmp_path, table, said):
    write(tmp_path, {"a.py": CUDA, "pyproject.toml": f"[tool.porter]\n{table}\n"})
    status, _, err = call("apply")
    assert (status, changed(tmp_path)) == (2, set())
    assert "pyproject.toml" in err
    assert said in err


def test_a_script_is_known_by_its_first_line(call, tmp_path):
    write(tmp_path, {"train": "#!/usr/bin/env python3\n" + CUDA, "NOTES": CUDA})
    call("apply")
    assert read(tmp_path) == {"NOTES": CUDA, "train": "#!/usr/bin/env python3\n" + PORTED}


def test_the_hooks_select_every_kind_of_file_that_porter_reads():
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert [hook["id"] for hook in hooks] == ["porter", "porter-check"]
    names = [*(f"a{suffix}" for suffix in filetypes._BY_SUFFIX), *filetypes._BY_NAME, "requirements/gpu.txt"]
    for hook in hooks:
        assert [name for name in names if not re.search(hook["files"], f"src/{name}")] == []
        assert not re.search(hook["files"], "README.md")


@pytest.mark.parametrize("pattern", ["./old", "./old/", "../work/old", "{}/old", "./old/*.py", "{}/*/a.py"])
def test_exclude_takes_paths_as_a_shell_spells_them(call, tmp_path, monkeypatch, pattern):
    work = write(tmp_path / "work", dict.fromkeys(["old/a.py", "new/old/a.py"], CUDA))
    monkeypatch.chdir(work)
    call("apply", "--exclude", pattern.format(work))
    assert changed(work) == {"new/old/a.py"}


def test_without_git_the_walk_sees_what_git_would(tmp_path, monkeypatch):
    git(
        "init",
        cwd=write(tmp_path, {f"{at}{name}.py": "" for at in ("", "a/", "b/", "a/b/", "a/b/c/") for name in "xy"}),
    )
    patterns = ["*", "*/", "*.py", "a", "a/", "/a", "b/", "a/*", "a/**", "**/b", "x.py", "/x.py", "a/b", "b/*", "/*"]
    patterns += ["a/**/x.py", "**/a/**", "**/", "a/*/", "[^x].py", "[!a]", "\\x.py ", "?.p[w-z]", "a**"]
    lines = [*patterns, *(f"!{pattern}" for pattern in patterns)]
    draw = random.Random(0)
    for _ in range(100):
        ignores = {f"{at}.gitignore": "\n".join(draw.sample(lines, 3)) for at in ("", "a/")}
        listed = git("ls-files", "--others", "--exclude-standard", cwd=write(tmp_path, ignores), text=True).stdout
        with monkeypatch.context() as patch:
            patch.setenv("PATH", "")
            found = {entry.path for entry in walk(str(tmp_path)) if not entry.warning}
        assert found == {str(tmp_path / name) for name in listed.split()}, ignores


def test_a_patch_for_a_folder_above_applies_at_the_root(call, tmp_path, monkeypatch):
    git("init", cwd=write(tmp_path, dict.fromkeys(["a.py", "sub/b.py"], CUDA)))
    monkeypatch.chdir(tmp_path / "sub")
    git("apply", cwd=tmp_path, input=call("apply", "--diff", "..")[1].encode())
    assert changed(tmp_path) == {"a.py", "sub/b.py"}


@pytest.mark.parametrize(
    "head", ['torch = pytest.importorskip("torch")', "from fastai.imports import *", "torch, nn = try_import_torch()"]
)
def test_torch_is_found_without_an_import_statement(call, tmp_path, head):
    write(tmp_path, {"a.py": f"{head}\ntorch.cuda.synchronize()\n"})
    call("apply")
    assert read(tmp_path)["a.py"].endswith("\nprt.gpu.synchronize()\n")


def test_a_copy_keeps_empty_folders(call, tmp_path):
    (write(tmp_path, {"src/a.py": CUDA}) / "src/logs").mkdir()
    assert call("apply", "src", "--out", "new")[0] == 0
    assert (tmp_path / "new/logs").is_dir()
