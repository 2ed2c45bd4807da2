from collections.abc import Iterator

from porter.rule import Finding

from ._observed import Observation, observed_rule, report


@observed_rule("autocast-off")
def autocast_off(seen: Observation) -> Iterator[Finding]:
    """Reports an `autocast` that `porter verify` saw asked for, and under which every product ran in float32.

    torch turns autocast off, with only a warning, if it does not find the device that is named or doubts the dtype.
    It also has no effect on the tensors of another device. The program then takes more time and memory.
    """
    asked, used = seen["asked"], seen["used"]
    if asked != used:
        cause, remedy = f"it is for `{asked}`, and they ran on `{used}`", "give it the type of the model's device"
    elif not seen["is_enabled"]:
        cause, remedy = "torch turned it off", f"use a dtype that `{used}` supports; torch's warning has the reason"
    else:
        cause, remedy = f"`{used}` did not cast them", "cast the model yourself, or ask the vendor for autocast"
    yield report(f"the products under this autocast all ran in float32: {cause}", remedy)
