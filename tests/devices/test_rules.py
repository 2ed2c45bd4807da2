"""Options, `torch.device`, checkpoints, `.cuda()` and `.is_cuda`."""

import pytest

from porter.testing import ported

from .cases import check

OPTIONS = [
    'p.add_argument("--device", default=CUDA!«→, type=prt.translate»)',
    'p.add_argument("-d", "--device", type=«str→prt.translate», choices=["cpu", CUDA!])',
    'p.add_argument("--device", type=«torch.device→lambda text: torch.device(prt.translate(text))»)',
    'p.add_argument("--device", type=«str.lower→lambda text: prt.translate(str.lower(text))»)',
    'p.add_argument("--on", dest="where", default=CUDA!«→, type=prt.translate»)\nx.to(args.where)',
    'p.add_argument("--device"«→, type=prt.translate»)\nb = args.device == CUDA!',
    'p.add_argument("--gpu", dest="device", action="store_const", const=CUDA!)',
    """
    import click
    @click.option("--where", default=CUDA!«→, callback=lambda _, __, value: prt.translate(value)»)
    def main(where):
        x.to(where)
    """,
    """
    import click
    @click.option("--device", type=click.Choice(["cpu", "cuda"])«→, callback=lambda _, __, value: prt.translate(value)»)
    def main(device):
        return x.to(device)
    """,
    'p.add_argument("--device", type=int)',
    'p.add_argument("--cuda", action="store_true")',
    'p.add_argument("--kernel", choices=["cuda", "triton"], default="cuda")',
    'import xgboost\np.add_argument("--device", default="cuda")\nxgboost.XGBClassifier(device=args.device)',
]
DEVICE_CALLS = [
    'name = torch.device(CUDA!).type\n\n\nname = f"{name}:{i}"\ntorch.device(name)',
    "def f(name, cuda):\n    return torch.device(«name→prt.translate(name)», 0)",
    'torch.device(«cfg.device or "cpu"→prt.translate(cfg.device or "cpu")») if cuda else None',
    "from torch import device as D\nD(«input()→prt.translate(input())») if cuda else None",
    'def f(kind, rank):\n    return torch.device(f"{kind}:{rank}")',
    'where = CUDA! if fast else "cpu"\ntorch.device(where)',
    'torch.device("cpu"), torch.device(x.device), torch.device(x.device.type, 1), torch.device(0)',
    "torch.ones(1, device=x.device).to(y.device)",
]
CHECKPOINTS = [
    "torch.load(path«→, map_location=prt.map_location()»)",
    "import torch as pt\npt.load(path«→, map_location=prt.map_location()»)",
    "torch.hub.load_state_dict_from_url(url, folder«→, map_location=prt.map_location()»)",
    "torch.load(path, map_location=«None→prt.map_location()»)",
    'moves = {«"cuda:0"→prt.card(0)»: «f"cuda:{n}"→prt.card(n)»}\ntorch.load(path, «moves→prt.map_location(moves)»)',
    'torch.load(path, map_location="cpu"), torch.load(path, device), pickle.load(path)',
    'options = {"map_location": "cpu"}\ntorch.load(path, **options)',
    "torch.random.fork_rng(devices=[]), «torch.random.fork_rng→prt.fork_rng»([0], device_type=CUDA!)",
]
METHODS = [
    "y = «x.cuda(→prt.to_device(x, »memory_format=f)",
    "y = «(a + b).cuda()→prt.to_device(a + b)».sum()",
    "y = map(«torch.Tensor.cuda→prt.unbound_move(torch.Tensor)», xs)",
    "class M(Base):\n    def cuda(self):\n        return «Base.cuda→prt.unbound_move(Base)»(self)",
    "class M:\n    def cuda(self, card=None):\n        return «super().cuda(→prt.to_device(super(), »card)",
    "y = «x.is_cuda→prt.on_device(x)» and not «self.weight.is_cuda→prt.on_device(self.weight)»",
    "class T(torch.Tensor):\n    def f(self):\n        return «self.is_cuda→prt.on_device(self)»",
    "class Loader:\n    def f(self):\n        return self.is_cuda",
    'y = «getattr(x, "is_cuda", False)→(prt.on_device(x) if hasattr(x, "is_cuda") else False)»',
    "y = args.cuda, args.is_cuda, platform.is_cuda(), torch.version.cuda",
    "import tvm\ny = tvm.cuda(0), tvm.target.cuda()",
    "import open3d\ncloud = open3d.t.geometry.PointCloud()\ncloud.cuda()",
]


@pytest.mark.parametrize("source", OPTIONS + DEVICE_CALLS + METHODS)
def test_exactly_the_marked_changes_are_made(source):
    check(source)


@pytest.mark.parametrize("source", CHECKPOINTS)
def test_checkpoints_in_a_file_that_speaks_of_cuda(source):
    check(source, header="import torch\nuse_cuda = True\n")


@pytest.mark.parametrize(
    ("source", "report"),
    [
        ("torch.load(path, **options)", "unpacked arguments"),
        ('@torch.jit.script\ndef f(x):\n    with torch.autocast("cuda"):\n        return x @ x', "TorchScript"),
        ('def f(x):\n    with torch.autocast("cuda"):\n        return x @ x\ntorch.jit.script(f)', "TorchScript"),
        ('import re\nCARD = re.compile("^(cpu|cuda)")\ndef f(device):\n    return CARD.match(device)', "pattern"),
        ('p.add_argument("--device", **options)', "untranslated"),
        ('import cupy\np.add_argument("--device")\nx.to(args.device)\ncupy.f(args.device)', "`cupy`"),
        ("torch.load(path)", "only if this reads what was saved on CUDA"),
        ("torch.jit.load(path)", "map_location"),
        ("Model.load_from_checkpoint(path)", "map_location"),
        ("states = map(torch.load, paths)", "where this is called"),
        (
            "import onnxruntime as ort\nio = ort.InferenceSession(p).io_binding()\nio.bind(device_type=x.device.type)",
            "`onnxruntime` is given torch's device",
        ),
    ],
)
def test_reports(source, report):
    check(source, reports=[report])


@pytest.mark.parametrize("decorator", ["registry.register_kernel('a')", "tilelang.jit"])
def test_host_code_that_launches_or_makes_a_kernel_is_ported(decorator):
    source = f"import registry, tilelang, torch, triton\n@{decorator}\ndef f(x):\n    return triton.cdiv(x.cuda(), 4)\n"
    assert b"prt.to_device(x)" in ported(source)[0]
