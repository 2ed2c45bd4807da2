import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, port_tree
from porter_rules import ALL_TARGETS

SAMPLE = Path(__file__).parents[2] / "samples" / "bitcode"
CASE = {"rule": "sibling-defines", "unsafe": True}
HELPERS = """\
def nic_defines(): ...
def tunable_defines(): ...
def arch_defines(arch): ...
def proxy(): return ["-DPROXY"]
def debug_flags(): return ["-g"]
"""
SHARED = '"-DA=1", "-DB", *nic_defines()'


def module(extra, second=f"return [cfg.hipcc, {SHARED}]", tail=""):
    return (
        f"{HELPERS}def full(cfg):\n    return [cfg.hipcc, {SHARED}, {extra}]\n"
        f"def short(cfg, more=()):\n    {second}\n{tail}"
    )


@pytest.mark.parametrize("target", ALL_TARGETS)
def test_it_is_on_for_every_target_and_only_reports_by_default(target):
    assert_reports(module("*tunable_defines()"), "`short`", "`full`", "`tunable_defines()`", target=target)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f'[cfg.hipcc, {SHARED}, "-c"]', f'[cfg.hipcc, {SHARED}, *proxy(), "-c"]'),
        (
            f"[\n        cfg.hipcc, {SHARED[:-16]},\n        *nic_defines(),  # last\n    ]",
            f"[\n        cfg.hipcc, {SHARED[:-16]},\n        *nic_defines(),  # last\n        *proxy(),\n    ]",
        ),
        (
            '[cfg.hipcc, *nic_defines(), "-DA=1", ("-DB")]',
            '[cfg.hipcc, *nic_defines(), "-DA=1", *proxy(), ("-DB")]',
        ),
        (
            '[cfg.hipcc] + ["-DA=1", "-D", "B"] + nic_defines()',
            '[cfg.hipcc, *proxy()] + ["-DA=1", "-D", "B"] + nic_defines()',
        ),
    ],
)
def test_the_fix_keeps_the_layout(before, after):
    assert not assert_ports(module("*proxy()", f"return {before}"), module("*proxy()", f"return {after}"), **CASE)


def test_a_helper_with_arguments_stays_reported_after_the_fix():
    extra = "*arch_defines(cfg.arch), *tunable_defines()"
    assert_reports(module(extra), "`arch_defines(cfg.arch)`, `tunable_defines()`", rule="sibling-defines")
    [left] = assert_ports(module(extra), module(extra, f"return [cfg.hipcc, {SHARED}, *tunable_defines()]"), **CASE)
    assert "arch_defines" in left.message
    assert "tunable_defines" not in left.message


@pytest.mark.parametrize(
    "source",
    [
        module('"-DLITERAL"'),
        module('f"-DSIZE={cfg.size}"'),
        module("*(proxy() if cfg.proxy else [])"),
        module("*other.some_defines()"),
        module("*proxy()", f"proxy = 1; return [cfg.hipcc, {SHARED}]"),
        module("*proxy()", f"return (cfg.hipcc, {SHARED})"),
        module("*proxy()", 'return [cfg.hipcc, "-DA=2", "-DB", *nic_defines()]'),
        module("*proxy()", f"return [cfg.hipcc, {SHARED}, *more]", "short(a, proxy())\nshort(b)\n"),
    ],
)
def test_what_is_only_reported(source):
    assert len(assert_reports(source, "compiles without", **CASE)) == 1


@pytest.mark.parametrize(
    "source",
    [
        module('"-O3", "--genco", "-DNDEBUG", *debug_flags()'),
        module("*proxy()", f"return [cfg.nvcc, {SHARED}]"),
        module("*proxy()", f"return [cfg.hipcc, {SHARED}, '-DOWN']"),
        module("*proxy()", "return [cfg.hipcc, '-DA=1', '-DB']"),
        module("*proxy(), '-DC', '-DD'"),
        module("*proxy()", f"c = [cfg.hipcc, {SHARED}]; c += proxy()"),
        module("*proxy()", f"c = [cfg.hipcc, {SHARED}]; c.extend(proxy())"),
        module("*proxy()", f"c = [cfg.hipcc, {SHARED}]; run([*c, *proxy()])"),
        module("*proxy()", f"d = []; d += proxy(); return [cfg.hipcc, {SHARED}] + d"),
        module("*proxy()", f"return [cfg.hipcc, {SHARED}, *more]", "short(a, more=proxy())\n"),
        module("*proxy()").replace("def nic_defines(): ...", "def nic_defines(): return proxy()"),
        module("*proxy()").replace("cfg.hipcc", "cfg.gcc") + "# hipcc\n",
    ],
)
def test_near_misses(source):
    assert_unchanged(source, **CASE)


@pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")
def test_the_branch_is_missing_from_real_bitcode_until_the_fix(tmp_path):
    disassembler = shutil.which("llvm-dis-15") or shutil.which("llvm-dis")
    if not disassembler:
        pytest.skip("needs llvm-dis")
    project = shutil.copytree(SAMPLE, tmp_path / "bitcode")

    def body_of_put():
        command = [sys.executable, project / "build.py", "bitcode", tmp_path / "out.bc"]
        subprocess.run(command, env={**os.environ, "HIP_PLATFORM": "amd"}, check=True)
        text = subprocess.check_output([disassembler, tmp_path / "out.bc", "-o", "-"], text=True)
        return re.search(r"(?ms)^define [^\n]*@put\(.*?^}", text)[0]

    before = body_of_put()
    port_tree(project, "rocm", unsafe=True)
    after = body_of_put()
    assert ("nic_doorbell" in before, "proxy_doorbell" in before) == (True, False)
    assert ("nic_doorbell" in after, "proxy_doorbell" in after) == (True, True)
