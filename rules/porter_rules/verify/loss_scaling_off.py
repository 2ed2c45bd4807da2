from collections.abc import Iterator

from porter.rule import Finding

from ._observed import Observation, observed_rule, report


@observed_rule("loss-scaling-off")
def loss_scaling_off(seen: Observation) -> Iterator[Finding]:
    """Reports a `GradScaler` that `porter verify` saw made with `enabled` true, and that turned itself off.

    torch does that, with only a warning, where the scaler is for CUDA and there is none. Small gradients in float16
    then round to zero, and training goes on without them.
    """
    yield report(
        f"loss scaling was asked for and is off, since torch found no `{seen['asked']}` device",
        "give the scaler the type of the model's device, as `porter apply` does",
    )
