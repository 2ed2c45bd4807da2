import codecs
import json
import os

import nbclient
import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from porter import FileError, port_source
from tests.support.command import porter, write

IMPORT = "import porter_runtime as prt\n"


def notebook(*sources, **metadata):
    cells = [
        {"cell_type": "code", "execution_count": 7, "id": f"c{index}", "metadata": {}, "outputs": []}
        | {"source": source.splitlines(keepends=True)}
        for index, source in enumerate(sources)
    ]
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def port(text, select=("inplace-log",)):
    result = port_source(text, filename="a.ipynb", select=select)
    assert not port_source(result.source, filename="a.ipynb", select=select).changed
    return result


def ported_cells(*sources):
    result = port(json.dumps(notebook(*sources), indent=1))
    return ["".join(cell["source"]) for cell in json.loads(result.source)["cells"]], result.findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["import torch as th", "th.log_(x)"], [IMPORT + "import torch as th", "prt.log_(x)"]),
        (["import os", "%%time\nx.log_()\n"], ["import os\n\n" + IMPORT.strip(), "%%time\nprt.log_(x)\n"]),
        (["!pip install a", "x.log_()"], ["!pip install a", IMPORT + "\nprt.log_(x)"]),
        (["%%capture\nimport torch\nx.log_()"], ["%%capture\n" + IMPORT + "import torch\nprt.log_(x)"]),
        (["import torch\r\nx.log_()"], [IMPORT.strip() + "\r\nimport torch\r\nprt.log_(x)"]),
        (["import torch", "", "  x.log_()\n  y"], [IMPORT + "import torch", "", "  prt.log_(x)\n  y"]),
        (["import torch", "%%timeit -n 2\nx.log_()"], [IMPORT + "import torch", "%%timeit -n 2\nprt.log_(x)"]),
        (["import torch", "await f(x.log_())"], [IMPORT + "import torch", "await f(prt.log_(x))"]),
    ],
)
def test_cells_are_ported_as_one_module(before, after):
    assert ported_cells(*before) == (after, ())


@pytest.mark.parametrize(
    "magic",
    [
        "%matplotlib inline",
        "!echo it's x.log_() \\\n  (more",
        "files = !ls -l",
        "a, b = %sx ls",
        "x.log_?",
        "??x.log_",
        "pip install -q torch",
        "if y:\n    !ls",
        "for a in b:\n    %cd {a}\n    y = (1\n         % 2)",
        'text = """\n%not a magic\n"""',
        "y = (a\n!= b)  # why?",
        "%time for a in b: pass",
    ],
)
def test_a_magic_stays_and_the_code_around_it_is_ported(magic):
    cells, findings = ported_cells("import torch", f"{magic}\nx.log_()")
    assert (cells[1], findings) == (f"{magic}\nprt.log_(x)", ())


@pytest.mark.parametrize(
    ("cell", "line", "column"),
    [
        ("y = 1\n%timeit -n 10 -r3 x.log_()", 2, 19),
        ("y = %time x.log_()", 1, 11),
        ("%%writefile train.py\nimport torch\nx.log_()", 3, 1),
        ("%%timeit -r2 y = x.log_()\ny + 1", 1, 18),
        ("%%some_magic\nx.log_()", 2, 1),
    ],
)
def test_a_site_in_a_magic_is_reported_and_left(cell, line, column):
    cells, findings = ported_cells("import torch\nz.log_()", cell)
    assert cells == [IMPORT + "import torch\nprt.log_(z)", cell]
    assert [(f.cell, f.line, f.column, f.fix) for f in findings] == [(2, line, column, "manual")]


def test_shell_and_cuda_cells_get_their_languages_rules():
    cells = ["!nvidia-smi", "%%bash\nnvcc a.cu", '%%writefile a.cu\nvoid f() { asm("exit;" "mov.u32 %0, %laneid;"); }']
    result = port(json.dumps(notebook(*cells)), select=["shell-cuda", "inline-ptx"])
    assert not result.changed
    assert [(f.cell, f.line, f.rule) for f in result.findings] == [
        (1, 1, "shell-cuda"),
        (2, 2, "shell-cuda"),
        (3, 2, "inline-ptx"),
    ]


def test_what_is_not_python_is_left_in_silence():
    book = notebook("%%html\n<b>x.log_()</b>", "def unfinished(", "x.log_()", "x.log_()  # porter: ignore")
    book["cells"][2]["cell_type"] = "markdown"
    for text in (json.dumps(book), json.dumps(notebook("x.log_()", kernelspec={"language": "julia"})), ""):
        result = port(text)
        assert (result.source, result.findings) == (text, ())


def dumps_like_colab(book):
    text = json.dumps(book, indent=2, ensure_ascii=False)
    return text.replace("<", "\\u003c").replace("=", "\\u003d").replace("/", "\\/")


def with_whole_sources(book):
    return json.dumps(book | {"cells": [cell | {"source": "".join(cell["source"])} for cell in book["cells"]]})


@pytest.mark.parametrize(
    "save",
    [
        lambda book: json.dumps(book, indent=1, ensure_ascii=False) + "\n",
        lambda book: json.dumps(book, indent=1),
        lambda book: json.dumps(book, indent="\t", sort_keys=True).replace("\n", "\r\n"),
        lambda book: json.dumps(book, indent=1).replace("\n", "\r"),
        lambda book: "\ufeff" + json.dumps(book, ensure_ascii=False, separators=(",", ":")),
        dumps_like_colab,
        with_whole_sources,
    ],
)
def test_every_other_byte_stays_however_the_notebook_was_saved(save):
    def book(*sources):
        made = notebook(*sources, ratio=1e-07)
        made["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": ['"source": x.log_()']}]
        return save(made).encode()

    tail = ' / 2 < 3  # é 漢 😀 "q"\ny'
    result = port(book("import torch", f"z = x.log_(){tail}"))
    assert result.source == book(IMPORT + "import torch", f"z = prt.log_(x){tail}")


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (json.dumps(notebook("import torch", "y = 1\nx.log_(")).encode(), "cell 2: line 2: syntax error"),
        (b'{"cells": [\n<<<<<<< ours\n', "line 2: holds merge conflict markers"),
        (json.dumps(notebook("%%timeit\nx.log_()", "y.log_()")).encode(), "would hide an import"),
        (json.dumps(notebook("%%timeit y = 1\ny", "y.log_()")).encode(), "would break its magics"),
        (b'{"cells": [', "not valid JSON"),
        (b"[]", "no list of `cells`"),
        (b'{"cells": [1]}', "cell 1: is not a JSON object"),
        (b'{"cells": [{"cell_type": "code", "source": [1]}]}', "cell 1: its `source` is not text"),
        (b'{"worksheets": []}', "format 3"),
        (b'{"cells": [], "a": "\xe9"}', "not valid UTF-8"),
        (codecs.BOM_UTF16_LE + "{}".encode("utf-16-le"), "UTF-16"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_notebook_that_cannot_be_ported_names_the_cause(stored, cause):
    with pytest.raises(FileError, match=cause):
        port(stored)


LINES = [
    "import torch",
    "import os",
    "x.log_()",
    "if y:",
    "    x.log_()",
    "!ls",
    "    %cd",
    "%time x.log_()",
    "%%time",
    "",
]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.sampled_from(LINES), max_size=4).map("\n".join), max_size=4))
def test_a_port_only_rewrites_sites_and_adds_the_import(sources):
    try:
        cells, _ = ported_cells(*sources)
    except FileError as error:
        assert "syntax error" in str(error) or "outside its cell" in str(error)
        return
    for before, after in zip(sources, cells, strict=True):
        undone = after.replace("prt.log_(x)", "x.log_()").replace(IMPORT.strip(), "")
        assert undone.split() == before.split()
        assert after.count("%time x.log_()") == before.count("%time x.log_()")


def test_a_ported_notebook_is_valid_and_runs(tmp_path, monkeypatch):
    book = notebook(
        "%config InteractiveShell.cache_size = 0\nimport torch as th",
        '%%time\nx = th.ones(2, device="cuda")\nhere = !echo hi',
        "print(x.cuda().log_().tolist(), here[0])",
    )
    book["cells"].insert(1, {"cell_type": "markdown", "id": "text", "metadata": {}, "source": "`x.cuda()`"})
    write(tmp_path, {"a.ipynb": json.dumps(book, indent=1)})
    assert porter("check", cwd=tmp_path).stdout.startswith("a.ipynb:cell 3:2:23: device-string")
    assert porter("apply", cwd=tmp_path).returncode == 0

    ported = nbformat.read(tmp_path / "a.ipynb", as_version=4)
    nbformat.validate(ported)
    monkeypatch.setenv("PORTER_BACKEND", "cpu")
    monkeypatch.setenv("IPYTHONDIR", os.fspath(tmp_path / "ipython"))
    nbclient.NotebookClient(ported, timeout=300, startup_timeout=300).execute()
    assert ported.cells[3].outputs[0].text == "[0.0, 0.0] hi\n"
