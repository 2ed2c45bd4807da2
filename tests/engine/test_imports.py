import re

import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged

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
    ],
)
def test_where_the_import_goes(marked):
    before = re.sub(r"(?s)<.*?>", "", marked).replace("SITE", "x.move()")
    after = re.sub("[<>]", "", marked).replace("SITE", "prt.go(x)").replace("IMPORT", "import porter_runtime as prt")
    assert_ports(before.encode(), after.encode())


def test_an_optional_torch_keeps_the_runtime_optional():
    source = 'try:\n    import torch\nexcept ImportError:\n    torch = None\ndef f(device="cuda"): ...\n'
    assert_reports(source, "optional")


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
