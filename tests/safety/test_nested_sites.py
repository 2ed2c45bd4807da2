"""Seeded programs that nest the rules' sites give the same results after a port, for every target.

The original runs on the stand-in with `musa` written for `cuda`, which is what it would do on NVIDIA.
"""

import json
import random
import re

from porter import port_source
from porter_rules import ALL_TARGETS
from tests.support import musa

FORMS = {
    "TENSOR": [
        "x",
        "torch.ones(2, device=DEVICE)",
        "TENSOR.cuda()",
        "(TENSOR + 1).cuda(INDEX)",
        "(TENSOR * 1).cuda(non_blocking=True)",
        "(TENSOR.abs() + 1).log_()",
        "(TENSOR).to(DEVICE)",
        "torch.Tensor.cuda(TENSOR)",
        "(TENSOR if TEST else TENSOR)",
        "(TENSOR).cpu().pin_memory().cuda()",
        "(TENSOR).isfinite().float()",
        "(TENSOR * 2).split(2)[0]",
        "(lambda t: t.cuda())(TENSOR)",
        "[t.cuda(INDEX) for t in [TENSOR]][0]",
        "move(TENSOR, DEVICE)",
    ],
    "DEVICE": [
        '"cuda"',
        '"cuda:1"',
        '"cpu"',
        '"cuda:%d" % (INDEX)',
        '"cuda:" + str(INDEX)',
        '"cuda:{}".format(INDEX)',
        "torch.device(DEVICE)",
        'torch.device("cuda", INDEX)',
        "(TENSOR).device",
        "(DEVICE if TEST else DEVICE)",
    ],
    "INDEX": ["0", "1", "torch.cuda.current_device()", "torch.cuda.device_count() - 1", "int(TEST)"],
    "TEST": [
        "torch.cuda.is_available()",
        "(TENSOR).is_cuda",
        "(not TEST)",
        '(TENSOR).device.type == "cuda"',
        '"cuda" in str((TENSOR).device)',
        "(TEST and TEST)",
    ],
}
PROGRAM = """import torch

def move(t, device="cuda"):
    return t.to(device)

x = torch.tensor([1.0, 2.0])
y = {}
result = [y.tolist(), str(y.device), bool({})]
"""
RUN = """
import json, sys
def run(source):
    exec(source, names := {})
    return names["result"]
print(json.dumps([run(source) for source in json.load(open(sys.argv[1]))]))
"""


def grown(kind, depth, choose):
    forms = FORMS[kind] if depth else FORMS[kind][:1]
    text = choose(forms)
    return re.sub("|".join(FORMS), lambda hole: grown(hole[0], max(depth - 1, 0), choose), text)


def test_nested_sites_keep_their_results(tmp_path):
    choose = random.Random(12).choice
    pairs = []
    for _ in range(60):
        source = PROGRAM.format(grown("TENSOR", 4, choose), grown("TEST", 3, choose))
        for target in ALL_TARGETS:
            result = port_source(source, target=target)
            assert not port_source(result.source, target=target).changed, source
            assert target == "accelerator" or not result.findings, source
            # What a target only reports is ported by hand, so that its fixes around that still run.
            finished = result.source.replace("cuda", "musa") if result.findings else result.source
            pairs.append((source.replace("cuda", "musa"), finished))
    (tmp_path / "sources.json").write_text(json.dumps([source for pair in pairs for source in pair]))
    results = json.loads(musa.run(RUN, tmp_path / "sources.json", env={"PORTER_BACKEND": "musa"}).stdout)
    for (_, ported), before, after in zip(pairs, results[::2], results[1::2], strict=True):
        assert after == before, ported
