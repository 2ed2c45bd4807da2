"""Fingerprints what each optimizer is given and what it changes. Its insides differ between backends."""

import os
from typing import Any

import torch

from ..process import Process
from .fingerprints import MOST_PARAMETERS, OF_A_PARAMETER, eps_of, fingerprint, on_host
from .instrument import Expression
from .ledger import Ledger
from .values import FIRST_STEPS

__torch_code__ = True


def parameters_of(optimizer: Any) -> list[Any]:
    """Those of all its groups."""
    return [each for group in optimizer.param_groups for each in group["params"]]


class Updates:
    """One process's, in its first steps."""

    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._places, self._ledger = process.places, ledger
        self._before: list[tuple[Any, Any]] = []

    def stepping(self, optimizer: Any) -> None:
        """Call this before a step."""
        if self._ledger.step < FIRST_STEPS:
            every = parameters_of(optimizer)
            chosen = every[:: len(every) // MOST_PARAMETERS + 1]
            try:
                self._before = [(each, on_host(each, OF_A_PARAMETER)) for each in chosen]
            except Exception as error:
                self._ledger.unchecked("the optimizer", error)

    def stepped(self, optimizer: Any) -> None:
        """Call this after it."""
        if self._before:
            try:
                self._record(type(optimizer).__name__)
            except Exception as error:
                self._ledger.unchecked("the optimizer", error)
            self._before = []

    def _record(self, name: str) -> None:
        ledger = self._ledger
        place, number = self._places.here(), len(ledger.expressions)
        ledger.occurrences["step"] += 1
        where = f"{os.path.basename(place['path'])} {name} {ledger.occurrences['step']}"
        ledger.expressions.append(Expression(where, place["path"], place["span"], "step", name, []))
        for index, (parameter, before) in enumerate(self._before):
            key, shape, eps = ledger.key(number, str(index)), list(parameter.shape), eps_of(parameter)
            if parameter.grad is None:
                ledger.write(number, f"{key} gradient", "absent", fingerprint([], shape, eps), [])
            elif parameter.grad.layout == torch.strided:
                gradient = fingerprint([on_host(parameter.grad, OF_A_PARAMETER)], shape, eps)
                given = ledger.write(number, f"{key} gradient", "context", gradient, [])
                update = fingerprint([on_host(parameter, OF_A_PARAMETER) - before], shape, eps)
                # A small change to a large number is mostly rounding.
                coarse = eps * max(1, float(before @ before) ** 0.5 / (update.norm or 1))
                ledger.write(number, key, "update", update._replace(eps=coarse), [given], name=f"{where} {index}")
