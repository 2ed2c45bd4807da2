import pytest

from tests.support.command import write

# One finding of each kind, whatever the built-in rules come to say.
KINDS = '''
import ast

from porter.rule import Safety, python_rule

TARGETS = ["portable", "musa", "rocm", "paddle", "triton", "accelerator"]


@python_rule("toy", targets=TARGETS, triggers=["toy_"], nodes=[ast.Call], safety=Safety.SAFE)
def toy(node, file):
    """Finds `toy_` calls."""
    name, message = file.text(node.func), f"`{file.text(node)}` is a toy"
    if name == "toy_safe":
        yield file.fix(node, message, file.replace(node.func, f"{file.use('math')}.fabs"))
    elif name == "toy_unsafe":
        yield file.fix(node, message, file.replace(node.func, "abs"), unsafe=True, remedy="the type may change")
    elif name in ("toy_manual", "toy_blocker"):
        yield file.report(node, message, "put it away", blocker=name == "toy_blocker")


@python_rule("musa-toy", targets=["musa"], triggers=["musa_toy"], nodes=[ast.Name], safety=Safety.MANUAL)
def musa_toy(node, file):
    """Finds `musa_toy`."""
    if node.id == "musa_toy":
        yield file.report(node, "a toy on MUSA", "put it away")
'''
SETTINGS = '[tool.porter]\nplugins = ["kinds.py"]\nexclude = ["kinds.py"]\n'


@pytest.fixture
def toys(tmp_path):
    """An empty project that has the rules `toy` and `musa-toy`."""
    return write(tmp_path, {"kinds.py": KINDS, "pyproject.toml": SETTINGS})
