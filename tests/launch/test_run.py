"""`porter run`, on the stand-in."""

import os
import signal
import subprocess
import sys

import pytest

from tests.support import musa
from tests.support.command import read, write

LIBRARY = """import torch

TABLE = {"cpu": 1, "cuda": 2}

def mixed(device="cuda"):
    return torch.autocast(device)

def kind(x):
    return "GPU" if x.device.type in ("cuda", "hpu") else "other", TABLE[x.device.type]

def shifted(x):
    return x.to("cuda") + torch.ones(1, device="cuda")

class Counter:
    def get(self) -> torch.Tensor:
        return torch.ones(1).cuda()

def fail():
    return torch.ones(1).cuda()[5]
"""
MAIN = """import inspect, json, multiprocessing, pickle, subprocess, sys
import torch
import library

def where(_=0):
    return str(torch.ones(1).cuda().device)

if __name__ == "__main__":
    print(sys.argv[1:], __spec__, __file__ == inspect.getfile(where), input(), sys.hidden, end=" ")
    print(pickle.loads(pickle.dumps(where))())
    settings = json.loads('{"device": "cuda:1"}')
    layer = torch.nn.Linear(2, 2, **settings)
    with library.mixed():
        print(layer(torch.ones(2).to(settings["device"])).dtype, library.kind(layer.weight), settings)
    torch.jit.script(library.Counter)
    print(torch.jit.script(library.shifted)(torch.ones(1)).device)
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(where, [0]))
    sys.stdout.flush()
    subprocess.run([sys.executable, "-m", "child"])
    sys.exit(7)
"""
FILES = {
    "site-packages/library.py": LIBRARY,
    "site-packages/sitecustomize.py": "import sys\nsys.hidden = 'kept'\n",
    "child.py": "import sys, torch\nprint(torch.cuda.device_count(), *sys.argv[1:])\n",
    "main.py": MAIN,
}


def run(folder, *words, on_musa=True, **options):
    extra = {"PYTHONPATH": str(folder / "site-packages"), "PYTHONDONTWRITEBYTECODE": "1", **options.pop("env", {})}
    env = musa.environment(extra=extra) if on_musa else os.environ | extra
    command = [sys.executable, "-m", "porter", *words]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=300, **options)


def test_a_program_its_dependencies_and_its_children_reach_the_gpu(tmp_path):
    done = run(write(tmp_path, FILES), "run", "main.py", "--target", "-m", input="typed\n")
    assert done.stdout.splitlines() == [
        "['--target', '-m'] None True typed kept musa:0",
        "torch.float16 ('GPU', 2) {'device': 'cuda:1'}",
        "musa:0",
        "['musa:0']",
        "['musa:0']",
        "2",
    ], done.stderr
    assert done.returncode == 7
    assert read(tmp_path) == FILES


def test_a_traceback_has_the_files_own_lines_and_then_the_blockers(tmp_path):
    files = FILES | {"main.py": "import torch, library\ntorch.cuda.synchronize()\nlibrary.fail()\nimport cupy\n"}
    done = run(write(tmp_path, files), "run", "main.py")
    lines = [line.strip().replace(str(tmp_path), "") for line in done.stderr.splitlines() if line.strip(" ^~")]
    assert lines[1:5] == [
        'File "/main.py", line 3, in <module>',
        "library.fail()",
        'File "/site-packages/library.py", line 19, in fail',
        "return torch.ones(1).cuda()[5]",
    ]
    assert "/main.py:4: `cupy` is a CUDA-only dependency" in lines[-1]
    assert done.returncode == 1


def test_pytest_rewrites_the_assertions_of_a_ported_test(tmp_path):
    test = "import torch\ndef test_it():\n    count = torch.cuda.device_count()\n    assert count == 5\n"
    done = run(write(tmp_path, {"test_a.py": test}), "run", "pytest", "-q", "-p", "no:cacheprovider")
    assert "assert 2 == 5" in done.stdout
    assert "test_a.py:4: AssertionError" in done.stdout


def test_two_ranks_start_on_a_cold_cache(tmp_path):
    rank = """import os, torch, torch.distributed as dist
torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
dist.init_process_group("nccl")
open(f"rank{dist.get_rank()}", "w").write(str(torch.ones(1).cuda().device))
"""
    words = [
        "torchrun",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    done = run(write(tmp_path, {"a.py": rank}), "run", *words, "a.py", env={"PORTER_CACHE_DIR": str(tmp_path / "cold")})
    assert done.returncode == 0, done.stderr
    assert [(tmp_path / f"rank{index}").read_text() for index in (0, 1)] == ["musa:0", "musa:1"], done.stderr


SHOW = "import sys, library\nprint(library.f.__code__.co_names, 'porter.engine' in sys.modules)\n"
SMALL = {"site-packages/library.py": "def f(x):\n    return x.cuda()\n", "main.py": SHOW}


@pytest.mark.parametrize(
    ("flags", "settings", "is_ported"),
    [
        ([], "", True),
        (["--skip", "library"], "", False),
        ([], 'run-only = ["other"]', False),
        (["--only", "library"], "", True),
        (["--only", "other"], "", False),
    ],
)
def test_flags_and_settings_narrow_the_list(tmp_path, flags, settings, is_ported):
    write(tmp_path, SMALL | {"pyproject.toml": f"[tool.porter]\n{settings}\n"})
    assert (
        run(tmp_path, "run", *flags, "main.py").stdout
        == ("('prt', 'to_device')" if is_ported else "('cuda',)") + " False\n"
    )


@pytest.mark.parametrize("env", [{}, {"PORTER_BACKEND": "cuda"}])
def test_nothing_is_ported_without_a_gpu_or_for_cuda(tmp_path, env):
    assert run(write(tmp_path, SMALL), "run", "-m", "main", on_musa=False, env=env).stdout == "('cuda',) False\n"


def test_a_changed_module_is_ported_anew(tmp_path):
    run(write(tmp_path, SMALL), "run", "main.py")
    write(tmp_path, {"site-packages/library.py": "def f(x):\n    return x.cuda().t()\n"})
    assert run(tmp_path, "run", "main.py").stdout == "('prt', 'to_device', 't') False\n"


def test_a_module_that_cannot_be_ported_loads_with_one_warning(tmp_path):
    big = SMALL["site-packages/library.py"] + "#" * (5 << 20)
    done = run(write(tmp_path, SMALL | {"site-packages/library.py": big}), "run", "main.py")
    assert (done.stdout, done.stderr.count("is loaded as it is")) == ("('cuda',) False\n", 1)


def test_a_signal_ends_the_program_itself(tmp_path):
    write(tmp_path, {"a.py": "import os, signal\nos.kill(os.getpid(), signal.SIGTERM)\nx.cuda()\n"})
    assert run(tmp_path, "run", "a.py").returncode == -signal.SIGTERM


def test_one_function_turns_the_hook_on_for_modules_and_cells(tmp_path):
    program = """
        import porter
        from IPython import InteractiveShell
        shell = InteractiveShell.instance()
        shell.run_cell("import porter, torch; assert porter.enable()")
        shell.run_cell("import library")
        shell.run_cell("x = torch.ones(1, device='cuda:1')")
        shell.run_cell("print(x.device, torch.cuda.device_count(), library.kind(x))")
    """
    env = {"PYTHONPATH": str(write(tmp_path, FILES) / "site-packages"), "IPYTHONDIR": str(tmp_path)}
    assert musa.run(program, env=env, cwd=tmp_path).stdout == "musa:1 2 ('GPU', 2)\n"


def test_paddle_runs_unedited_torch_code(tmp_path):
    shown = "print(type(x).__module__[:6], len(x.split(1)))\n"
    write(
        tmp_path,
        {"a.py": "import torch\nx = torch.ones(4).cuda()\n" + shown},
    )
    done = run(tmp_path, "run", "--target", "paddle", "a.py", on_musa=False, env={"PORTER_BACKEND": "paddle"})
    assert done.stdout == "paddle 4\n", done.stderr


def test_installed_packages_are_read_only_on_request(tmp_path):
    files = {
        "site-packages/library.py": "raise SystemExit\n" + LIBRARY,
        "app/a.py": "import library\n",
        "app/b.py": "import library\n",
    }
    assert run(write(tmp_path, files), "check", "app").returncode == 0
    [line] = run(tmp_path, "check", "--dependencies", "app").stdout.splitlines()
    assert "`library` assumes CUDA on 6 line(s)" in line


@pytest.mark.parametrize("script", ["print(1)\n", "import torch\nx.cuda(\n"])
def test_a_script_with_no_port_says_only_what_python_says(tmp_path, script):
    write(tmp_path, {"a.py": script})
    plain = subprocess.run([sys.executable, "a.py"], cwd=tmp_path, capture_output=True, text=True)
    done = run(tmp_path, "run", "a.py")
    assert (done.stdout, done.stderr, done.returncode) == (plain.stdout, plain.stderr, plain.returncode)


def test_a_projects_file_is_ported_though_a_library_has_its_name(tmp_path):
    module = SMALL["site-packages/library.py"]
    show = "import av, warp\nprint(warp.f.__code__.co_names, av.f.__code__.co_names)\n"
    write(tmp_path, {"warp.py": module, "site-packages/av.py": module, "main.py": show})
    assert run(tmp_path, "run", "main.py").stdout == "('prt', 'to_device') ('cuda',)\n"


def test_a_command_keeps_the_python_that_it_names(tmp_path):
    write(tmp_path, {"tool": f"#!{sys.executable} -O\nprint(__debug__)\n"})
    (tmp_path / "tool").chmod(0o755)
    assert run(tmp_path, "run", "./tool").stdout == "False\n"


def test_a_python_without_torch_says_that_nothing_is_ported(tmp_path):
    write(tmp_path, {"site-packages/sitecustomize.py": "import sys\nsys.modules['torch'] = None\n", "a.py": ""})
    assert "nothing is ported" in run(tmp_path, "run", "a.py", on_musa=False).stderr


COMPILED = '''"""Kept."""
from __future__ import annotations
import inspect, torch, tests_only
TABLE = {"cpu": 1, "cuda": 2}

def scaled(x, name="cuda", **options):
    if x.device.type == "cuda":
        x = x * TABLE[x.device.type]
    if (card := torch.cuda.current_device()) != "cuda":
        x = x.to(card)
    with torch.autocast(name, enabled=False):
        return x.to(name) + torch.ones(1, device=name) + torch.zeros(1, **options) + x.cuda()

x = torch.ones(1).cuda()
print(__doc__, inspect.getsourcelines(scaled)[1], torch.jit.script(tests_only.on_gpu)(x))
print(torch.compile(scaled, backend="eager", fullgraph=True)(x, device="cuda").tolist())
'''


def test_compiled_and_scripted_code_takes_the_gpus_arm(tmp_path):
    tests = "def on_gpu(x):\n    return 'é' != '' and x.device.type == 'cuda', x.device.type in ['cuda', 'meta']\n"
    done = run(write(tmp_path, {"a.py": COMPILED, "tests_only.py": tests}), "run", "a.py")
    assert done.stdout == "Kept. 6 (True, True)\n[5.0]\n", done.stderr


def test_dicts_with_the_key_cuda_can_be_saved(tmp_path):
    program = """import torch
settings = {"cuda": True, "rate": 1}
states = {"cpu": 1, "cuda": 2}
torch.save(states, "states.pt")
print(type(settings) is dict, torch.load("states.pt") == states, states.copy()[torch.ones(1).cuda().device.type])
"""
    done = run(write(tmp_path, {"a.py": program}), "run", "a.py")
    assert done.stdout == "True True 2\n", done.stderr
