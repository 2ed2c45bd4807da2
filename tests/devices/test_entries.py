"""Names that arrive as the program runs."""

from argparse import Namespace
from textwrap import dedent

import pytest

from porter.testing import assert_reports, assert_unchanged, ported
from tests.support import musa

from .cases import check

ENTRIES = [
    'import json\nc = «json.load(f)→prt.translate_settings(json.load(f))»\nx.to(c["dev"]), torch.device(c["device"])',
    """
    import yaml
    def read(path):
        return «yaml.safe_load(path)→prt.translate_settings(yaml.safe_load(path))»
    x.to(**read(p))
    """,
    """
    import hydra
    @hydra.main(config_path="conf")
    def main(cfg):
        «→prt.translate_settings(cfg)
        »x.to(cfg.train.device)
    """,
    """
    import fire
    class Tool:
        def run(self, device="cpu"):
            «→device = prt.translate(device)
            »return x.to(device), y.to(device)
    fire.Fire(Tool)
    """,
    "from absl import flags\nFLAGS = flags.FLAGS\nx.to(«FLAGS.device→prt.translate(FLAGS.device)»)",
    'import os\nwhere = «os.environ["WHERE"]→prt.translate(os.environ["WHERE"])»\nx.to(where), y.to(where)',
    """
    def load(device=None):
        «→device = prt.translate(device)
        »if device is None:
            device = CUDA!
        return x.to(device), device == CUDA!
    """,
    """
    from typing import Literal
    def load(device: Literal["cpu", "cuda"] = "cuda"):
        return x.to(«device→prt.translate(device)»)
    """,
    "import sys\n_, where = «sys.argv→prt.translate(sys.argv)»\nx.to(where)",
    "import fire\ndef main(**kw):\n    x.to(«kw.get('device')→prt.translate(kw.get('device'))»)\nfire.Fire(main)",
    """
    device = CUDA!
    if __name__ == "__main__":
        exec(overrides)
        «→device = prt.translate(device)
        »x.to(device)
    """,
    """
    class Pipe:
        device: str = CUDA!
        def run(self):
            return x.to(«self.device→prt.translate(self.device)»)
    """,
    'device = "cpu"\nif text: exec(text)«→; device = prt.translate(device)»\nx.to(device)',
    """
    def configure():
        exec(overrides, globals())
    «→    globals()["device"] = prt.translate(globals()["device"])
    »device = "cpu"
    configure()
    x.to(device)
    """,
    "cfg.merge_from_file(a); cfg.merge_from_list(b)«→; prt.translate_settings(cfg)»; f()\nx.to(cfg.MODEL.DEVICE)",
    "cfg.merge_from_file(a)«→; prt.translate_settings(cfg)»; b.merge_from_list(c)«→; prt.translate_settings(b)»; f()\n"
    "x.to(cfg.MODEL.DEVICE)",
    """
    device = "cpu"
    if path:
        exec(open(path).read())
    «→    device = prt.translate(device)
    »else:
        exec(text)
    «→    device = prt.translate(device)
    »x.to(device)
    """,
    "where = «input()→prt.translate(input())»\nx.to(where)",
    'saved = torch.load(p, "cpu")["args"]\nwhere = «saved.device→prt.translate(saved.device)»\nx.to(where)',
    'def resume(ckpt):\n    return x.to(«ckpt.get("device")→prt.translate(ckpt.get("device"))»)',
    'state = load_checkpoint(p)\nd = «state["dev"]→prt.translate(state["dev"])»\ntorch.device(d), CUDA! == d',
    "import pickle\nm = pickle.load(f)\nuse_cuda = torch.ones(1, device=«m.device→prt.translate(m.device)»)",
    'def read(p):\n    return torch.load(p, "cpu")\nx.to(«read(p)["device"]→prt.translate(read(p)["device"])»)',
    'def resume(ck):\n    x.to(«ck["device"]→prt.translate(ck["device"])»)\nresume(torch.load(p, "cpu"))',
    'import numpy\nwith numpy.load(p) as ck:\n    x.to(«ck["device"]→prt.translate(ck["device"])»)',
    'import pickle\nck, step = pickle.load(f)\nx.to(«ck["device"]→prt.translate(ck["device"])»)',
    """
    class Run:
        def __init__(self):
            self.ck = torch.load(p, "cpu")
        def resume(self):
            x.to(«self.ck["args"].device→prt.translate(self.ck["args"].device)»)
    """,
    'import yaml\nfor run in yaml.safe_load_all(f):\n    x.to(«run["device"]→prt.translate(run["device"])»)',
]
NEAR_MISSES = [
    'weights = torch.load(p, "cpu")\nx.to(weights["w"].device)',
    'ck = torch.load(p, "cpu", weights_only=True)\nx.to(ck.device)',
    'ck = torch.load(p, "cpu")\nx.to(ck["state_dict"][key].device), x.to(y.device)',
    'state = torch.load(p, "cpu")\nprint(state["device"])',
    "use_cuda = 1\ny = checkpoint(layer, x)\nx.to(y.device)",
    "import json\nmeta = json.load(f)\nprint(meta['device'])",
    "import json\nlabels = json.load(f)\nx.to(y.device)",
    "def make(device='cpu'):\n    return torch.ones(1, device=device)",
    "use_cuda = 1\ndef train(device):\n    x.to(device), y.to(device)\ntrain(x.device)",
    "use_cuda = 1\ndef make(device: torch.device):\n    return torch.ones(1, device=device)",
    "import os, sys\nx.to(int(os.environ['RANK'])), open(sys.argv[1])",
]


@pytest.mark.parametrize("source", ENTRIES + NEAR_MISSES)
def test_a_name_is_translated_once_where_it_enters(source):
    check(source)


@pytest.mark.parametrize("read", ["ck.device", "ck.run.device", 'ck["trainer"].device', "restore().device"])
def test_a_saved_device_that_may_be_a_tensors_has_an_unsafe_fix(read):
    loads = 'def restore():\n    return torch.load(p, "cpu")\nck = torch.load(p, "cpu")\n'
    check(f"{loads}x.to({read})", reports=["not a tensor's device"])
    check(f"{loads}x.to(«{read}→prt.translate({read})»)", unsafe=True)


def test_settings_that_also_serve_another_library_are_reported():
    source = 'import xgboost, yaml\nc = yaml.safe_load(f)\nx.to(c["device"])\nxgboost.train(device=c["device"])'
    check(source, reports=["`xgboost`"])


READER = {"main.py": "import torch, yaml\ncfg = yaml.safe_load(f)\nx.to(cfg['device'])\n"}


@pytest.mark.parametrize(
    ("filename", "text"),
    [
        ("a.yaml", "run:\n  device: cuda:0\n"),
        ("a.json", '{"device": ["cuda"]}\n'),
        ("configs/a.py", "device = 'cuda'\n"),
    ],
)
def test_a_configuration_is_reported_unless_its_reader_translates(filename, text):
    assert_reports(text, "translate", filename=filename, files={"main.py": "import torch\n"})
    reader = {"yaml": "yaml.safe_load", "json": "json.load", "py": "runpy.run_path"}[filename.split(".")[1]]
    main = f"import json, runpy, torch\n{'import yaml' * ('yaml' in reader)}\ncfg = {reader}(f)\nx.to(cfg['device'])\n"
    assert_unchanged(text, filename=filename, files={"main.py": main})


def test_a_device_under_a_key_that_names_none_is_reported():
    assert_reports("where: cuda\n", "`where: cuda`", filename="a.yaml", files=READER)


def test_whole_configurations_are_translated_without_torch():
    given = {"kernel": "cuda", "a": [{"eval_device": "cuda:1"}], "device_map": {"": "cuda"}, "b": Namespace(dev="cuda")}
    program = f"""
        import sys
        from argparse import Namespace
        import porter_runtime as prt
        print(prt.translate_settings({given}), prt.DEVICE_TYPE, prt.card(1), "torch" in sys.modules)
    """
    expected = str(given).replace("cuda", "musa").replace("musa", "cuda", 1)
    assert musa.run(program).stdout == f"{expected} musa musa:1 False\n"


def test_what_arrives_late_reaches_the_gpu(tmp_path):
    program = """
        import argparse, dataclasses, typing
        import torch
        from safetensors import safe_open
        from safetensors.torch import save_file
        import porter_runtime

        x = torch.ones(1)
        torch.save({"args": argparse.Namespace(device=bytes([99, 117, 100, 97]).decode())}, "a.pt")
        saved = torch.load("a.pt", "cpu", weights_only=False)
        save_file({"x": x}, "a.safetensors")
        print(x.to(saved["args"].device).device, safe_open("a.safetensors", "pt", device=0).get_tensor("x").device)
        print({"cuda": "CUDAExecutionProvider", "cpu": "CPUExecutionProvider"}[x.cuda().device.type])

        class Pair(typing.NamedTuple):
            device: str
            kernel: str

        @dataclasses.dataclass(frozen=True, slots=True)
        class Options:
            pair: Pair
            devices: tuple
            device: torch.device

        word = saved["args"].__dict__.popitem()[1]
        given = Options(Pair(word, word), (word + ":1",), getattr(torch, "device")(word))
        print(*dataclasses.astuple(porter_runtime.translate_settings(given)))
    """
    result = ported(dedent(program))[0].decode()
    assert musa.run(result, cwd=tmp_path).stdout.splitlines() == [
        "musa:0 musa:0",
        "CPUExecutionProvider",
        "Pair(device='musa', kernel='cuda') ('musa:1',) musa",
    ]
    assert musa.run(result, cwd=tmp_path, env={"PORTER_BACKEND": "cpu"}).stdout.startswith("cpu cpu\n")
