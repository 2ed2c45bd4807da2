"""Each way of sparing work gives the answer that the whole work would."""

import ast
import random

import pytest

from porter.core.errors import FileError
from porter.core.findings import Edit
from porter.core.options import Options
from porter.core.project import NOWHERE, Project
from porter.core.splice import Splice
from porter.engine.passes import port
from porter.engine.suppressions import UNUSED
from porter.rule import PythonFile
from porter.testing import ported


def view(text):
    return PythonFile(text if isinstance(text, bytes) else text.encode(), "m.py", "python", Options(), Project(NOWHERE))


def followed(file, *edits):
    splice = Splice(file.data, edits)
    fixed = view(splice.data)
    fixed.follow(file, splice)
    return fixed


def edited(source, old, new):
    file = view(source)
    return file, followed(file, Edit(source.index(old), source.index(old) + len(old), new.encode()))


def test_the_strings_of_a_ported_file_are_those_that_a_search_finds():
    draw = random.Random(0)
    parts = [b"cu", b"da", b"torch", b".", b" ", b"\n", b"\r\n", b"\r", b"("]
    strings = frozenset({b"cuda", b"torch.cuda", b".cu", b"da(", b"cu\nda", b". ", b"torch torch"})
    for _ in range(500):
        file = view(b"".join(draw.choices(parts, k=30)))
        for _ in range(2):
            cuts = sorted(draw.choices(range(len(file.data) + 1), k=4))
            file = followed(file, *(Edit(*cuts[at : at + 2], b"".join(draw.choices(parts, k=at))) for at in (0, 2)))
            assert file.present(strings) == {each for each in strings if each in file.data}


@pytest.mark.parametrize(
    ("source", "old", "new", "fault"),
    [
        ("def f():\n    a = 1\n    if a:\n        b = 2\n        g(a=1)\n", "a=1", "a=1, a=2", "repeated"),
        ("def f():\n    for a in b:\n        c = 1\n        break\n", "for a in b", "if b", "outside loop"),
        ("async def f():\n    a = 1\n    await a\n", "async ", "", "outside async"),
        ("async def f():\n    yield\n    return\n", "return", "return 1", "async generator"),
        ("async def f():\n    pass\n    return 1\n", "pass", "yield", "async generator"),
        ("def f():\n    pass\n    global a\n", "pass", "a = 1", "before global"),
        ("def f():\n    a = 1\n    pass\n", "pass", "global a", "before global"),
        ("def f():\n    a = 1\n    def g():\n        nonlocal a\n", "a = 1", "b = 1", "no binding"),
        ("\n\nfrom __future__ import annotations\n", "\n", "import a\n", "beginning"),
        ("a = 1\n\npass\n", "pass", "from __future__ import annotations", "beginning"),
        ("try:\n    a\nexcept A:\n    b\nexcept B:\n    c\n", " A", "", "must be last"),
        ("match a:\n    case 1:\n        b\n    case 2:\n        c\n", "1", "d", "unreachable"),
    ],
)
def test_a_fault_between_a_changed_statement_and_another_is_found(source, old, new, fault):
    original, fixed = edited(source, old, new)
    with pytest.raises(FileError, match=fault):
        fixed.verify(original)


def test_a_statement_that_needs_an_unchanged_one_is_no_fault():
    source = "import torch\ndef f():\n    a = 1\n    def g():\n        nonlocal a\n        a = a.cuda()\n"
    assert b"a = prt.to_device(a)" in ported(source)[0]


@pytest.mark.parametrize("name", ["torch", "prt"])
@pytest.mark.parametrize(
    "binder",
    [
        "{} = 1",
        "import {}.other",
        "import os, \\\n        {}.other",
        "from other import (\n        {},\n    )",
        "import other as {}",
        "def {}(): pass",
        "for {} in a: pass",
        "[({} := b) for b in a]",
        "try: pass\n    except A as {}: pass",
        "match a:\n        case {{**{}}}: pass",
    ],
)
def test_a_function_s_own_binding_hides_a_common_name(binder, name):
    file = view(
        f"import {name}\ndef f():\n    {binder.format(name)}\n    return {name}.x\ndef g():\n    return {name}.x\n"
    )
    own, other = (function.body[-1].value.value for function in file.tree.body[1:])
    assert [type(binding.scope) for each in (own, other) for binding in file.bindings(each)] == [
        ast.FunctionDef,
        ast.Module,
    ]


@pytest.mark.parametrize(
    "head",
    [
        "fast = torch.cuda.is_available()\ndef f():",
        "fast, slow = torch.cuda.is_available(), 1\ndef f():",
        "def f(fast=torch.cuda.is_available()):",
    ],
)
def test_a_flag_of_any_name_is_read_as_a_test_for_a_gpu(head):
    source = f"import torch\n{head}\n    if fast:\n        return ['CUDAExecutionProvider']\n"
    assert b'DEVICE_TYPE == "cuda"' in ported(source)[0]


@pytest.mark.parametrize("name", ["device", "toDevice", "DEVICE", "map_location", "mapLocation", "MAP_LOCATION"])
def test_a_device_parameter_is_found_in_any_case(name):
    source = f"import torch\nimport typer\ndef main({name}: str):\n    torch.ones(1).to({name})\ntyper.run(main)\n"
    assert f"prt.translate({name})".encode() in ported(source)[0]


@pytest.mark.parametrize("answer", [True, False])
def test_reports_and_their_suppressions_count_whether_or_not_a_fix_is_made(answer):
    source = b"import cupy\nimport pycuda  # porter: ignore\nimport torch  # porter: ignore\ntorch.ones(1).cuda()\n"
    options = Options(report_unused_suppressions=True, ignore=("undeclared-runtime",))
    done = port(source, f"{NOWHERE}/m.py", "python", options, Project(NOWHERE), accept=lambda _: answer)
    reports = [(each.excerpt.split()[1], each.rule == UNUSED) for each in done.remaining if "import" in each.excerpt]
    assert (len(done.fixed), reports) == (answer, [("cupy", False), ("torch", True)])
