"""Takes out of an operator's results what a right kernel is free to choose: ties, signs and scratch space."""

import re
from typing import Any

import torch

from .calls import Call, Results, UncheckedError
from .references import blind_rows

_LEADING = {
    r"_?embedding_bag(_forward_only)?|_ctc_loss|log_sigmoid_forward|_linalg_(solve_ex|det)|multilabel_margin\w+": 1,
    r"_linalg_slogdet": 2,
    r"_batch_norm_(with|no)_update|_batch_norm_impl_index": 3,
}
"""How many of the returned tensors mean anything."""
_PICKS = ("sort", "topk", "max", "min", "median", "nanmedian", "mode", "kthvalue", "cummax", "cummin")


def settled(call: Call, results: Results) -> Results:
    """Results that are the same for every right kernel. `call` has the arguments as they were before it."""
    base, given, results = call.operator.base, call.arguments, dict(results)
    count = next((count for names, count in _LEADING.items() if re.fullmatch(names, base)), 99)
    if "batch_norm" in base and "backward" not in base and not given.get("training", "with_update" in base):
        count = 1
    wanted = given.get("output_mask") or given.get("grad_input_mask") or ()
    unwanted = {*range(count, 9), *(index for index, is_wanted in enumerate(wanted) if not is_wanted)}
    results = {label: each for label, each in results.items() if label.partition("[")[0] not in map(str, unwanted)}
    source: Any = given.get("self")
    if base in ("argmax", "argmin", "argsort") and not given.get("stable"):
        results["0"] = _picked(source, given.get("dim", -1 if base == "argsort" else None), results["0"])
    elif base in _PICKS and "1" in results and not given.get("stable"):
        results["1"] = _picked(source, given.get("dim", -1), results["1"])
        if given.get("sorted") is False:
            results = {label: each.sort(given.get("dim", -1)).values for label, each in results.items()}
    elif (pool := re.search(r"max_pool(\d)d", base)) and "1" in results:
        results["1"] = source.flatten(-int(pool[1])).gather(-1, results["1"].flatten(-int(pool[1])))
    elif "scaled_dot_product" in base and "backward" not in base:
        results = {"0": results["0"].masked_fill(blind_rows(given), 0)}
    elif base == "_linalg_svd" and results["0"].numel():
        values, rank = results["1"], results["1"].size(-1)
        results = {"0": results["0"][..., :rank] * values.unsqueeze(-2) @ results["2"][..., :rank, :], "1": values}
    elif base == "_linalg_eigh" and results["1"].numel():
        results["1"] = results["1"] * results["0"].unsqueeze(-2) @ results["1"].mH
    elif base == "linalg_qr":
        results = {"0": results["0"] @ results["1"]} if results["0"].numel() else {"1": results["1"].abs()}
    elif "unique" in base and given.get("sorted") is False:
        results = {"0": results["0"].flatten().sort().values}
    return results


def _picked(source: torch.Tensor, dim: int | None, indices: torch.Tensor) -> torch.Tensor:
    if dim is None or not source.dim():
        return source.flatten()[indices]
    return source.gather(dim, indices if indices.dim() == source.dim() else indices.unsqueeze(dim))


def refuse_races(call: Call) -> None:
    """Raise if a call writes to one element twice, since any of the writes may then win."""
    base, given = call.operator.base.strip("_"), call.arguments
    writes = None
    if base in ("index_put", "index_put_impl", "unsafe_index_put") and not given.get("accumulate"):
        writes = torch.ops.aten.index_put(torch.zeros(given["self"].shape), given["indices"], torch.ones(()), True)
    elif base == "scatter" and "reduce" not in given:
        index = given["index"]
        writes = torch.zeros(given["self"].shape).scatter_add(given["dim"], index, torch.ones(index.shape))
    elif base in ("index_copy", "put") and not given.get("accumulate"):
        writes = given["index"].unique(return_counts=True)[1]
    if writes is not None and (writes > 1).any():
        raise UncheckedError("writes to one element twice")
