"""`--out` over a copy that is there already."""

import shutil

from tests.support.command import CUDA, PORTED, read, write

FILES = {"a.py": CUDA, "notes.txt": "one\n", "sub/b.py": CUDA}


def test_an_unedited_copy_follows_its_source(call, tmp_path):
    write(tmp_path / "src", FILES)
    call("apply", "src", "--out", "copy")
    write(tmp_path / "src", {"a.py": "a = 1\n", "notes.txt": "two\n", "sub/b.py": CUDA + "b = 1\n"})
    assert call("apply", "src", "--out", "copy", "--no-cache")[0] == 0
    assert read(tmp_path / "copy") == {"a.py": "a = 1\n", "notes.txt": "two\n", "sub/b.py": PORTED + "b = 1\n"}


def test_an_edit_is_kept_and_is_an_error_once_it_holds_back_a_change(call, tmp_path):
    write(tmp_path / "src", FILES)
    call("apply", "src", "--out", "copy")
    edited = read(write(tmp_path / "copy", {"a.py": "by_hand = 1\n", "notes.txt": "mine\n"}))
    status, _, err = call("apply", "src", "--out", "copy")
    assert (status, read(tmp_path / "copy")) == (0, edited) and err.count("is kept") == 2

    write(tmp_path / "src", {name: text + "# more\n" for name, text in FILES.items()})
    for _ in range(2):
        status, _, err = call("apply", "src", "--out", "copy")
        assert status == 2 and err.count("delete it to have it written anew") == 2
        assert read(tmp_path / "copy") == edited | {"sub/b.py": PORTED + "# more\n"}
    (tmp_path / "copy/a.py").unlink()
    call("apply", "src", "--out", "copy")
    assert read(tmp_path / "copy")["a.py"] == PORTED + "# more\n"


def test_a_copy_that_porter_has_no_record_of_is_only_compared(call, tmp_path):
    write(tmp_path / "src", FILES)
    call("apply", "src", "--out", "copy")
    for name in ("same", "edited"):
        shutil.copytree(tmp_path / "copy", tmp_path / name)
    assert call("apply", "src", "--out", "same")[0] == 0
    before = read(write(tmp_path / "edited", {"a.py": "by_hand = 1\n"}))
    assert call("apply", "src", "--out", "edited")[0] == 2 and read(tmp_path / "edited") == before


def test_a_copy_inside_the_project_is_no_part_of_it(call, tmp_path):
    write(tmp_path, {"k.cu": "#include <cuda_runtime.h>\nvoid release(void* p) { cudaFree(p); }\n", **FILES})
    call("apply", "--out", "copy")
    first = read(tmp_path)
    assert call("apply", "--out", "copy")[0] == 0 and read(tmp_path) == first and "copy/porter_gpu.h" in first


def test_a_file_that_can_no_longer_be_ported_keeps_its_port(call, tmp_path):
    write(tmp_path / "src", FILES)
    call("apply", "src", "--out", "copy")
    write(tmp_path / "src", {"a.py": "x.cuda(", "new.py": "x.cuda("})
    assert call("apply", "src", "--out", "copy")[0] == 2
    assert (read(tmp_path / "copy")["a.py"], read(tmp_path / "copy")["new.py"]) == (PORTED, "x.cuda(")
