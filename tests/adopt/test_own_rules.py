import re
import subprocess
import sys

import pytest

from tests.support.command import ROOT, porter, read, write

MARKER = "open('ran', 'w').close()\n"


def test_the_page_on_writing_rules_holds(tmp_path):
    page = (ROOT / "docs" / "writing-rules.md").read_text()
    files = {name: text for name, _, text in re.findall(r"(?ms)^`([\w/.]+)`:\n\n(`{3,})\w+\n(.*?)^\2$", page)}
    assert len(files) == 3
    write(tmp_path, {**files, "a.py": "from acme import gpu\n\ngpu.cuda_sync()\n"})
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--disable-plugin-autoload"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout
    assert porter("apply", "a.py", cwd=tmp_path).returncode == 0
    assert "prt.gpu.synchronize()" in read(tmp_path)["a.py"]
    assert "# acme-sync" in porter("rule", "acme-sync", cwd=tmp_path).stdout


def test_an_entry_point_counts_only_where_it_is_installed(toys):
    site = toys / "site"
    points = "[porter.rules]\nkinds = kinds:toy\n"
    write(site, {"kinds.py": read(toys)["kinds.py"], "kinds-1.dist-info/entry_points.txt": points})
    write(toys, {"pyproject.toml": "", "a.py": "toy_manual()\n"})
    assert "toy [manual]" in porter("check", "a.py", cwd=toys, env={"PYTHONPATH": str(site)}).stdout
    assert porter("check", "../a.py", cwd=site).returncode == 0
    assert porter("check", "a.py", "--no-plugins", cwd=toys, env={"PYTHONPATH": str(site)}).returncode == 0


def test_no_plugins_runs_none_of_the_projects_code(tmp_path):
    write(tmp_path, {"pyproject.toml": '[tool.porter]\nplugins = ["own.py"]\nignore = ["own"]\n', "own.py": MARKER})
    assert porter("check", "--no-plugins", cwd=tmp_path).returncode == 0
    assert "ran" not in read(tmp_path)
    assert "declares no rule" in porter("check", cwd=tmp_path).stderr
    assert set(read(tmp_path)) == {"own.py", "pyproject.toml", "ran"}


def test_a_folder_of_rules_is_a_family_and_an_edit_outdates_the_cache(toys):
    rules = read(toys)["kinds.py"].replace('"put it away"', "REMEDY") + "from ._words import REMEDY\n"
    write(toys, {"pyproject.toml": '[tool.porter]\nplugins = ["tools.json"]\n', "tools/json/kinds.py": rules})
    write(toys, {"a.py": "toy_manual()\n", "b.py": "toy_manual()\n"})
    for remedy in ("first", "the second"):
        write(toys, {"tools/json/_words.py": f"REMEDY = {remedy!r}\n"})
        done = porter("check", "a.py", "b.py", "--select", "json", "-j2", cwd=toys)
        assert done.stdout.count(f"is a toy: {remedy}\n") == 2


@pytest.mark.parametrize(
    ("plugin", "source", "cause"),
    [
        ("missing.py", "", "there is no `missing.py`"),
        ("no_such_module", "", "ModuleNotFoundError"),
        ("own.py", "raise SystemExit(0)", "cannot be loaded: SystemExit"),
        (
            "own.py",
            "from porter.rule import *\nr = cpp_rule('inplace-log', targets=[], triggers=[], safety=0)(lambda: 0)",
            "two rules",
        ),
    ],
)
def test_a_plugin_at_fault_stops_the_run(tmp_path, plugin, source, cause):
    write(tmp_path, {"pyproject.toml": f'[tool.porter]\nplugins = ["{plugin}"]\n', "own.py": source})
    done = porter("apply", cwd=tmp_path)
    assert done.returncode == 2 and cause in done.stderr


RENAMES = """
[tool.porter.renames]
"acme.gpu.cuda_sync" = "acme.gpu.sync"
acme.cuda_free = "pool.memory.free"
"acme.cuda" = "acme.device"
"acme.cuda.Old" = "acme.kinds:Card.New"
"torch.log_" = "acme.log_"
nvtool = "anytool"
acmeCudaAlloc = "acmeAlloc"
"""
RENAMED = [
    ("import acme.gpu as g\ng.cuda_sync()", "import acme.gpu as g\ng.sync()"),
    ("from acme.gpu import cuda_sync\ncuda_sync()", "from acme.gpu import sync as cuda_sync\ncuda_sync()"),
    ("import acme\nacme.cuda_free(x)", "import acme\nimport pool.memory as memory\nmemory.free(x)"),
    ("import acme\nacme.cuda.count()", "import acme\nacme.device.count()"),
    ("import acme.cuda.io\nacme.cuda.io.f(acme.v)", "import acme.device.io\nacme.device.io.f(acme.v)"),
    ("import acme.cuda as c\nc.count()", "import acme.device as c\nc.count()"),
    ("from acme.cuda import a, b", "from acme.device import a, b"),
    ("from acme import cuda\ncuda.count()", "from acme import device as cuda\ncuda.count()"),
    ("import acme.kinds\nacme.cuda.Old()", "import acme.kinds\nacme.kinds.Card.New()"),
    ("import nvtool\nnvtool.init(nvtool)", "import anytool\nanytool.init(anytool)"),
    ("import acme\nimport torch\ntorch.log_(x)", "import acme\nacme.log_(x)"),
    ("def f(acme): acme.cuda_free(nvtool)", "def f(acme): acme.cuda_free(nvtool)"),
    ("import other\nother.cuda_sync('nvtool')", "import other\nother.cuda_sync('nvtool')"),
    ("import nvtool\nanytool = 1", "import nvtool\nanytool = 1"),
]


def test_renames_follow_what_a_name_means(tmp_path):
    cpp = 'p = acmeCudaAlloc(acmeCudaAllocs, "acmeCudaAlloc"); // acmeCudaAlloc\n'
    write(tmp_path, {"pyproject.toml": RENAMES, "k.cpp": cpp} | {f"{n}.py": pair[0] for n, pair in enumerate(RENAMED)})
    for _ in range(2):
        done = porter("apply", "--select", "rename,inplace-log", cwd=tmp_path)
        files = read(tmp_path)
        assert [files[f"{n}.py"] for n in range(len(RENAMED))] == [after for _, after in RENAMED]
        assert files["k.cpp"] == cpp.replace("acmeCudaAlloc(", "acmeAlloc(")
        assert done.stdout.count("\n") == 1 and "`anytool` means something else" in done.stdout


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('"a.b" = "a.b.c"', "rename again"),
        ('a = "b"\nb = "a"', "rename again"),
        ('a = "f()"', "not a name"),
        ("a = 1", "a string"),
    ],
)
def test_a_rename_that_cannot_work_is_refused(tmp_path, row, cause):
    done = porter("check", cwd=write(tmp_path, {"pyproject.toml": f"[tool.porter.renames]\n{row}\n"}))
    assert done.returncode == 2 and cause in done.stderr


def test_a_plugin_of_settings_below_the_given_folder_is_announced(toys):
    write(toys, {"a.py": "toy_manual()\n"})
    said = f"warning: {toys.name}/pyproject.toml: ran the code of its plugins (kinds.py)"
    outer = write(
        toys.parent / f"{toys.name}-outer", {f"{toys.name}/{name}": text for name, text in read(toys).items()}
    )
    assert said in porter("check", cwd=outer).stderr
    for arguments in ([toys.name], ["--no-plugins"]):
        assert "warning" not in porter("check", *arguments, cwd=outer).stderr
