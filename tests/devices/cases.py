"""A short way to write a case. `«before→after»` marks a change, and `CUDA!` is `"cuda"` becoming `prt.DEVICE_TYPE`."""

import re
from textwrap import dedent

from porter.testing import ported

_CHANGE = r"(?s)«(.*?)→(.*?)»"


def check(source, *, reports=(), header="import torch\n", rule="devices", **case):
    """Check that exactly the marked changes are made, and that what remains holds the words in `reports`, in order."""
    source = header + dedent(source).removeprefix("\n").replace("CUDA!", '«"cuda"→prt.DEVICE_TYPE»')
    result, remaining = ported(re.sub(_CHANGE, r"\1", source) + "\n", rule=rule, **case)
    expected = re.sub(_CHANGE, r"\2", source)
    without_import = result.decode().replace("import porter_runtime as prt\n", "")
    assert re.sub(r"\n+", "\n", without_import).strip() == re.sub(r"\n+", "\n", expected).strip()
    assert ("prt." in expected) == ("import porter_runtime as prt" in result.decode())
    said = [f"{finding.message}: {finding.remedy}" for finding in remaining]
    assert len(said) == len(reports), said
    for words, text in zip(reports, said, strict=True):
        assert words in text
