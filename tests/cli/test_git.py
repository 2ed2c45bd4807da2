"""Which files a repository gives a run, and what a hook demands of a commit."""

import json
import shutil

import pytest

from tests.support.command import CUDA, PORTED, git, read, write

KERNEL = "#include <cuda_runtime.h>\nvoid release(void* p) { cudaFree(p); }\n"


def changed(folder):
    return {name for name, text in read(folder).items() if text == PORTED}


def repository(folder, files):
    git("init", "-q", cwd=write(folder, files))
    git("add", "-Af", cwd=folder)
    git("commit", "-qm", "first", cwd=folder)
    return folder


def test_what_git_tracks_is_ported_whatever_it_ignores(call, tmp_path):
    repository(tmp_path, {".gitignore": "core.*\nbuild/\n", "jit/core.py": CUDA, "build/kept.py": CUDA, "gone.py": ""})
    git("config", "core.excludesFile", write(tmp_path, {".git/mine": "*_local.py\n"}) / ".git/mine", cwd=tmp_path)
    write(tmp_path, dict.fromkeys(["new.py", "core.py", "build/made.py", "a_local.py"], CUDA))
    (tmp_path / "gone.py").unlink()
    assert call("apply", "jit")[0] == 0 and changed(tmp_path) == {"jit/core.py"}
    assert call("apply")[0] == 0 and changed(tmp_path) == {"jit/core.py", "build/kept.py", "new.py"}
    call("apply", "build")
    assert "build/made.py" in changed(tmp_path)


def test_without_git_the_run_says_what_it_may_have_skipped(call, tmp_path, monkeypatch):
    repository(tmp_path, {".gitignore": "core.*\n", "core.py": CUDA, "a.py": CUDA})
    monkeypatch.setenv("PATH", "")
    assert "skipped even if git tracks it" in call("apply")[2]
    assert changed(tmp_path) == {"a.py"}


def test_listing_files_runs_no_program_of_the_repository(call, tmp_path):
    git("config", "core.fsmonitor", "touch ran #", cwd=repository(tmp_path, {"a.py": CUDA}))
    assert call("check", "--since", "HEAD")[0] == 0 and not (tmp_path / "ran").exists()


def test_a_submodule_is_named_and_another_work_tree_is_left(call, tmp_path, tmp_path_factory):
    library = repository(tmp_path_factory.mktemp("library"), {".gitignore": "*.py\n", "b.py": CUDA})
    repository(tmp_path, {"a.py": CUDA})
    git("worktree", "add", "-q", "trees/other", cwd=tmp_path)
    git("-c", "protocol.file.allow=always", "submodule", "add", library, "third/library", cwd=tmp_path)
    err = call("apply")[2]
    assert changed(tmp_path) == {"a.py", "third/library/b.py"}
    assert "committed there: third/library." in err and "trees/other: skipped" in err
    call("apply", "trees/other")
    assert "trees/other/a.py" in changed(tmp_path)


@pytest.mark.parametrize("command", ["apply", "check"])
def test_a_hook_fails_until_every_generated_file_is_staged(call, tmp_path, monkeypatch, command):
    files = {"k.cu": KERNEL, "CMakeLists.txt": "project(a CUDA)\n", "setup.py": "ext_modules = []\n"}
    repository(tmp_path, {**files, ".gitignore": "*.cmake\n"})
    assert call("apply")[0] == 0

    def lacking():
        with monkeypatch.context() as hook:
            hook.setenv("GIT_INDEX_FILE", ".git/index")
            status, out, _ = call(command, "--force-exclude", *files)
        assert status == bool(out)
        return {line.partition(":")[0] for line in out.splitlines()}

    assert lacking() == {"porter_gpu.h", "porter_gpu.cmake", "MANIFEST.in"}
    git("add", "-Af", cwd=tmp_path)
    assert lacking() == set()
    write(tmp_path, {"k.cu": read(tmp_path)["k.cu"] + "cudaEvent_t event;\n"})
    call("apply")
    assert lacking() == {"porter_gpu.h"}


def test_a_hook_fails_until_the_copy_of_the_runtime_is_staged(call, tmp_path, monkeypatch):
    settings = '[tool.porter]\nruntime-module = "app._porter_runtime"\n'
    repository(tmp_path, {"pyproject.toml": settings, "app/__init__.py": CUDA})
    call("vendor", "app")
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert call("apply", "app/__init__.py")[1].startswith("app/_porter_runtime:")
    git("add", "-A", cwd=tmp_path)
    assert call("apply", "app/__init__.py")[0] == 0
    with open(tmp_path / "app/_porter_runtime/__init__.py", "a") as newer:
        newer.write("\n")
    assert call("apply", "app/__init__.py")[1].startswith("app/_porter_runtime:")


def test_a_hook_fails_for_an_ignored_copy_of_the_runtime_only_where_it_is_imported(call, tmp_path, monkeypatch):
    settings = '[tool.porter]\nruntime-module = "app._porter_runtime"\n'
    repository(tmp_path, {"pyproject.toml": settings, ".gitignore": "_p*\nbuild\n", "app/__init__.py": CUDA})
    call("vendor", "app")
    shutil.copytree(tmp_path / "app", tmp_path / "build/lib/app")
    monkeypatch.setenv("PRE_COMMIT", "1")
    assert call("apply", "app/__init__.py")[1].startswith("app/_porter_runtime:")
    git("add", "-f", "app", cwd=tmp_path)
    assert call("apply", "app/__init__.py")[0] == 0


def test_since_takes_all_as_new_before_the_first_commit(call, tmp_path):
    git("init", "-qb", "main", cwd=write(tmp_path, {"a.py": CUDA}))
    assert [call("check", "--since", name)[0] for name in ("HEAD", "main", "other")] == [1, 1, 2]


@pytest.mark.parametrize("target", ["portable", "rocm", "musa", "triton", "accelerator"])
def test_since_sees_a_new_cuda_call_in_cpp(call, tmp_path, target):
    write(repository(tmp_path, {"k.cu": KERNEL}), {"k.cu": KERNEL + "void wait() { cudaDeviceSynchronize(); }\n"})
    status, out, _ = call("check", "--since", "HEAD", "--target", target)
    assert status == 1 and "k.cu:3:" in out and "k.cu:2:" not in out


@pytest.mark.parametrize("workspace", ["", ".", ".."])
def test_sarif_paths_start_at_the_top_of_the_checkout(call, tmp_path, monkeypatch, workspace):
    repository(tmp_path, {"python/a.py": CUDA})
    monkeypatch.setenv("GITHUB_WORKSPACE", workspace and str(tmp_path / workspace))
    monkeypatch.chdir(tmp_path / "python")
    (run,) = json.loads(call("check", "--format", "sarif")[1])["runs"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "python/a.py"
    assert run["originalUriBaseIds"]["SRCROOT"]["uri"] == tmp_path.as_uri() + "/"
    assert "file=python/a.py," in call("check", "--format", "github")[1]
    assert "file=python/a.py," in call("check", ".", tmp_path.parent / "missing", "--format", "github")[1]
    shutil.rmtree(tmp_path / ".git")
    assert ("file=python/a.py," in call("check", "--format", "github")[1]) == (workspace == ".")


def test_a_file_that_git_spells_otherwise_or_does_not_look_at_is_ported(call, tmp_path):
    git("config", "core.ignorecase", "true", cwd=repository(tmp_path, {"Net.py": CUDA}))
    (tmp_path / "Net.py").rename(tmp_path / "net.py")
    git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},unpacked", cwd=tmp_path)
    write(tmp_path, {"unpacked/a.py": CUDA})
    assert call("apply")[0] == 0 and changed(tmp_path) == {"net.py", "unpacked/a.py"}


def test_a_folder_of_nothing_but_ignored_files_is_empty(call, tmp_path):
    write(repository(tmp_path, {".gitignore": "*.cu\n"}), {"a/b/c/k.cu": KERNEL})
    assert call("check", "a/b") == (0, "", "No findings in 0 files.\n")


def test_a_header_above_the_root_is_left_to_the_project_around_it(call, tmp_path):
    repository(tmp_path, {"k.cu": KERNEL, "sub/j.cu": KERNEL})
    call("apply")
    before = read(write(tmp_path, {"sub/setup.py": "", "sub/j.cu": read(tmp_path)["sub/j.cu"] + "cudaEvent_t e;\n"}))
    for command, expected, form in (("check", 1, "[manual] this"), ("apply", 2, "porter_gpu.h:")):
        status, out, err = call(command, "sub")
        assert status == expected and f"{form} is out of date for the project in sub, but lies outside" in out + err
    assert read(tmp_path) == before
    assert call("apply")[0] == call("check", "sub")[0] == 0 and "cudaEvent_t" in read(tmp_path)["porter_gpu.h"]
