"""Code that already tells vendors apart, under all the rules together."""

from textwrap import dedent

import pytest

from porter.testing import assert_reports, ported
from tests.devices.cases import check
from tests.gpu.cases import ports, reports, stays
from tests.support import musa


@pytest.mark.parametrize(
    "source",
    [
        'd = CUDA! if «torch.cuda→prt.gpu_module(besides=["mps"])».is_available() else "mps" if use_mps else "cpu"',
        """
        if not cpu and «torch.cuda→prt.gpu_module(besides=["npu"])».device_count() > 0:
            print(«torch.cuda→prt.gpu».get_device_name(0))
            d = torch.device(«"cuda:0"→prt.card(0)»)
        elif hasattr(torch, "npu") and torch.npu.is_available():
            d = torch.device("npu")
        else:
            d = torch.device("cpu")
            print("no GPU")
        """,
        """
        args.is_cuda = x.device.type == «"cuda"→prt.gpu_type(besides=["npu"])»
        if args.is_cuda:
            «torch.cuda→prt.gpu».synchronize()
        elif args.is_npu:
            torch.npu.synchronize()
        """,
        'HAS_CUDA = «torch.cuda→prt.gpu_module(besides=["xpu"])».is_available()\nHAS_XPU = torch.xpu.is_available()',
        """
        use = «torch.cuda→prt.gpu_module(besides=["mps"])».is_available()
        if use:
            x.to(«"cuda"→prt.device()»)
        elif on_mps:
            x.to("mps")
        """,
    ],
)
def test_a_selector_takes_every_gpu_but_those_with_arms_of_their_own(source):
    check(source, rule=None)


def test_a_selector_that_has_its_arm_already_stays():
    offer = "prt.DEVICE_TYPE if prt.gpu.is_available() else 'cpu'"
    stays(f"d = 'cuda' if torch.cuda.is_available() else 'xpu' if torch.xpu.is_available() else {offer}", rule=None)


def test_a_selector_that_can_get_no_arm_is_left_whole_as_a_blocker():
    source = """
        import torch
        def pick(want):
            assert not want or torch.cuda.is_available()
            if torch.version.cuda:
                return "cuda"
            return "mps" if torch.backends.mps.is_available() else "cpu"
    """
    [finding] = assert_reports(source, "this will run on the CPU")
    assert finding.blocker


@pytest.mark.parametrize(
    ("code", "line"),
    [
        ("if x.is_cuda:\n    torch.cuda.synchronize()\nelif x.is_xpu:\n    torch.xpu.synchronize()", 1),
        ("match kind:\n    case 'cuda': torch.cuda.init()\n    case 'xpu': torch.xpu.init()", 2),
        ("def cuda_device():\n    return torch.device('cuda')\ndef mps_device():\n    return torch.device('mps')", 2),
        ("if dist.is_nccl_available():\n    dist.init_process_group('nccl')\nelif has_hccl:\n    g()", 1),
        ("a = [torch.profiler.ProfilerActivity.CUDA, torch.profiler.ProfilerActivity.XPU]", 1),
    ],
)
def test_a_fork_stays_and_is_reported_once(code, line):
    assert reports(code, "has no arm for another backend", rule=None) == [line]


@pytest.mark.parametrize(
    "code",
    [
        "d = 'cuda' if torch.cuda.is_available() else 'musa' if torch.musa.is_available() else 'cpu'",
        "if is_musa():\n    torch.musa.synchronize()\nelif torch.cuda.is_available():\n    torch.cuda.synchronize()",
        "ok = x.is_cuda or x.is_musa",
        "ok = x.device.type in ('cuda', 'musa')",
        "modules = {'cuda': torch.cuda, 'musa': torch.musa}",
        "if is_npu_available():\n    torch.cuda.set_device(0)",
    ],
)
def test_code_for_musa_or_for_another_vendor_stays(code):
    stays(code, rule=None)


@pytest.mark.parametrize(
    "code",
    [
        "if is_npu():\n    torch.npu.synchronize()\nelse:\n    {}.synchronize()",
        "if is_npu():\n    f()\nelif {0}.is_available():\n    {0}.synchronize()",
        "def f():\n    if is_npu():\n        return 0\n    if {0}.is_available():\n        return {0}.device_count()",
        "ok = {}.is_available() or torch.xpu.is_available()",
        "if npu_count == 0:\n    {}.synchronize()",
        "if not args.no_mps:\n    {}.synchronize()",
        "if {0}.is_available():\n    f(input, json.dumps(x))\nelse:\n    g(input, sort_ascending)",
    ],
)
def test_what_cannot_catch_another_vendor_is_ported(code):
    assert not ports(code.format("torch.cuda"), code.format("prt.gpu"), rule=None)


def test_other_uses_of_an_import_that_a_fork_needs_are_ported():
    code = "from torch import cuda\nif x.is_cuda:\n    cuda.init()\nelif is_xpu():\n    g()\nh()\n{}.synchronize()"
    assert len(ports(code.format("cuda"), code.format("prt.gpu"), rule=None)) == 1


def test_each_vendor_keeps_its_arm_and_musa_gets_cudas():
    source = """
        from types import SimpleNamespace
        from unittest import mock

        import torch

        def cores(x):
            if x.device.type == "cuda":
                return torch.cuda.get_device_properties(x.device).multi_processor_count
            elif x.device.type == "xpu":
                return "xpu's"
            return "none"

        def pick():
            if torch.cuda.is_available():
                return "cuda"
            if torch.xpu.is_available():
                return "xpu"
            return "cpu"

        on_xpu = SimpleNamespace(device=torch.device("xpu"))
        print(pick(), cores(torch.ones(1, device=pick())), cores(on_xpu), cores(torch.ones(1)))
        with mock.patch("porter_runtime._names.DEVICE_TYPE", "xpu"), mock.patch("torch.xpu.is_available"):
            print(pick())
    """
    result = ported(dedent(source))[0].decode()
    assert 'prt.gpu_type(besides=["xpu"])' in result
    check = "import porter_runtime as prt\nprint(prt.gpu_type(['xpu']), prt.gpu_type(['musa']))"
    assert musa.run(result + check).stdout == "musa 56 xpu's none\nxpu\nmusa cuda\n"


def test_the_finer_settings_of_precision_reach_mudnn_or_warn():
    source = """
        import pytest, torch
        import porter_runtime as prt

        torch.backends.mudnn.allow_tf32 = True
        with prt.libs.cudnn.flags(fp32_precision="ieee"):
            assert not torch.backends.mudnn.allow_tf32
        with pytest.warns(UserWarning, match="recurrent layers have no switch"):
            prt.libs.cudnn.rnn.fp32_precision = "ieee"
        print(torch.backends.mudnn.allow_tf32, torch.backends.cudnn.rnn.fp32_precision)
    """
    assert musa.run(source).stdout == "True ieee\n"
