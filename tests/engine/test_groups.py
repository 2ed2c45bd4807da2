"""Fixes that are made wholly or not at all, and the faults that cost only one rule's."""

import ast
import json

import pytest

from porter.rule import Safety, python_rule
from porter.testing import assert_ports, assert_reports, ported
from tests.support.command import git, porter, read, write

ORIGIN = 'import torch\nDEVICE = "cuda:1"\nx = torch.ones(1, device=DEVICE)\n'
TEST = 'if DEVICE.startswith("cuda"):\n    print("GPU")\n'
SPLIT = {"pyproject.toml": "", "a.py": ORIGIN, "b.py": "import torch\nfrom a import DEVICE\n" + TEST}


def findings(*arguments, cwd):
    return json.loads(porter("apply", "--format", "json", *arguments, cwd=cwd).stdout)["findings"]


def committed(folder, files):
    git("init", "-q", cwd=write(folder, files))
    git("add", "-A", cwd=folder)
    git("commit", "-qm", "first", cwd=folder)
    return folder


def test_a_changed_line_draws_in_the_rest_of_its_group_and_no_more(tmp_path):
    committed(tmp_path, {"a.py": ORIGIN + TEST + "y = x.cuda()\n"})
    write(tmp_path, {"a.py": ORIGIN.replace(":1", ":0") + TEST + "y = x.cuda()\n"})
    assert not findings("--since", "HEAD", cwd=tmp_path)
    assert '"cuda' not in read(tmp_path)["a.py"]
    assert "x.cuda()" in read(tmp_path)["a.py"]


@pytest.mark.parametrize(("given", "other"), [("a.py", "b.py:3"), ("b.py", "a.py:2")])
def test_a_group_waits_for_its_other_file(tmp_path, given, other):
    [finding] = findings(given, cwd=write(tmp_path, SPLIT))
    assert other in finding["remedy"]
    assert porter("apply", given, cwd=tmp_path).returncode == 1
    assert read(tmp_path) == SPLIT
    assert porter("apply", cwd=tmp_path).returncode == 0
    assert not any('"cuda' in text for text in read(tmp_path).values())


def test_a_variables_writer_waits_for_its_reader(tmp_path):
    files = {"a.py": 'import os\nos.environ["NCCL_DEBUG"] = "INFO"\n', "b.py": 'import os\nos.getenv("NCCL_DEBUG")\n'}
    assert len(findings("a.py", cwd=write(tmp_path, files))) == 1
    assert read(tmp_path) == files


@pytest.mark.parametrize(("answer", "left"), [("y", 0), ("n", 2)])
def test_one_answer_holds_for_a_group_across_files(tmp_path, answer, left):
    run = porter(
        "apply", "--interactive", cwd=write(tmp_path, SPLIT), input=f"{answer}\n{'n' if answer == 'y' else 'y'}\n"
    )
    assert run.stderr.count("Make this fix?") == 1
    assert sum('"cuda' in text for text in read(tmp_path).values()) == left


def test_a_guard_stays_when_what_it_guards_was_refused_in_an_earlier_file(tmp_path):
    files = {
        "pyproject.toml": "",
        "a.py": "import torch\nfrom b import ON\nif ON:\n    x.cuda()\n",
        "b.py": "import torch\nON = torch.cuda.is_available()\n",
    }
    run = porter("apply", "--interactive", cwd=write(tmp_path, files), input="n\ny\n")
    assert (run.stderr.count("Make this fix?"), read(tmp_path)) == (1, files)


def test_a_guard_stays_with_what_it_guards_and_one_finding_says_what_follows():
    source = 'import torch\nd = "cuda:0" if torch.cuda.is_available() else "cpu"\nx.to(d)\nindex = d[5:]\n'
    [finding] = assert_reports(source, "this will run on the CPU")
    assert finding.blocker


@pytest.mark.parametrize(
    "source",
    [
        'def gpu():\n    return torch.cuda.is_available()\nd = "cuda:0" if gpu() else "cpu"\nx.to(d), d[5:]',
        'ok: bool = bool(torch.cuda.is_available())\nd = "cuda:0" if ok else "cpu"\nx.to(d), d[5:]',
        'n = torch.cuda.device_count()\nd = "cuda:0" if n > 0 else "cpu"\nx.to(d), d[5:]',
        'if (n := torch.cuda.device_count()) > 0:\n    d = "cuda:0"\nx.to(d), d[5:]',
        'a.gpu = torch.cuda.is_available()\nd = "cuda:0" if a.gpu else "cpu"\nx.to(d), d[5:]',
        'd = "cuda" if torch.cuda.is_available() else "cpu"\nx.to(d), dict(cuda=1, cpu=2)[d]',
        'd = "cuda" if torch.cuda.is_available() else "cpu"\nx.to(d), getattr(x, f"run_{d}")',
        'd = "cuda" if torch.cuda.is_available() else "cpu"\nmatch d:\n    case "cuda": x.to(d)\n    case "mps": pass',
        'class D(Enum):\n    CUDA = "cuda"\n    MPS = "mps"\nd = D.CUDA if torch.cuda.is_available() else None',
    ],
)
def test_a_guard_is_followed_to_what_cannot_be_ported(source):
    assert any(finding.blocker for finding in assert_reports(f"import torch\n{source}\n", "on the CPU"))


def test_a_guard_is_no_safer_than_what_it_guards():
    source = 'import ocr, torch\nocr.Reader("cuda" if torch.cuda.is_available() else "cpu")\n'
    assert [each.safety for each in assert_reports(source, "on the CPU")] == [Safety.UNSAFE] * 2
    assert b"cuda" not in ported(source, unsafe=True)[0]


def test_a_selectors_tests_stay_with_a_name_that_must():
    source = """
        import torch
        def pick(device):
            if device.type not in {"cpu", "cuda"}:
                return device
            text = str(name)
            return torch.device(text if text != "cuda:0" else text[5:])
    """
    assert b'{"cpu", "cuda"}' in ported(source)[0]


def test_blockers_come_first_and_an_optional_import_once(tmp_path):
    optional = "try:\n    import apex\nexcept ImportError:\n    pass\n"
    found = findings(cwd=write(tmp_path, {"a.py": optional, "b.py": optional, "c.py": "import cupy\n"}))
    assert [each["path"] for each in found] == ["c.py", "a.py"]
    assert "1 more place" in found[1]["message"]


@pytest.mark.parametrize("body", ["raise KeyError(1)", "yield file.fix(node, 'm', file.replace(node, '('))"])
def test_a_failing_rule_costs_only_its_own_fixes(tmp_path, body):
    plugin = f"""
import ast
from porter.rule import Safety, python_rule

@python_rule("own", targets=["portable"], triggers=["marker"], nodes=[ast.Name], safety=Safety.SAFE)
def own(node, file):
    "Fails."
    {body}
"""
    settings = '[tool.porter]\nplugins = ["own.py"]\n'
    write(tmp_path, {"pyproject.toml": settings, "own.py": plugin, "a.py": "import torch\nmarker\nx.cuda()\n"})
    run = porter("apply", "a.py", cwd=tmp_path)
    assert (run.returncode, "rule `own`" in run.stderr) == (2, True)
    assert read(tmp_path)["a.py"].endswith("marker\nprt.to_device(x)\n")


def test_two_fixes_that_share_a_pair_of_parentheses_nest():
    after = "import porter_runtime as prt\nimport torch\nprt.log_(prt.to_device(x * 1))\n"
    assert_ports("import torch\n(x * 1).cuda().log_()\n", after)


@python_rule("glue", targets=["portable"], triggers=[], nodes=[ast.UnaryOp], safety=Safety.SAFE)
def glue(node, file):
    """Turns `not-x` into `nota.x`."""
    if file.text(node).startswith("-"):
        yield file.fix(node, "m", file.replace(file.span(node), "a.x"))


def test_a_fix_that_would_join_two_words_is_withheld():
    assert_reports("y = not-x\n", "run two words together", rule=glue)


@pytest.mark.parametrize("flag", ["on", "self.on"])
def test_every_writer_of_a_flag_waits_for_what_the_flag_guards(flag):
    writer = f"    {flag} = torch.cuda.is_available()\n"
    source = f"import torch\ndef f(self, x):\n{writer * 3}    if {flag}:\n        x.cuda()\n"
    assert b"torch.cuda" not in ported(source)[0]
    assert ported(f"{source}        torch.cuda = None\n")[0].count(b"torch.cuda.is_available") == 3
