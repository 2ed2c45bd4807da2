import json
import shutil
from html import unescape

import pytest
from markdown_it import MarkdownIt
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from porter.core.profile import profile
from porter.engine.passes import Mode
from porter.run.plan import Plan
from porter.run.run import Run
from porter.run.settings import SettingsFinder
from porter.run.trials import dry_runs
from porter.run.work import Worker
from tests.support.command import ROOT, porter, read, write

HOSTILE = "</script><img src=x onerror=\"document.title='ran'\"><!--"
NOTEBOOK = json.dumps({"cells": [{"cell_type": "code", "source": code} for code in ("import os", "toy_safe(9)")]})
PROJECT = {
    "app/net/a.py": f"import math\n\ntoy_safe(1)  # {HOSTILE}\ntoy_unsafe(2)\nx.log_()\n",
    "app/net/<i>b.py": f"toy_blocker('''{HOSTILE} | ` ` <b>@all</b> [a](b)''')\n",
    "app/io/c.py": "toy_manual(needle)\nmusa_toy\n",
    "app/n.ipynb": NOTEBOOK,
}

REAL = {
    "net/long.py": "import torch\n\n\n\n\n\nx = torch.ones(\n" + "    1,\n" * 9 + ").cuda(\n    0,\n)\n",
    "net/short.py": "import torch\n\ntorch.cuda.empty_cache()\nimport cupy\n",
    "kernels/k.cu": "__device__ void f() {\n  asm volatile(\n" + '    "mov.u32 %r1, %r2;"\n' * 8 + '    "exit;");\n}\n',
    **{f"many/m{n}.py": "import torch\n" + "torch.cuda.synchronize()\n" * 40 for n in range(6)},
}
FAULTY = """
import ast

from porter.rule import Safety, python_rule


@python_rule("faulty", targets=["musa", "rocm"], triggers=["boom"], nodes=[ast.Name], safety=Safety.MANUAL)
def faulty(node, file):
    raise KeyError(node)
"""


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium") or shutil.which("chromium-browser"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in ("--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--disable-background-networking"):
        options.add_argument(flag)
    options.add_argument("--window-size=1200,2000")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as session:
        yield session


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
        return self.browser.execute_script(script, selector)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def after_click(self, selector):
        self.find(selector).click()
        return self.find("#shown").text

    def press(self, key):
        ActionChains(self.browser).send_keys(key).perform()
        return self.browser.switch_to.active_element

    def found_by(self, words):
        paste = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.browser.execute_script(paste, self.find("#search"), words)
        return self.texts(".path")


@pytest.fixture(scope="module")
def real_report(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("real"), REAL)
    assert porter("report", "-o", "report.html", cwd=folder).returncode == 0
    return folder / "report.html"


@pytest.fixture
def real(browser, real_report):
    browser.get("about:blank")
    return Page(browser, real_report)


def test_the_filters_narrow_the_page_and_source_stays_text(toys, browser):
    before = read(write(toys, {**PROJECT, "app/<u>bad.py": "toy_safe("}))
    done = porter("report", "app", "--output", "out/report.html", cwd=toys)
    assert done.returncode == 2 and "bad.py" in done.stderr
    assert read(toys).keys() - before.keys() == {"out/report.html"} and read(toys).items() > before.items()

    page = Page(browser, toys / "out/report.html")
    assert len(page.texts("#targets tbody tr")) == 6
    assert page.texts(".total b") == ["3", "2", "1"]
    assert page.texts('[data-target="musa"] .count') == ["3", "3", "1", "4"]
    assert page.texts("#errors code") == ["app/<u>bad.py"]
    assert f"math.fabs(1)  # {HOSTILE}" in page.texts(".added .source")
    assert "math.fabs" in page.texts(".added mark")
    assert page.texts(".gap") == ["cell 1", "cell 2"]
    assert page.texts("img, i, u, .note b") == [] and browser.title == "Porter report: app"

    assert page.after_click('[data-kind="review"]') == "2 findings in 2 files"
    assert page.texts(".badge") == ["by hand", "unsafe fix"]
    assert page.after_click('[data-target="musa"] button') == "3 findings in 2 files"
    assert page.after_click('[data-folder="app/io/"]') == "2 findings in 1 file"
    assert page.after_click('[data-rule="musa-toy"]') == "1 finding in 1 file"
    assert page.find("#page").text == "musa-toy\nFinds musa_toy."
    browser.refresh()
    assert page.texts(".path") == ["app/io/c.py"]
    assert page.after_click("#clear") == "7 findings in 4 files"
    assert page.after_click('[data-folder="app/*"]') == "1 finding in 1 file"
    assert page.after_click("#crumbs button") == "7 findings in 4 files"
    Select(page.find("#rule")).select_by_visible_text("toy")
    assert page.find("#shown").text == "5 findings in 4 files"
    page.find("#search").send_keys("NEEDLE")
    assert page.texts(".path") == ["app/io/c.py"]
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


def test_the_page_of_a_real_project_agrees_with_the_command_line(tmp_path, browser):
    folder = ROOT / "samples"
    porter("report", "--target", "portable", "-o", tmp_path / "report.html", cwd=folder)
    document = json.loads(porter("apply", "--diff", "--format", "json", cwd=folder).stderr)
    findings = document["fixed"] + document["findings"]
    page = Page(browser, tmp_path / "report.html")

    def shown_by(selector):
        count = int(page.after_click(selector).split()[0].replace(",", "").replace("No", "0"))
        page.find("#clear").click()
        return count

    assert shown_by('[data-kind="automatic"]') == len(document["fixed"]) > 0
    assert shown_by('[data-kind="blocker"]') == sum(finding["blocker"] for finding in findings)
    for rule in page.texts("#by-rule .group > :first-child")[:3]:
        assert shown_by(f'[data-rule="{rule}"]') == sum(finding["rule"] == rule for finding in findings)
    prefix = page.find('[data-folder$="/"]').get_attribute("data-folder")
    assert shown_by('[data-folder$="/"]') == sum(finding["path"].startswith(prefix) for finding in findings)
    assert browser.get_log("browser") == []


def test_the_page_leads_with_what_will_stop_the_program(real):
    assert real.texts("main > section")[0].strip().startswith("2 findings will stop the program")
    assert real.after_click('.cause[data-key="inline-ptx"]') == "1 finding in 1 file"
    assert real.texts(".line.blocker .source") == REAL["kernels/k.cu"].splitlines()[1:-1]


def test_a_site_of_many_lines_is_shown_with_its_whole_change(real, real_report):
    real.find('[data-kind="automatic"]').click()
    real.find("#search").send_keys("long.py")
    patch = porter("apply", "--diff", "net/long.py", cwd=real_report.parent).stdout.splitlines()[3:]
    for kind, sign in (("added", "+"), ("removed", "-")):
        lines = [line[1:] for line in patch if line.startswith(sign) and not line.startswith(sign * 3)]
        assert real.texts(f".{kind} .source") == lines and len(lines) > 1


def test_back_undoes_one_choice(real):
    states = [(real.find("#target").text, real.find("#shown").text)]
    for choice in ('[data-target="musa"] button', '[data-folder="net/"]'):
        real.find(choice).click()
        states.append((real.find("#target").text, real.find("#shown").text))
    real.find("#search").send_keys("cupy")
    assert len(set(states)) == 3
    for state in reversed(states):
        real.browser.back()
        assert (real.find("#target").text, real.find("#shown").text) == state
    real.browser.forward()
    assert real.find("#target").text == "musa"


def test_the_focus_is_seen_and_stays_in_place(real):
    closed = real.find(".file:not([open]) summary")
    real.browser.execute_script("arguments[0].focus()", closed)
    real.press(Keys.TAB)
    row = real.browser.switch_to.active_element
    assert row.tag_name == "summary" and row != closed
    # The row clips whatever lies outside it.
    assert row.value_of_css_property("outline-style") == "solid" and "-" in row.value_of_css_property("outline-offset")
    for selector in ("#by-rule .group", ".note .link"):
        real.find("#clear").click()
        real.browser.execute_script("arguments[0].focus()", rule := real.find(selector))
        key, before = rule.get_attribute("data-key"), real.find("#shown").text
        assert real.press(Keys.ENTER).get_attribute("data-key") == key and real.find("#shown").text != before
        assert real.press(Keys.ENTER).get_attribute("data-key") == key and real.find("#shown").text == before


def test_a_search_takes_text_as_it_is_shown_and_words_in_any_order(real):
    assert real.found_by("empty_cache short") == real.found_by("SHORT  prt.gpu.empty_cache()") == ["net/short.py"]
    shown = real.find(".note").text
    assert "`" not in shown and "net/short.py" in real.found_by(shown.replace("\n", " "))
    assert real.found_by("empty_cache nowhere") == []


def test_a_rule_that_fails_is_told_once_a_file_for_its_targets(tmp_path, browser):
    settings = '[tool.porter]\nplugins = ["faulty.py"]\nexclude = ["faulty.py"]\n'
    write(tmp_path, {"pyproject.toml": settings, "faulty.py": FAULTY, "a.py": "boom\n", "b.py": "boom\n"})
    assert porter("report", "-o", "report.html", cwd=tmp_path).returncode == 2
    page = Page(browser, tmp_path / "report.html")
    assert not page.find("#errors").is_displayed()
    page.find('[data-target="rocm"] button').click()
    assert page.find("#errors h2").text.startswith("2 files") and page.texts("#errors code") == ["a.py", "b.py"]
    assert "0x" not in page.find("#errors").text and page.find("#errors").rect["y"] > page.find("#files").rect["y"]
    summary = porter("report", cwd=tmp_path).stdout
    assert "### 2 files could not" in summary and summary.count("(`musa`, `rocm`)") == 2


def test_five_thousand_findings_are_built_a_screenful_at_a_time(toys, browser):
    write(toys, {f"f{n:03}.py": "".join(f"toy_safe({n}{k})\n" for k in range(20)) for n in range(100, 200)})
    write(toys, {"big.py": "".join(f"toy_manual({k})\n" for k in range(3000))})
    assert porter("report", "--target", "portable", "-o", "report.html", cwd=toys).returncode == 0
    page = Page(browser, toys / "report.html")
    assert page.find("#shown").text == "5,000 findings in 101 files"
    assert len(page.texts("main *")) < 2500
    page.find("#files > .more").click()
    assert len(page.texts(".file")) == 100
    page.find("#search").send_keys("(2999)")
    assert page.texts(".note code") == ["toy_manual(2999)"]


def test_targets_that_share_work_get_what_each_would_alone(tmp_path):
    """`flash_attn` under a test is what makes an analysis, and not only a rule, ask for the target."""
    shutil.copytree(ROOT / "samples", tmp_path, dirs_exist_ok=True)
    guarded = "import torch\nif torch.cuda.is_available():\n    from flash_attn import flash_attn_func\n    x.cuda()\n"
    jobs = Plan([str(write(tmp_path, {"guarded.py": guarded}))], SettingsFinder()).jobs

    for target, run in dry_runs(jobs, list(profile().targets), False, 1, str(tmp_path), lambda: None).items():
        alone = Run(Worker(Mode.PREVIEW), processes=1, base=str(tmp_path))
        alone.go([job._replace(options=job.options._replace(target=target)) for job in jobs])
        assert (run.changes, run.remaining, run.errors) == (alone.changes, alone.remaining, []) and run.fixed, target


def test_markdown_has_the_counts_and_source_stays_text(toys):
    text = porter("report", write(toys, PROJECT), "--target", "musa,rocm", cwd=toys.anchor + "usr").stdout
    assert "| `musa` | 3 | 3 | 1 | 4 |" in text and "| `rocm` | 3 | 2 | 1 | 4 |" in text
    assert "| `toy` | 2 | 2 | 1 |" in text and "| `app/io` | 0 | 2 | 0 |" in text
    shown = MarkdownIt("commonmark").enable("table").render(text)
    assert HOSTILE in unescape(shown) and "app/net/<i>b.py" in unescape(shown)
    assert not any(tag in shown for tag in ("<img", "</script", "<b>", "<i>", "<a "))
    assert str(toys) not in text


def test_markdown_fits_a_pull_request_however_much_is_found(toys):
    write(toys, {f"d{n}/a.py": f"toy_manual('{n}{'x' * 2000}')\ntoy_blocker({n})\n" for n in range(120)})
    porter("report", "--target", "portable", "-o", "report.md", cwd=toys)
    assert "| 105 more | 0 | 105 | 105 |" in read(toys)["report.md"]
    assert len(read(toys)["report.md"]) < 20_000


def test_a_report_never_lands_on_source(tmp_path):
    write(tmp_path, {"a.py": "a = 1\n"})
    for arguments in (["-o", "a.py"], ["missing", "-o", "r.md"], ["--target", "mussa", "-o", "r.md"]):
        assert porter("report", *arguments, cwd=tmp_path).returncode == 2
    assert read(tmp_path) == {"a.py": "a = 1\n"}
    assert porter("report", "-o", "r.html", cwd=tmp_path).returncode == 0
