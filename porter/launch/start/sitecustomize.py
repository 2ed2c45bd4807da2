"""Turns the hook on in each Python process that `porter run` leads to, and then runs the file that this one hides."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    # By its place, since this Python may be another than the one that has Porter installed.
    spec = spec_from_file_location("porter", os.path.normpath(os.path.join(here, "..", "..", "__init__.py")))
    if spec and spec.loader and "porter" not in sys.modules:
        spec.loader.exec_module(sys.modules.setdefault("porter", module_from_spec(spec)))
    hook = import_module("porter.launch.hook").install()
    if hook and "PORTER_VERIFY" in os.environ:
        import_module("porter.verify.start").begin(hook)
    own = sys.modules.pop(__name__)
    sys.modules[__name__] = import_module(__name__) if find_spec(__name__) else own


_start()
