from collections.abc import Iterator

from porter.rule import Finding

from ._observed import Observation, observed_rule, report


@observed_rule("idle-gpu")
def idle_gpu(seen: Observation) -> Iterator[Finding]:
    """Reports a run of `porter verify` whose work was on the CPU.

    A GPU is idle if it got under a tenth of the matrix products, convolutions, attention and recurrent layers, both by
    their number and by their size. A program with none of those is judged by its other arithmetic. Each rank is judged
    by itself, and the finding is at the first such operator on the CPU. `PORTER_BACKEND=cpu` asks for the CPU, so it
    gives no finding.
    """
    work = f"{seen['share']:.0%} of the work ran on the CPU, starting here"
    if seen["has_gpu"]:
        remedy = "see how the program picks its device; `porter check --dependencies` lists the places"
        yield report(f"the GPU stayed idle: {work}", remedy, blocker=True)
    else:
        remedy = "`porter doctor` shows what torch finds; set `PORTER_BACKEND=cpu` if the CPU is meant"
        yield report(f"torch found no GPU, and {work}", remedy, blocker=True)
