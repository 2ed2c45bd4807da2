"""The manual's commands run, and what it shows is what Porter prints."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from porter.output.pages import reference
from tests.support.command import ROOT, porter

PAGES = [ROOT / "README.md", ROOT / "runtime/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text())


def run_lines(lines, folder):
    """Runs shell lines in one shell. `check`, `--diff` and `verify` end with status 1 when they find something."""
    shutil.copytree(ROOT / "samples", folder / "samples")
    script = "\n".join(
        f"{line} || [ $? -eq 1 ]" if re.search("porter check|--diff|verify --steps", line) else line for line in lines
    )
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env={**os.environ, "PATH": path}, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def test_the_rule_reference_is_current():
    assert (ROOT / "docs/rules.md").read_text() == reference(), "run: python -m porter.pages > docs/rules.md"


def test_the_walkthrough(tmp_path):
    said = run_lines("".join(blocks("docs/walkthrough.md", "sh")).splitlines(), tmp_path)
    assert "on the accelerator: True" in said
    assert " ".join(blocks("docs/walkthrough.md", "text")[-1].split()) in said
    ported = (tmp_path / "my-project/train.py").read_text()
    shown = re.findall(r"(?m)^\| `.*?` \| `(.*?prt\..*?)` \|", (ROOT / "docs/walkthrough.md").read_text())
    assert len(shown) == 4
    assert [code for code in shown if code not in ported] == []


def test_the_readmes_porter_commands(tmp_path):
    lines = [line.partition("#")[0] for line in "".join(blocks("README.md", "sh")).splitlines()]
    commands = [line for line in lines if line.startswith("porter ")]
    assert len(commands) > 3
    run_lines(["cp -r samples/quickstart src", "export PORTER_BACKEND=cpu", *commands], tmp_path)
    assert "prt.device()" in (tmp_path / "src/sample.py").read_text()


@pytest.mark.skipif(not (ROOT / ".venv/bin/pip").exists(), reason="needs the .venv that scripts/test makes")
def test_the_readmes_demo():
    assert "scripts/demo" in blocks("README.md", "sh")[0]
    said = subprocess.run([ROOT / "scripts/demo"], capture_output=True, text=True, check=True).stdout
    assert "+DEVICE = prt.DEVICE_TYPE" in said
    assert "step 40: loss" in said


def test_the_readmes_diff_is_real():
    real = porter("apply", "--diff", "samples/amp_training", cwd=ROOT).stdout.splitlines()
    shown = blocks("README.md", "diff")[0].splitlines()
    assert len(shown) > 5
    assert [line for line in shown if line not in real] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text())
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor and target.exists() else []
        anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in anchors):
            broken.append(f"{path}#{anchor}")
    assert broken == []
