import os
import subprocess
import sys

import pytest

from porter import port_path
from porter.cli import main
from tests.support.command import PORTED, ROOT, porter, read, write

MODEL = 'import torch\n\nx = torch.ones(2, device="cuda").cuda().log_()\nprint(x.tolist(), x.is_cuda)\n'
WITHOUT_PORTER = """
import sys

for name in ("porter", "porter_rules", "porter_runtime"):
    sys.modules[name] = None
sys.path.insert(0, "src")
import app.model, app.earlier
"""


def test_a_vendored_project_runs_with_neither_distribution(tmp_path):
    write(tmp_path, {"pyproject.toml": "", "src/app/__init__.py": "", "src/app/model.py": MODEL})
    write(tmp_path, {"src/app/earlier.py": PORTED + "print(x.cuda().tolist())\n"})
    setting = porter("vendor", "src/app", cwd=tmp_path).stdout
    assert setting == '[tool.porter]\nruntime-module = "app._porter_runtime"\n'
    copy = read(tmp_path / "src/app/_porter_runtime")
    assert "MIT License" in copy["LICENSE"]

    done = porter("apply", cwd=write(tmp_path, {"pyproject.toml": setting}))
    assert done.returncode == 0 and "pip install" not in done.stderr
    assert read(tmp_path / "src/app/_porter_runtime") == copy
    assert read(tmp_path)["src/app/earlier.py"].startswith("import app._porter_runtime as prt\nimport torch\n")
    environment = {**os.environ, "PORTER_BACKEND": "cpu"}
    ran = subprocess.run([sys.executable, "-c", WITHOUT_PORTER], cwd=tmp_path, env=environment, capture_output=True)
    assert ran.stdout.decode().splitlines() == ["[0.0, 0.0] True", "[0.0, 0.0]"], ran.stderr


def test_a_port_is_the_same_with_the_runtime_inside_the_package(tmp_path, monkeypatch):
    samples = {f"{path.parent.name}_{path.name}": path.read_text() for path in (ROOT / "samples").glob("*/*.py")}
    write(tmp_path / "app", {"__init__.py": "", **samples})
    monkeypatch.chdir(write(tmp_path, {"pyproject.toml": ""}))

    def changed_lines(**options):
        result = port_path([f"app/{name}" for name in samples], target="paddle", **options)
        assert not result.errors
        lines = result.patch.decode().replace("app._porter_runtime", "porter_runtime").splitlines()
        return sorted(line for line in lines if line[0] in "+-" and line[1:])

    expected = changed_lines()
    assert main(["vendor", "app"]) == 0
    assert changed_lines(runtime_module="app._porter_runtime") == expected != []


def test_a_second_copy_replaces_the_first_and_nothing_else(tmp_path):
    assert '"app._vendor.rt"' in porter("vendor", "app/_vendor/rt", cwd=tmp_path).stdout
    folder = tmp_path / "app/_vendor/rt"
    copy = read(folder)
    write(folder, {"errors.py": copy["errors.py"] + "old = 1\n", "gone.py": copy["errors.py"], "mine.py": "a = 1\n"})
    assert porter("vendor", "app/_vendor/rt", cwd=tmp_path).returncode == 0
    assert read(folder) == copy | {"mine.py": "a = 1\n"}


@pytest.mark.parametrize(
    ("folder", "cause"), [("app", "not a copy"), ("app/a.py", "not a folder"), ("app/my-runtime", "cannot import")]
)
def test_a_place_that_will_not_do_is_refused(tmp_path, folder, cause):
    files = {"app/_porter_runtime/__init__.py": "mine = 1\n", "app/a.py": ""}
    done = porter("vendor", folder, cwd=write(tmp_path, files))
    assert done.returncode == 2 and cause in done.stderr
    assert read(tmp_path) == files


def test_paddles_part_is_copied_for_that_target_and_then_kept(tmp_path):
    write(tmp_path, {"pyproject.toml": "", "app/__init__.py": ""})
    part = tmp_path / "app/_porter_runtime/paddle"
    porter("vendor", "app", cwd=tmp_path)
    assert not part.exists()
    start = [sys.executable, "-c", "import app._porter_runtime.prefer_paddle"]
    refused = subprocess.run(start, cwd=tmp_path, env={**os.environ, "PORTER_BACKEND": "paddle"}, capture_output=True)
    assert b"porter vendor DIR --target paddle" in refused.stderr
    porter("vendor", "app", "--target", "paddle", cwd=tmp_path)
    whole = read(part)
    assert "namespace.py" in whole
    porter("vendor", "app", cwd=tmp_path)
    assert read(part) == whole


def test_the_projects_target_decides_what_is_copied(tmp_path):
    porter("vendor", "rt", cwd=write(tmp_path, {"pyproject.toml": '[tool.porter]\ntarget = "paddle"\n'}))
    assert (tmp_path / "rt/paddle/namespace.py").exists()


def test_a_port_for_paddle_reports_a_copy_without_its_part(tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.porter]\nruntime-module = "rt"\n', "a.py": "import torch\n"})
    assert porter("vendor", "rt", cwd=tmp_path).returncode == 0
    assert "without its part for Paddle" in porter("apply", "--target", "paddle", cwd=tmp_path).stdout
    assert porter("vendor", "rt", "--target", "paddle", cwd=tmp_path).returncode == 0
    assert porter("check", "--target", "paddle", cwd=tmp_path).returncode == 0


def test_a_copy_that_is_too_old_for_the_code_is_reported_and_refuses_it(tmp_path):
    write(
        tmp_path,
        {"pyproject.toml": '[tool.porter]\nruntime-module = "rt"\ntarget = "paddle"\n', "a.py": "import torch\n"},
    )
    porter("vendor", "rt", cwd=tmp_path)
    assert porter("apply", cwd=tmp_path).returncode == 0
    (tmp_path / "rt/prefer_paddle_v2.py").unlink()
    assert "older than this code needs" in porter("check", cwd=tmp_path).stdout
    assert b"ModuleNotFoundError" in subprocess.run([sys.executable, "a.py"], cwd=tmp_path, capture_output=True).stderr
    porter("vendor", "rt", cwd=tmp_path)
    assert porter("check", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("part", "code"),
    [
        ("equivalents", "from flash_attn import flash_attn_func\nflash_attn_func(q, k, v)\n"),
        ("build", "from torch.utils.cpp_extension import load\nload('k', ['k.cu'])\n"),
    ],
)
def test_a_part_is_copied_once_the_project_needs_it(tmp_path, part, code):
    write(tmp_path, {"pyproject.toml": '[tool.porter]\nruntime-module = "rt"\n', "a.py": "import torch\n"})
    porter("vendor", "rt", cwd=tmp_path)
    assert not (tmp_path / "rt" / part).exists()
    write(tmp_path, {"a.py": code})
    assert f"lacks `{part}`" in porter("apply", cwd=tmp_path).stdout
    porter("vendor", "rt", cwd=tmp_path)
    assert porter("check", cwd=tmp_path).returncode == 0
