"""What became of one run of a program."""

import math
import re
from pathlib import Path

GPU = "GPU"


def agree(ours, theirs):
    """Numbers may differ by 1% or by 0.001, since a GPU takes other routes through torch."""
    if len(ours) != len(theirs):
        return False
    for one, other in zip(ours, theirs, strict=True):
        try:
            if not math.isclose(float(one), float(other), rel_tol=0.01, abs_tol=1e-3):
                return False
        except ValueError:
            if one != other:
                return False
    return True


def verdict(status, output, used_gpu, is_right, findings, checkout, folder):
    """`findings` are those that the port of `checkout` left, and the program runs in its `folder`."""
    if status == 0 and used_gpu:
        return GPU if is_right else "GPU, with another result"
    if status == 0:
        # One checkout may hold many programs, and a finding in another's folder says nothing of this one.
        own = (each for each in findings if Path(each["path"]).is_relative_to(folder))
        is_announced = any(each["blocker"] and "on the CPU" in each["message"] for each in own)
        return "stopped with a finding" if is_announced else "ran on the CPU"
    is_announced = any(announces(each, output, checkout) for each in (*findings, *listed(output)))
    return "stopped with a finding" if is_announced else "crashed unannounced"


def listed(output):
    """The blockers that `porter run` prints after a failure, as findings."""
    text = output.partition("porter: the modules that were loaded have blockers:")[2]
    for path, line, message in re.findall(r"(?m)^  (.+?):(\d+): (.*)", text):
        yield {"path": path, "line": int(line), "end_line": int(line), "message": message, "blocker": True}


def announces(finding, output, checkout):
    """Whether a finding is on a line of the traceback, or is a blocker about the library in which the error arose."""
    frames = re.findall(r'File "([^"]+)", line (\d+)', output)
    lines = (int(line) for path, line in frames if Path(checkout, path) == Path(checkout, finding["path"]))
    if any(finding["line"] <= line <= finding["end_line"] for line in lines):
        return True
    installed = re.findall(r'File "[^"]*/site-packages/(\w+)/[^"]*", line \d+.*\n(?: {4}.*\n)*\S', output)
    subject = re.match(r"`?(\w*)", finding["message"])[1].lower()
    return finding["blocker"] and subject != "torch" and subject in installed
