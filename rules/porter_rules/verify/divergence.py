from collections.abc import Iterator

from porter.rule import Finding

from ._observed import Observation, observed_rule, report, share


@observed_rule("divergence")
def divergence(seen: Observation) -> Iterator[Finding]:
    """Reports the first value under `porter verify --against` that differs from the recording by more than drift.

    It is an expression's value, a layer's parameters, the optimizer's update, or a gradient. A gradient is reported at
    the expression that takes the tensor as its argument. Either side may be the wrong one. Where a value is meant to
    differ, such as a time, suppress the finding, and the next is shown.
    """
    code, name, role = f"`{seen['code']}`", seen["name"], seen["role"]
    remedy = "its inputs agree, so one backend computes it wrongly; `porter verify` on each GPU names the operator"
    if role == "gradient":
        what = f"the gradient of `{name}` in {code}" if name else f"the gradient of an argument of {code}"
        if lines := seen["other_lines"]:
            remedy = f"that tensor is also used on line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}; {remedy}"
    elif role == "absent":
        what = f"a parameter of shape {seen['shapes'][0]}"
        remedy = "something between it and the loss passes no gradient on this backend, so it is not trained"
    elif role == "update":
        what = "the optimizer's update"
    else:
        what = f"the set of {name} in {code}" if role == "parameters" else code
        if seen["is_source"]:
            remedy = "it is made outside the traced source: see that both runs have the same data, weights and flags"
    (shape, recorded), (nans, recorded_nans) = seen["shapes"], seen["nans"]
    if role == "absent":
        how = "has no gradient, and in the recording it has"
    elif shape != recorded and role == "parameters":
        how = f"has {shape[0]:,} tensors, and the recording {recorded[0]:,}"
        remedy = "if the model is the same, tied weights came apart as it was moved; tie them after the move"
    elif shape != recorded:
        how = f"has the shape {shape}, and the recording {recorded}"
    elif bool(nans) != bool(recorded_nans):
        how = "has NaN, and the recording has none" if nans else "has no NaN, and the recording has"
        if seen["is_late"]:
            remedy = "it may come from a step that is not recorded; `porter verify --checks all` names a bad operator"
    else:
        explained = f", and drift explains {share(seen['allowed'])}" * bool(seen["allowed"])
        how = f"is about {share(seen['error'])} from the recording{explained}"
    yield report(f"in step {seen['step'] + 1}, {what} {how}", remedy, blocker=True)
