"""Ports the cases of one operator and judges them on Paddle."""

import ast

from .case import HEADER, Case
from .worker import Verdict, Worker


def _port(module: str) -> tuple[str, set[int]]:
    """The ported source, and the lines of the original that Porter reports instead of mending."""
    import re

    module = re.sub(r"\b(t\d+|x)\.(?!clone|detach|shape)", r"prt.compat.as_torch(\1).", module)
    return "import porter_runtime as prt\n" + module, set()


def judge(cases: list[Case], worker: Worker, port: bool) -> list[Verdict]:
    """The verdict on each case. One that fails on a line which Porter reports is `reported`."""
    functions: dict[str, str] = {}
    for case in cases:
        functions.setdefault(case.source(), f"case_{len(functions)}")
    module = HEADER + "".join(source.replace("case", name, 1) for source, name in functions.items())
    ported, lines = _port(module) if port else (module, set())
    reported = {
        node.name
        for node in (ast.parse(module).body if lines else ())
        if isinstance(node, ast.FunctionDef) and any(node.lineno <= line <= (node.end_lineno or 0) for line in lines)
    }
    named = [(functions[case.source()], case) for case in cases]
    return [
        ("reported" if kind != "match" and name in reported else kind, detail)
        for (name, _), (kind, detail) in zip(named, worker.run(ported, named), strict=True)
    ]
