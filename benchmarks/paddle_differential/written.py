"""Cases that `op_db` has no entry for, written out in `snippets/*.txt`.

A line `# name` starts an operator. Each other line is a case: statements separated by ` ;; `, the last of which is the
result. A leading `~` leaves the values open. The names of `TENSORS` are its inputs.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .case import Array, Case

TENSORS = {
    "x": Array(np.array([[3, 1, 4], [5, 9, -2.5]], "float32"), "float32"),
    "v": Array(np.array([0.5, -1.5, 2], "float32"), "float32"),
    "w": Array(np.array([1, 2, 3], "float32"), "float32", requires_grad=True),
    "m": Array(np.array([[4, 1, 0.5], [1, 3, 0.25], [0.5, 0.25, 2]], "float32"), "float32"),
    "i": Array(np.array([2, 0, 1]), "int64"),
    "b": Array(np.array([True, False, True]), "bool"),
    "z": Array(np.array([1 + 2j, -0.5j, 3], "complex64"), "complex64"),
}


def _cases(operator: str, lines: list[str]) -> Iterator[list[Case]]:
    for line in lines:
        used = [name for name in TENSORS if re.search(rf"(?<![\w.'\"]){name}\b", line)]
        *statements, result = line.removeprefix("~").strip().split(" ;; ")
        body = [*(f"{name} = t{index}" for index, name in enumerate(used)), *statements, f"return {result}"]
        yield [Case(operator, "snippet", "\n".join(body), [TENSORS[name] for name in used], line[0] != "~")]


def writers(dtypes: list[str], count: int) -> dict[str, Callable[[], Iterator[list[Case]]]]:
    """For each heading, what writes its cases."""
    groups: dict[str, list[str]] = {}
    for path in sorted((Path(__file__).parent / "snippets").glob("*.txt")):
        for block in re.split(r"^# ", path.read_text(), flags=re.MULTILINE)[1:]:
            name, *lines = filter(None, block.splitlines())
            groups.setdefault(name, []).extend(lines)
    return {name: partial(_cases, name, lines) for name, lines in groups.items()}
