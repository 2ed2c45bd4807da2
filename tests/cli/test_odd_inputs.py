"""Names, sizes and settings that are rare, and get a plain answer all the same."""

import json
import re

import pytest

from tests.support.command import CUDA, PORTED, porter, read, write

CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]"
NAME = "a\x1b[2J\x07\x9b\u202e\nprune b"
KERNEL = "#include <cuda_runtime.h>\nvoid release(void* p) { cudaFree(p); }\n"


@pytest.mark.parametrize(
    "command",
    [
        *(["check", "--format", name] for name in ("full", "concise", "json", "sarif", "github")),
        ["apply", "--diff"],
        ["report", "--target", "portable"],
        ["report", f"{NAME}/missing"],
    ],
)
def test_control_characters_in_names_stay_text(call, tmp_path, command):
    write(tmp_path, {f"{NAME}/a.py": CUDA + "import cupy\n", f"{NAME}/bad.py": "x.cuda("})
    said = "".join(call(*command)[1:])
    assert "prune" in said and not re.search(rf"{CONTROL}|\nprune", said)


def test_control_characters_in_names_reach_no_generated_file(call, tmp_path):
    write(tmp_path, {"setup.py": "ext_modules = []\n", f"{NAME}/k.cu": KERNEL})
    call("apply")
    write(tmp_path, {"other/k.cu": KERNEL})
    assert call("apply")[0] == 0
    assert f"{NAME}/porter_gpu.h" in read(tmp_path) and read(tmp_path)["MANIFEST.in"].startswith("include a?")
    assert not re.search(rf"{CONTROL}|\nprune", "".join(read(tmp_path).values()))


def test_a_notebook_is_limited_by_its_code_and_not_by_its_outputs(call, tmp_path):
    def book(source, picture):
        outputs = [{"output_type": "display_data", "data": {"image/png": picture}}]
        return json.dumps({"cells": [{"cell_type": "code", "outputs": outputs, "source": source}]}, indent=1)

    write(tmp_path, {"a.ipynb": book(CUDA, "A" * (17 << 20)), "b.ipynb": book(CUDA + "#" * (5 << 20), "")})
    assert "b.ipynb: its code is larger than the limit of 4 MB" in call("apply")[2]
    is_ported = read(tmp_path)["a.ipynb"] == book(PORTED, "A" * (17 << 20))
    assert is_ported


@pytest.mark.parametrize("text", ["a = " + "[" * 5000 + "]" * 5000, "a = " + "{b = " * 900, "a." * 50_000 + "b = 1"])
@pytest.mark.parametrize("head", ["[tool.porter]\n", '[project]\ndependencies = ["cupy"]\n'])
def test_deep_toml_is_refused_by_name(call, tmp_path, head, text):
    write(tmp_path, {"pyproject.toml": head + text})
    status, _, err = call("check")
    assert status == 2 and "pyproject.toml: is nested too deeply" in err


def test_brackets_and_dots_in_strings_and_comments_are_no_nesting(call, tmp_path):
    signs = "[." * 100
    strings = f"a = '{signs}'\nb = \"\\\"{signs}\"\nc = '''\n{signs}'''\nd = [{'1.5, ' * 100}]  # {signs}\n"
    write(tmp_path, {"pyproject.toml": f"{strings}[tool.porter]\n"})
    assert call("check")[0] == 0


@pytest.mark.parametrize(("pattern", "left"), [("*a" * 40 + "b", 2), ("**/a*/" * 20 + "b", 2), ("*" * 500 + "b", 1)])
def test_a_pattern_of_many_stars_is_matched(tmp_path, pattern, left):
    folder = "a/" * 40
    write(tmp_path, {f"{folder}{'a' * 200}.py": CUDA, f"{folder}{'a' * 200}b/x.py": CUDA, f"{folder}b/x.py": CUDA})
    assert f"in {left} file" in porter("check", "--exclude", pattern, cwd=tmp_path, timeout=120).stderr
    write(tmp_path, {".gitignore": pattern})
    assert f"in {left} file" in porter("check", cwd=tmp_path, timeout=120).stderr
