from collections.abc import Iterator

from porter.rule import Finding

from ._observed import Observation, elsewhere, for_the_vendor, observed_rule, operator_at, report, share


@observed_rule("wrong-operator")
def wrong_operator(seen: Observation) -> Iterator[Finding]:
    """Reports an operator whose result on the GPU, under `porter verify`, is further out than rounding explains.

    The operator was run again on the CPU with the same inputs, so an error that was made earlier does not count against
    it. Each operator is reported once, at its worst call. One of the backward pass is reported at the line whose
    gradient it computes.
    """
    label, setting = seen["label"], seen["setting"]
    part = "its result" if label == "0" else f"its result {label}" if label[0].isdecimal() else f"`{label}`"
    flaw = seen["flaw"] or f"is out by {share(seen['error'])}, and rounding explains {share(seen['allowed'])}"
    inputs = f" for {seen['inputs']}" * bool(seen["inputs"])
    remedy = "upgrade the backend, or compute this in another way or on the CPU"
    if seen["is_tf32"]:
        remedy = f"that is as much as TF32 would give, though `{setting}` is off; turn it on if that will do"
    yield report(
        f"{operator_at(seen)} is wrong on {seen['device']}{inputs}: {part} {flaw}{elsewhere(seen)}",
        f"{remedy}; {for_the_vendor(seen)}",
        blocker=True,
    )
