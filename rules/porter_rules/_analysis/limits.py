"""Which of the target's GPUs a site may run on."""

import ast
import re
from collections.abc import Callable

from porter.rule import PythonFile

from .._facts.hardware import gpus_of
from .._facts.targets import target_of
from .._facts.vendor import Gpu
from .._facts.vendors import among
from .context import is_for_nvidia
from .vendor_branches import is_vendor_specific

NAME_THEM = "name the GPUs that you run on in the `gpus` setting"


def gpus_that(file: PythonFile, node: ast.AST, test: Callable[[Gpu], object]) -> dict[str, Gpu]:
    """Those that pass `test`, less the GPUs of a vendor for which the code around `node` has plans of its own."""
    target = target_of(file)
    vendors = among(target.compilers or target.plugins)
    found = [(vendor, name, gpu) for vendor in vendors for name, gpu in gpus_of(file.options, vendor.name).items()]
    found = [each for each in found if test(each[2])]
    if not found or is_vendor_specific(file, node) or is_for_nvidia(file, node):
        return {}
    tests = (each.test for each in (node, *file.ancestors(node)) if isinstance(each, ast.If | ast.IfExp))
    asked = " ".join(map(file.text, tests))
    return {
        name: gpu
        for vendor, name, gpu in found
        if not re.search(rf"(?i)(?<![a-z])(?:{vendor.toolchain.mention})(?![a-z])", asked)
    }


def listed(gpus: dict[str, Gpu]) -> str:
    """Their names, for a message."""
    return " and ".join(gpus)
