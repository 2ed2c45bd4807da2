"""Cases as one line of code each, below the usual imports."""

from textwrap import dedent

from porter.testing import assert_reports, assert_unchanged, ported

HEAD = "import ctypes\nimport os\n\nimport torch\nimport torch.distributed as dist\n\n"
FAMILIES = "gpu,distributed,libraries,triton,out-dtype,musa-limit"
IMPORT = "import porter_runtime as prt\n"


def _source(code):
    return HEAD + dedent(code).strip("\n") + "\n"


def ports(before, after, rule=FAMILIES, **case):
    """Check the port of a fragment, and return the findings that remain."""
    result, remaining = ported(_source(before), rule=rule, **case)
    assert (IMPORT in result.decode()) == ("prt." in after)
    assert result.decode().replace(IMPORT, "") == _source(after) != _source(before)
    return remaining


def stays(code, rule=FAMILIES, **case):
    assert_unchanged(_source(code), rule=rule, **case)


def reports(code, *words, rule=FAMILIES, **case):
    """Check that a fragment stays and is reported, and return the lines of the findings, counted in the fragment."""
    findings = assert_reports(_source(code), *words, rule=rule, **case)
    return [finding.line - HEAD.count("\n") for finding in findings]
