import pytest

from tests.gpu.cases import ports, reports, stays


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("torch.cuda.synchronize()", "prt.gpu.synchronize()"),
        ("import torch as T\nT.cuda.empty_cache()", "import torch as T\nprt.gpu.empty_cache()"),
        ("T = torch\nT.cuda.empty_cache()", "T = torch\nprt.gpu.empty_cache()"),
        ("gpu = torch.cuda\ngpu.empty_cache()", "gpu = prt.gpu\ngpu.empty_cache()"),
        ("import torch.cuda\ntorch.cuda.init()", "import torch.cuda\nprt.gpu.init()"),
        ("import torch.cuda as tc\ntc.init()", "import porter_runtime.gpu as tc\ntc.init()"),
        ("import torch.cuda.nvtx as nvtx", "import porter_runtime.gpu.nvtx as nvtx"),
        ("from torch import cuda\ncuda.init()", "from porter_runtime import gpu as cuda\ncuda.init()"),
        ("from torch import cuda, nn", "from porter_runtime import gpu as cuda\nfrom torch import nn"),
        ("from torch.cuda import amp, synchronize as wait", "from porter_runtime.gpu import amp, synchronize as wait"),
        ("from torch.cuda import *", "from porter_runtime.gpu import *"),
        ("from torch.cuda.amp.grad_scaler import OptState", "from porter_runtime.gpu.amp.grad_scaler import OptState"),
        ("class S(torch.cuda.Stream): ...", "class S(prt.gpu.Stream): ..."),
        (
            "def f(e: torch.cuda.Event) -> 'list[torch.cuda.Event]': ...",
            "def f(e: prt.gpu.Event) -> 'list[prt.gpu.Event]': ...",
        ),
        ("try: f()\nexcept torch.cuda.OutOfMemoryError: g()", "try: f()\nexcept prt.gpu.OutOfMemoryError: g()"),
        ("s = f'{torch.cuda.memory_allocated():,}'", "s = f'{prt.gpu.memory_allocated():,}'"),
        ("m = getattr(torch, 'cuda')", "m = prt.gpu"),
        ("ok = hasattr(torch.cuda, 'MemPool')", "ok = hasattr(prt.gpu, 'MemPool')"),
        ("x.type('torch.cuda.FloatTensor')", "x.type(prt.tensor_type('FloatTensor'))"),
        (
            "torch.set_default_tensor_type('torch.cuda.HalfTensor')",
            "prt.set_default_tensor_type(prt.tensor_type('HalfTensor'))",
        ),
        ("h = torch.cuda.current_stream().cuda_stream", "h = prt.raw_stream(prt.gpu.current_stream())"),
        ("h = self.done.cuda_event", "h = prt.raw_event(self.done)"),
        (
            "from torch._C import _cuda_getCurrentRawStream as raw",
            "from porter_runtime.native import _cuda_getCurrentRawStream as raw",
        ),
        ("f = getattr(torch._C, '_cuda_anything', None)", "f = getattr(prt.native, '_cuda_anything', None)"),
        ("from torch.accelerator import empty_cache", "from porter_runtime.accelerator import empty_cache"),
        ("torch.accelerator.memory.memory_stats()", "prt.accelerator.memory_stats()"),
        ("y = torch.bmm(a, b, torch.float32)", "y = prt.bmm(a, b, torch.float32)"),
        ("y = torch.mm(a, b, **options)", "y = prt.mm(a, b, **options)"),
        (
            "from torch import mm as times\ny = times(a, b, out_dtype=t)",
            "from torch import mm as times\ny = prt.mm(a, b, out_dtype=t)",
        ),
        ("log.info('CUDA %s', torch.version.cuda)", "log.info('CUDA %s', prt.libs.TOOLKIT_VERSION)"),
    ],
)
def test_ports(before, after):
    assert not ports(before, after)


@pytest.mark.parametrize(
    "code",
    [
        "from numba import cuda\ncuda.synchronize()",
        "import cupy\ncupy.cuda.Stream()",
        "def f(torch): return torch.cuda.synchronize()",
        "self.torch.cuda.synchronize()",
        "from . import cuda\ncuda.init()",
        "'torch.cuda.synchronize'",
        "raise TypeError('pool must be a torch.cuda.MemPool')",
        "ok = hasattr(torch, 'cuda')",
        "self.cuda_stream = s\nuse(self.cuda_stream)",
        "holder.cuda_stream = s",
        "self.record_stream(s)",
        "loader = torch.utils.data.DataLoader(data, pin_memory=True)",
        "x = torch.empty(1, pin_memory=False)",
        "torch.set_default_tensor_type(torch.DoubleTensor)",
        "torch.accelerator.current_accelerator()",
        "trainer.accelerator.empty_cache()",
        "y = torch.mm(a, b, out=c)",
        "y = other.mm(a, b, out_dtype=t)",
        "obj._cuda_getDevice()",
        "is_rocm = torch.version.hip is not None and torch.version.cuda is None",
        "ok = torch.xpu.get_device_capability()[0] > 1",
        "picked = torch.multinomial(p, 1)",
    ],
)
def test_near_misses_stay(code):
    stays(code)


def test_stock_accelerator_calls_are_right_for_that_target():
    stays("torch.accelerator.empty_cache()", target="accelerator")


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import torch.cuda.tunable as tunable\ntunable.enable()", "`torch.cuda.tunable` has no equivalent"),
        ("from torch.cuda.comm import broadcast\nbroadcast(x)", "`torch.cuda.comm.broadcast` has no equivalent"),
        ("torch.cuda = shim", "remove the patch"),
        ("m = getattr(torch, 'cuda', None)", "prt.gpu"),
        ("import triton\n@triton.jit\ndef k(): return torch.cuda.device_count()", "tl.constexpr"),
        ("if torch.version.cuda is not None: go()", "even with a GPU"),
        ("v = Version(torch.version.cuda)\nif v >= Version('12.1'): go()", "versions differ"),
        ("handle = stream.__cuda_stream__()", "prt.raw_stream"),
        ("torch._C._nccl_version()", "public API"),
    ],
)
def test_reports(code, words):
    assert len(reports(code, words)) == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("utilization()", "`torch.cuda.utilization` has no equivalent on MUSA"),
        ("tunable.enable()", "`torch.cuda.tunable` has no equivalent on MUSA"),
        ("memory.caching_allocator_alloc(1)", "`torch.cuda.memory.caching_allocator_alloc`"),
        ("nccl.all_reduce(x)", "`torch.cuda.nccl.all_reduce`"),
        ("set_sync_debug_mode(1)", "below 2.13"),
        ("get_device_properties(0).L2_cache_size", "`L2_cache_size`"),
        ("get_device_properties(0).major >= 9", "silently false"),
        ("get_device_capability() >= (8, 0)", "silently false"),
        ("nccl.version() >= (2, 19)", "NCCL's version"),
    ],
)
def test_what_is_ported_can_still_be_reported(call, words):
    [finding] = ports(f"x = torch.cuda.{call}", f"x = prt.gpu.{call}")
    assert words in finding.message


def test_paddle_lacks_more():
    [finding] = ports("g = torch.cuda.CUDAGraph()", "g = prt.gpu.CUDAGraph()", target="paddle")
    assert "no equivalent on Paddle" in finding.message


def test_a_test_that_picks_cuda_for_another_library_stays():
    code = "import xgboost\nd = 'cuda' if torch.cuda.is_available() else {}\nxgboost.XGBClassifier(device=d)"
    stays(code.format("'cpu'"), rule=None)
    stays(code.format("'mps' if torch.backends.mps.is_available() else 'cpu'"), rule=None)


def test_the_remedy_ends_the_report():
    code = "import porter_runtime as prt\nbusy = prt.gpu.utilization() if prt.DEVICE_TYPE == 'cuda' else 0"
    stays(code, rule=None)


def test_torchscripts_streams_are_reported():
    code = "@torch.jit.script\ndef f():\n    torch.cuda.synchronize()\n    return torch.cuda.current_stream()"
    assert reports(code, "TorchScript", rule="no-counterpart") == [4]


STREAMED = """
def side():
    return torch.cuda.Stream()
def outer():
    return side()
class Net(torch.nn.Module):
    def __init__(self):
        self.done = torch.cuda.Event()
    def forward(self):
        return self.step()
    def step(self):
        return torch.cuda.current_stream()
class Whole(torch.nn.Module):
    def __init__(self):
        self.part = torch.nn.Sequential(Net())
    def forward(self):
        return self.part()
"""


@pytest.mark.parametrize(
    ("use", "line"),
    [
        ("torch.jit.script(side)", 2),
        ("from torch.jit import script\nfast = script(obj=outer)", 2),
        ("@torch.jit.script\ndef f():\n    return outer()", 2),
        ("model = Net().to(device)\nmodel = torch.jit.script(model)", 11),
        ("torch.jit.script(Whole())", 11),
    ],
)
def test_a_stream_is_reported_wherever_torchscript_reaches(use, line):
    assert reports(STREAMED + use, "TorchScript", rule="no-counterpart") == [line]


@pytest.mark.parametrize(
    "use",
    [
        "torch.jit.script(other)",
        "torch.jit.script(outer())",
        "@torch.jit.ignore\ndef f():\n    return side()\n@torch.jit.script\ndef g():\n    return f()",
        "def f():\n    if not torch.jit.is_scripting():\n        side(), torch.cuda.Event()\ntorch.jit.script(f)",
    ],
)
def test_a_stream_that_torchscript_does_not_compile(use):
    stays(STREAMED + use, rule="no-counterpart")


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("major, minor = torch.cuda.get_device_capability()\nprint(major)\nfast = (major, minor) >= (8, 0)", [3]),
        ("cc = torch.cuda.get_device_capability()\nsm = cc[0] * 10 + cc[1]\na = sm > 80\nb = sm == 90", [3, 4]),
        ("if not IS_NVIDIA:\n    fast = torch.cuda.get_device_capability()[0] > 8", [2]),
        ("def arch(): return torch.cuda.get_device_capability()", [1]),
        ("p = torch.cuda.get_device_properties(0)\na = p.total_memory > 8\nb = p.major > 8", [3]),
        ("from .hardware import get_device_capability\nfast = get_device_capability(0)[0] >= 9", [2]),
    ],
)
def test_a_capability_is_followed_to_its_comparisons(code, lines):
    assert reports(code, rule="compute-capability") == lines


@pytest.mark.parametrize(
    "code",
    [
        "print(torch.cuda.get_device_capability())",
        "hopper = IS_NVIDIA and torch.cuda.get_device_capability()[0] == 9",
        "big = torch.cuda.get_device_properties(0).total_memory > 2**35",
    ],
)
def test_a_capability_that_decides_nothing_elsewhere_is_not_reported(code):
    stays(code, rule="compute-capability")
