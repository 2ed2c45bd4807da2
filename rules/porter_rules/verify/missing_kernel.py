from collections.abc import Iterator

from porter.rule import Finding

from ._observed import Observation, elsewhere, for_the_vendor, observed_rule, operator_at, report


@observed_rule("missing-kernel")
def missing_kernel(seen: Observation) -> Iterator[Finding]:
    """Reports an operator that raised on the GPU under `porter verify`, with arguments that the CPU takes.

    The backend has no kernel for it, or none for that dtype. It is reported even if the program catches the error. An
    operator that the backend quietly runs on the CPU is no finding, and is listed in the summary.
    """
    inputs = f" for {seen['inputs']}" * bool(seen["inputs"])
    yield report(
        f"{operator_at(seen)} has no kernel on {seen['device']}{inputs} ({seen['said']}){elsewhere(seen)}",
        f"use another dtype, or compute this on the CPU; {for_the_vendor(seen)}",
        blocker=True,
    )
