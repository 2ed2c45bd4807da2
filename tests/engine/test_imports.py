import ast
import re
import sys
from types import SimpleNamespace

import pytest

from porter.rule import Options, Project, PythonFile
from porter.testing import assert_ports, assert_reports, assert_unchanged, ported

pytestmark = pytest.mark.usefixtures("toy_rules")


@pytest.mark.parametrize(
    "marked",
    [
        "from __future__ import annotations\n<IMPORT\n>import torch\ny = SITE\n",
        '#!/usr/bin/env python\n"""Doc."""\n<\nIMPORT\n>\ny = SITE\n',
        "# Licence\n<IMPORT\n\n>@deco\ndef f(): return SITE\n",
        "import os\n<\nIMPORT\n>\ny = SITE\n",
        "import numpy\n<IMPORT\n>import yaml\ny = SITE\n",
        "import os\n\n<IMPORT\n\n>from . import a\ny = SITE\n",
        "import sys\nsys.path.append(p)\n<IMPORT\n>from torch import nn\ny = SITE\n",
        "import os\n<\nIMPORT\n>y = SITE\nimport torch\n",
        "import os; <IMPORT; >import torch\ny = SITE\n",
        "import os; <IMPORT; >y = SITE\n",
        "<IMPORT\n># pylint: disable-next=all\nimport torch\ny = SITE\n",
        "try:\n<    IMPORT\n>    import torch\nexcept ImportError:\n    torch = None\ndef f():\n    return SITE\n",
        "try: <IMPORT; >import torch\nexcept ImportError: torch = None\nif torch: y = SITE\n",
        "if is_torch_available():\n<    IMPORT\n>    import torch\ndef f():\n    return SITE\n",
        "def f():\n<    IMPORT\n>    import torch\n    SITE\ndef g():\n<    IMPORT\n>    import torch\n    SITE\n",
        "<IMPORT\n\n>def f():\n    import torch\n    return SITE\ndef g():\n    return SITE\n",
        "<IMPORT\n\n>def f(a):\n    if a:\n        import torch\n    return SITE\n",
        "import typing\n<\nIMPORT\n>if typing.TYPE_CHECKING:\n    import torch\ny = SITE\n",
        "<IMPORT\n\n>def f():\n    return SITE\nif __name__ == '__main__':\n    import torch\n",
        "<IMPORT\n>import torch\ndef f():\n    import porter_runtime as prt\ndef g():\n    return SITE\n",
        "import porter_runtime as prt\ndef f():\n    return SITE\n",
        "#!/opt/build-next/python\n<IMPORT\n>import torch\ny = SITE\n",
        '"""\n# disable-next"""\n<IMPORT\n>import torch\ny = SITE\n',
        "import sys\nsys.path.insert(0, '..')\n<IMPORT\n>from app import x\ny = SITE\n",
        "try:\n    sys.path += p\n<    IMPORT\n>    import torch\nexcept ImportError: pass\ndef f(): return SITE\n",
        "torch = pytest.importorskip('torch')\n<IMPORT\n>def test(): SITE\n",
        "if not HAS_TORCH:\n    torch = None\nelse:\n<    IMPORT\n>    import torch\ndef f(): return SITE\n",
        "if TYPE_CHECKING:\n<    IMPORT\n>    import torch\n    y = SITE\n",
    ],
)
def test_where_the_import_goes(marked):
    before = re.sub(r"(?s)<.*?>", "", marked).replace("SITE", "x.move()")
    after = re.sub("[<>]", "", marked).replace("SITE", "prt.go(x)").replace("IMPORT", "import porter_runtime as prt")
    assert_ports(before.encode(), after.encode())


OPTIONAL = "try:\n    import torch\nexcept ImportError:\n    torch = None\n"


@pytest.mark.parametrize("line", ['def f(device="cuda"): ...', 'if d == "cuda": pass', '    print("cuda")'])
def test_an_optional_torch_keeps_the_runtime_optional(line):
    result, remaining = ported(f"{OPTIONAL}{line}\ndef g():\n    return x.move()\n")
    assert f"\n{line}\n".encode() in result
    assert ["optional" in finding.remedy for finding in remaining] == [True]


@pytest.mark.parametrize(
    "source",
    [
        "class A:\n    import torch\n    def f(self): return SITE\ny = A().f()",
        "use_torch_compile = False\nif use_torch_compile:\n    import torch\ndef f(): return SITE\ny = f()",
        "HAS_TORCH = False\nif HAS_TORCH:\n    import torch\ndef f():\n    return SITE\ny = f()",
        "HAS_TORCH = False\nif HAS_TORCH:\n    import torch\nf = lambda: SITE\ny = f()",
        "HAS_TORCH = True\nif HAS_TORCH and False:\n    import torch\ndef f(): return SITE\ny = f()",
        "from contextlib import *\nwith suppress(ImportError):\n import absent_\n import torch\ny = (lambda: SITE)()",
        "def f():\n    y = SITE\n    import porter_runtime as prt\n    return y\ny = f()",
        "def f(a):\n    if a:\n        import porter_runtime as prt\n    return SITE\ny = f(0)",
        "import porter_runtime as prt\ndef f(): return SITE\ndel prt\ny = f()",
        "def load():\n    global prt\n    import porter_runtime as prt\ny = SITE",
    ],
)
def test_the_runtime_is_bound_when_the_site_runs(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "porter_runtime", SimpleNamespace(NAME="ported"))
    names = {}
    exec(ported(source.replace("SITE", '"cuda"') + "\n")[0], names)
    assert names["y"] == "ported"


@pytest.mark.parametrize("set_up", ['os.environ["OMP_NUM_THREADS"] = "1"', "sys.path.insert(0, p)"])
def test_torch_is_not_imported_ahead_of_its_set_up(set_up):
    assert_reports(f'device = "cuda"\n{set_up}\nimport torch\n', "before the environment")
    assert b"prt.NAME" in ported(f'{set_up}\ndevice = "cuda"\n# {set_up}\nimport torch\n')[0]


@pytest.mark.parametrize("clash", ["prt = print", "def f(prt): ...", "from a import prt", "class prt: ...", "prt()"])
def test_a_name_in_use_is_not_taken(clash):
    assert_ports(
        f"import torch\n{clash}\nx.move()\n", f"import porter_runtime as prt_\nimport torch\n{clash}\nprt_.go(x)\n"
    )


def test_the_files_own_name_for_the_runtime_is_used():
    assert_ports("import porter_runtime\nx.move()\n", "import porter_runtime\nporter_runtime.go(x)\n")


def test_added_lines_end_as_their_neighbours_do():
    assert_ports(
        b"import os\r\nimport torch\rx.move()\r\n\x0c\ny = 1",
        b"import os\r\nimport porter_runtime as prt\rimport torch\rprt.go(x)\r\n\x0c\ny = 1",
    )


@pytest.mark.parametrize(
    "source",
    [
        "import lib\nlib.old.call()\n",
        "import lib.old as o\no.call()\n",
        "from lib.old import call as c\n\nc()\n",
        "from lib import (\n    old as a,\n)\nb = a\nc = b\ndef f():\n    c.call()\n",
        "try:\n    import lib\nexcept ImportError:\n    lib = object()\nlib.old.call()\n",
        "lib = None\ndef f():\n    global lib\n    import lib\ndef g():\n    lib.old.call()\n",
        "import lib\nclass A:\n    lib = 1\n    def f(self):\n        lib.old.call()\n",
        "import lib\ndef f(lib=lib.old.call()): ...\n",
        "import lib\n[lib for lib in lib.old.call()]\n",
        "lib = pytest.importorskip('lib')\nlib.old.call()\n",
        "m = importlib.import_module('lib')\nm.old.call()\n",
        "__import__('lib').old.call()\n",
        "import lib\na, b = lib.old, 1\na.call()\n",
        "import lib\n@lib.old.call\ndef f():\n    lib = 1\n",
    ],
)
def test_names_resolve(source):
    assert len(assert_reports(source, "old call")) == 1


@pytest.mark.parametrize(
    "shadow",
    [
        "def f(lib): lib.old.call()",
        "def f():\n    lib.old.call()\n    lib = 1",
        "f = lambda *lib: lib.old.call()",
        "[lib.old.call() for lib in libs]",
        "def f():\n    if lib := g(): lib.old.call()",
        "def f():\n    with g() as (a, lib): lib.old.call()",
        "def f():\n    match g():\n        case [lib]: lib.old.call()",
        "def f():\n    from . import lib\n    lib.old.call()",
        "def f():\n    lib = 1\n    def g(): lib.old.call()",
    ],
)
def test_shadowed_names_do_not(shadow):
    assert_unchanged(f"import lib\n{shadow}\n")


@pytest.mark.parametrize("local", ["def f(torch):", "def f():\n    import other as torch", "def f():\n    torch = 1"])
def test_torch_can_be_shadowed_too(local):
    source = f"import torch\n{local}\n    return torch.ones\ny = torch.ones\n"
    file = PythonFile(source.encode(), "/a.py", "python", Options(), Project("/"))
    uses = [node for node in file.walk(file.tree) if isinstance(node, ast.Attribute)]
    assert ["torch.ones" in file.candidates(node) for node in uses] == [False, True]
