import os

from tests.support.command import CUDA, PORTED, porter, read, write


def test_modes_and_links_survive(tmp_path):
    write(tmp_path, {"src/run.py": CUDA, "src/hard.py": CUDA, "src/real/target.py": CUDA})
    source = tmp_path / "src"
    (source / "run.py").chmod(0o751)
    os.link(source / "hard.py", source / "twin.py")
    os.link(source / "hard.py", tmp_path / "far.txt")
    (source / "link.py").symlink_to("real/target.py")
    (source / "real/loop").symlink_to("..")
    (source / "self.py").symlink_to("self.py")
    done = porter("apply", "src", cwd=tmp_path)
    assert done.returncode == 0
    assert "in 3 files" in done.stderr
    assert {(source / name).read_text() for name in ("run.py", "twin.py", "link.py", "../far.txt")} == {PORTED}
    assert (source / "run.py").stat().st_mode & 0o777 == 0o751
    assert (source / "hard.py").stat().st_nlink == 3
    assert (source / "link.py").is_symlink()


def test_read_only_files_and_links_out_of_the_tree_are_named_and_left(tmp_path):
    write(tmp_path, {"src/locked.py": CUDA, "src/free.py": CUDA, "outside/a.py": CUDA})
    (tmp_path / "src/locked.py").chmod(0o444)
    (tmp_path / "src/file.py").symlink_to("../outside/a.py")
    (tmp_path / "src/folder").symlink_to("../outside")
    done = porter("apply", "src", cwd=tmp_path)
    assert done.returncode == 2
    for said in ("locked.py: is read-only", "file.py: is a link that leads out", "folder: skipped: the link leads out"):
        assert said in done.stderr
    assert [name for name, text in read(tmp_path).items() if text != CUDA] == ["src/free.py"]


def test_odd_paths_in_a_locale_that_is_not_utf_8(tmp_path):
    names = ["dossier é/漢 字.py", os.fsdecode(b"\xe9.py")]
    write(tmp_path, dict.fromkeys(names, CUDA + "# é\n"))
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert porter("check", cwd=tmp_path, env=locale, text=False).returncode == 1
    assert porter("apply", cwd=tmp_path, env=locale, text=False).returncode == 0
    assert read(tmp_path) == dict.fromkeys(names, PORTED + "# é\n")


def test_the_ported_code_is_never_run(tmp_path):
    trap = "open('ran', 'w')\n"
    write(tmp_path, dict.fromkeys(["setup.py", "conftest.py", "torch.py", "pathspec.py", "json.py"], trap + CUDA))
    write(tmp_path, {".gitignore": "nothing\n"})
    assert "Fixed" in porter("apply", cwd=tmp_path).stderr
    assert not (tmp_path / "ran").exists()


def test_a_patch_names_each_hard_link(tmp_path):
    os.link(write(tmp_path, {"a.py": CUDA}) / "a.py", tmp_path / "b.py")
    assert porter("apply", "--diff", cwd=tmp_path).stdout.count("+++ ") == 2
