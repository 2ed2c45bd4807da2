import json

import pytest

from tests.support.command import git, porter, read, write

OLD = "".join(f"toy_unsafe({n})\n" for n in range(8))


def commit(folder):
    git("add", "-A", cwd=folder)
    git("commit", "-qm", "step", cwd=folder)


@pytest.fixture
def repository(toys):
    git("init", "-qb", "main", cwd=toys)
    commit(write(toys, {"a.py": OLD, "same.py": OLD + "#\n"}))
    return toys


def places(folder, revision="main", *arguments, **options):
    done = porter("check", "--since", revision, *arguments, cwd=folder, **options)
    return [line.partition(": ")[0] for line in done.stdout.splitlines()]


def test_only_changed_lines_and_new_files_count(repository):
    git("checkout", "-qb", "work", cwd=repository)
    commit(write(repository, {"src/committed é.py": "toy_manual(1)\n"}))
    write(repository, {"a.py": "# new\n" + OLD.replace("(3)", "(30)"), "untracked.py": "toy_manual(1)\n"})
    assert len(porter("check", cwd=repository).stdout.splitlines()) == 18
    assert places(repository) == ["a.py:5:1", "src/committed é.py:1:1", "untracked.py:1:1"]
    assert places(repository / "src") == ["committed é.py:1:1"]
    assert places(repository, "HEAD") == ["a.py:5:1", "untracked.py:1:1"]
    assert places(repository, "HEAD", "-", "--stdin-filename", "same.py", input=OLD + "toy_manual()") == ["same.py:9:1"]


def test_fixes_stay_on_those_lines_after_an_import_shifts_them(repository):
    commit(write(repository, {"b.py": "toy_safe(1)\ntoy_safe(2)\ntoy_safe(\n    3)\n"}))
    write(repository, {"b.py": "toy_safe(1)\ntoy_safe(2)\ntoy_safe(\n    toy_safe(4))\n"})
    for _ in range(2):
        assert porter("apply", "--since", "HEAD", cwd=repository).returncode == 0
        assert read(repository)["b.py"] == "import math\n\ntoy_safe(1)\ntoy_safe(2)\nmath.fabs(\n    math.fabs(4))\n"


def test_a_move_a_deletion_and_new_line_endings_add_nothing(repository):
    git("mv", "a.py", "moved.py", cwd=repository)
    write(repository, {"moved.py": OLD + "toy_manual()\n", "same.py": OLD[14:].replace("\n", "\r\n")})
    assert places(repository) == ["moved.py:9:1"]


def test_what_others_did_on_the_branch_since_does_not_count(repository):
    git("branch", "work", cwd=repository)
    commit(write(repository, {"a.py": "pass\n"}))
    git("checkout", "-q", "work", cwd=repository)
    assert places(repository) == []


def test_a_notebook_is_compared_by_its_cells(repository):
    def book(*sources, indent):
        return json.dumps({"cells": [{"cell_type": "code", "source": source} for source in sources]}, indent=indent)

    commit(write(repository, {"n.ipynb": book("toy_manual(1)", "%%writefile a.py\ntoy_manual(2)", indent=1)}))
    changed = book(
        "x = 1", "toy_manual(1)\ntoy_manual(3)", "%%writefile a.py\ntoy_manual(2)\ntoy_manual(4)", indent=None
    )
    assert places(write(repository, {"n.ipynb": changed})) == ["n.ipynb:cell 2:2:1", "n.ipynb:cell 3:3:1"]


def test_a_submodule_is_compared_with_its_recorded_commit(repository):
    inner = write(repository / "inner", {"c.py": OLD})
    git("init", "-qb", "other", cwd=inner)
    commit(inner)
    commit(repository)
    commit(write(inner, {"c.py": OLD + "toy_manual()\n"}))
    assert places(repository) == ["inner/c.py:9:1"]


def test_a_wrong_revision_or_no_repository_is_an_error(repository, tmp_path_factory):
    for revision in ("nowhere", "--output=written", ""):
        done = porter("apply", f"--since={revision}", "--unsafe-fixes", cwd=repository)
        assert done.returncode == 2 and f"no revision `{revision}`" in done.stderr
    assert not git("status", "--porcelain", cwd=repository).stdout
    done = porter("check", "--since", "main", cwd=tmp_path_factory.mktemp("bare"))
    assert done.returncode == 2 and "not in a git repository" in done.stderr
