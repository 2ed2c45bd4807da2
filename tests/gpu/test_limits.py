"""Values that break a target's limits, settings that do not reach it, and versions that are too old."""

import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, ported
from porter_rules._facts.vendors import VENDORS
from tests.gpu.cases import ports, reports, stays
from tests.support.command import porter, write

ROCM_GPUS = VENDORS["rocm"].cpp.gpus
FLOORS = "devices,gpu,old-version"
TRITON = "import triton\nimport triton.language as tl\n"


def said(code, gpus, rule, tmp_path):
    write(tmp_path, {"pyproject.toml": "", "a.py": f"import torch\n{TRITON}{code}\n"})
    return porter("check", "--target", "rocm", "--gpus", gpus, "--select", rule, cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("head", "value"),
    [
        ("", "32"),
        ("", "8 if small else 32"),
        ("", "min(max(width // 256, 1), 32)"),
        ("num_warps = 4\nif wide:\n    num_warps = 32\n", "num_warps"),
        ("WARPS = 32\n", "WARPS"),
        ("WARPS = {1024: 4, 8192: 32}\n", "WARPS[width]"),
        ("", "int(given or 32)"),
        ("", "options.get('warps', 32)"),
    ],
)
def test_a_launch_gets_as_many_warps_as_fit(head, value):
    launch = "kernel[grid](x, num_warps={})"
    remaining = ports(head + launch.format(value), head + launch.format(f"prt.num_warps({value})"), target="rocm")
    assert not remaining


@pytest.mark.parametrize(
    "code",
    [
        "def settings():\n    num_warps = VALUE\n    return 1024, num_warps",
        "def get_num_warps(width):\n    return VALUE",
        "def options():\n    return {'BLOCK': 32, 'num_warps': VALUE}",
        "def run(options):\n    options['num_warps'] = VALUE",
        "def __init__(self):\n    self.num_warps: int = VALUE",
        "def settings():\n    block, num_warps = 32, VALUE\n    return block, num_warps",
        "def prepare():\n    kernel.warmup(x, num_warps=VALUE, grid=(1,))",
        "def forward(x):\n    return launch_softmax(x, num_warps=VALUE)",
        "@triton.heuristics({'num_warps': lambda args: VALUE})\n@triton.jit\ndef kernel(): ...",
    ],
)
def test_warps_are_capped_where_they_go_out_of_sight(code):
    before, after = (TRITON + code.replace("VALUE", value) for value in ("32", "prt.num_warps(32)"))
    assert not ports(before, after, target="rocm")


def test_a_number_is_capped_once():
    code = TRITON + "def forward(x):\n    num_warps = 32\n    return launch(x, num_warps={})"
    assert not ports(code.format("num_warps"), code.format("prt.num_warps(num_warps)"), target="rocm")


@pytest.mark.parametrize(
    "code",
    [
        "def space():\n    return {'num_warps': [4, 32]}",
        "WARPS = [4, 32]\ndef space():\n    return dict(num_warps=WARPS)",
        "def __init__(self):\n    self.num_warps_options = [4, 32] if wide else [4]",
        "def block_and_num_warps():\n    both = 32, 8\n    return both",
        "NUM_WARPS_THRESHOLD = 4096",
        "def candidates():\n    return [OwnConfig(num_warps=32)]",
        "@triton.autotune(USUAL + [triton.Config({}, num_warps=32)], [])\ndef f(): ...",
        "@triton.autotune([triton.Config({}, num_warps=32), *USUAL], [])\ndef f(): ...",
        "ALL = [triton.Config({}, num_warps=32)]\nALL += USUAL\n@triton.autotune(ALL, [])\ndef f(): ...",
        "kernel[grid](x, num_warps=16)",
        "kernel[grid](x, num_warps=min(32, 16))",
        "kernel[grid](x, num_warps=16 if is_hip() else 32)",
        "if IS_NVIDIA:\n    kernel[grid](x, num_warps=32, num_ctas=2)",
        "plan(x, num_warps=32, num_ctas=2)",
        "@triton.autotune([triton.Config({}, num_warps=w) for w in (8, 32)], [])\ndef f(): ...",
        "@triton.autotune([triton.Config({}, num_warps=32), triton.Config({})], [])\ndef f(): ...",
        "kernel[grid](x, num_ctas=1)",
        "tl.dot(a, b, input_precision='ieee')",
        "tl.dot(a, b, input_precision='tf32x3' if IS_NVIDIA else 'ieee')",
        "assert precision in ('tf32', 'tf32x3')",
        "parser.add_argument('--precision', default='tf32')",
        "y = x.to(tl.float64).to(tl.float8e4nv)",
    ],
)
def test_what_amds_triton_takes(code):
    stays(TRITON + code, target="rocm")


@pytest.mark.parametrize(
    ("code", "target", "words"),
    [
        ("@triton.autotune([triton.Config({}, num_warps=32)], [])\ndef f(): ...", "rocm", "no candidate fits"),
        (
            "ALL = [triton.Config({}, num_warps=32)]\n@triton.autotune(configs=ALL)\ndef f(): ...",
            "rocm",
            "no candidate",
        ),
        ("@triton.autotune([triton.Config({}, 32)], [])\ndef f(): ...", "rocm", "no candidate fits"),
        ("NUM_WARPS = 16 if is_hip() else 32", "portable", "a block on mp_22"),
        ("OPTIONS = dict(num_warps=32)", "rocm", "a block on gfx90a"),
        ("options = {'num_ctas': 2}", "rocm", "above 1"),
        ("def f(x):\n    kernel[grid](x, torch.empty_like(x, dtype=torch.float8_e4m3fn))", "musa", "no `float8e4nv`"),
        ("configs = [triton.Config({}, num_ctas=n) for n in [1, 2]]", "portable", "above 1 on gfx90a and mp_22"),
        ("PRECISION = 'tf32x3'\nkernel[grid](x, MODE=PRECISION)", "rocm", "no precision `tf32x3`"),
        ("kernel[grid](x, DOT_PRECISION='tf32')", "rocm", "no precision `tf32` on gfx90a"),
        ("y = x.to(tl.float8e4b15)", "rocm", "no `float8e4b15`"),
        ("y = x.to(tl.float64)", "triton", "no `float64` on mp_22"),
    ],
)
def test_what_a_targets_triton_rejects(code, target, words):
    assert len(reports(TRITON + code, words, target=target)) == 1


@pytest.mark.parametrize(
    "code", ["wide = x.dtype == tl.float64", "TYPES = {torch.float64: tl.float64}", "x.to(torch.float8_e4m3fn)"]
)
def test_a_type_that_is_only_named(code):
    stays(TRITON + code, target="musa")


def test_findings_follow_the_named_gpus(tmp_path):
    code = "k[g](num_warps=32)\ntl.dot(a, b, input_precision='tf32')\ntorch._scaled_mm(a.to(torch.float8_e4m3fn), b)"
    on_mi300 = said(code, "gfx942", "triton,fp8-format", tmp_path)
    assert (
        "gfx942 multiplies in `float8_e4m3fnuz`" in on_mi300 and "triton-warps" in on_mi300 and "tf32" not in on_mi300
    )
    on_radeon = said(code, "gfx1201", "triton,fp8-format", tmp_path)
    assert "tf32" in on_radeon and "fp8-format" not in on_radeon and "triton-warps" not in on_radeon
    assert "fp8-format" not in said(f"{code}\nON_AMD = torch.float8_e4m3fnuz", "gfx942", "fp8-format", tmp_path)


@pytest.mark.parametrize("name", ROCM_GPUS)
def test_the_facts_are_those_of_amds_triton(name):
    pytest.importorskip("triton", minversion="3.9")
    from triton.backends.amd.compiler import GPUTarget, HIPBackend

    gpu = ROCM_GPUS[name]
    backend = HIPBackend(GPUTarget("hip", name, gpu.lanes))
    options = backend.parse_options({})
    has = {
        *options.allowed_dot_input_precisions,
        *(kind.replace("fp", "float") for kind in options.supported_fp8_dtypes),
    }
    assert options.warp_size == gpu.lanes
    assert gpu.triton_lacks == {"num_ctas"} | ({"tf32", "tf32x3", "float8e4b15", "float8e4nv"} - has)
    with pytest.raises(ValueError, match="num_ctas"):
        backend.parse_options({"num_ctas": 2})


def test_fp8_that_is_only_stored():
    stays("packed = x.to(torch.float8_e4m3fn)\ny = own.scaled_mm(packed)", rule="fp8-format")


@pytest.mark.parametrize(
    "code",
    [
        "x.double()",
        "x.to(torch.float64).sum()",
        "x.to(device, torch.double)",
        "torch.zeros_like(x, dtype=torch.complex128)",
        "torch.arange(4, dtype=torch.float64).to(x.device)",
        "torch.from_numpy(a).double().cuda()",
        "kind = torch.float32 if small else torch.float64\ntorch.ones(1, dtype=kind, device=device)",
        "torch.set_default_dtype(torch.float64)",
        "torch.cuda.DoubleTensor(3)",
        "torch.zeros(3, dtype=float, device=device)",
        "table = torch.zeros(3, dtype=torch.float64)\ntable.cuda()",
        "self.register_buffer('betas', torch.linspace(0, 1, 9, dtype=torch.float64))",
        "if small:\n    x = x.cpu()\nx.double()",
        "if small:\n    x = x.cpu()\nelse:\n    x.double()",
    ],
)
def test_float64_on_the_gpu(code):
    assert len(reports(code, "no float64", rule="float64", target="triton")) == 1


@pytest.mark.parametrize(
    "code",
    [
        "x.cpu().double()",
        "x.to('cpu', torch.float64)",
        "x = x.cpu()\nx.double()",
        "torch.Tensor(a).double(), torch.randint(3, (2,)).double()",
        "torch.arange(4, dtype=torch.float64).to(device=device, dtype=x.dtype)",
        "table = torch.zeros(3, dtype=torch.float64)\ntable = table.float()\ntable.cuda()",
        "import numpy as np\nnp.zeros(3, dtype=float), torch.zeros(3, dtype=float)",
        "torch.ones(1, dtype=torch.float64, device='cpu')",
        "torch.arange(4, dtype=torch.float64).to(device, torch.float32)",
        "torch.from_numpy(a).view(-1).to(torch.float64)",
        "wide = x.dtype in (torch.float64, torch.complex128) and torch.finfo(torch.float64)",
        "import numpy as np\nnp.double(1), np.ones(1, dtype=np.float64)",
    ],
)
def test_float64_elsewhere(code):
    stays(code, rule="float64", target="triton")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("torch.set_float32_matmul_precision(args.mode)", "prt.libs.set_float32_matmul_precision(args.mode)"),
        ("torch.backends.fp32_precision = 'ieee'", "prt.libs.generic.fp32_precision = 'ieee'"),
        ("torch.backends.cuda.matmul.fp32_precision = 'tf32'", "prt.libs.cuda.matmul.fp32_precision = 'tf32'"),
        (
            "torch.set_float32_matmul_precision('high')\ntorch.backends.cudnn.benchmark = True",
            "prt.libs.set_float32_matmul_precision('high')\ntorch.backends.cudnn.benchmark = True",
        ),
        ("setattr(torch.backends.cudnn, 'allow_tf32', False)", "setattr(prt.libs.cudnn, 'allow_tf32', False)"),
        ("torch.backends.cudnn.rnn.fp32_precision = 'ieee'", "prt.libs.cudnn.rnn.fp32_precision = 'ieee'"),
    ],
)
def test_precision_reaches_the_backend(before, after):
    ports(before, after)


def test_a_precision_setter_that_is_imported():
    code = "from torch import set_float32_matmul_precision as set_precision\nset_precision({!r})\n"
    assert_ports(code.format("highest"), code.format("highest").replace("torch", "porter_runtime.libs"))
    assert_unchanged(code.format("high"))


@pytest.mark.parametrize(
    "code",
    [
        "torch.set_float32_matmul_precision('high')",
        "old = torch.backends.cuda.matmul.fp32_precision",
        "torch.backends.mkldnn.fp32_precision = 'ieee'",
        "torch._inductor.config.max_autotune = True",
        "torch._inductor.config.autotune_multi_device = False",
    ],
)
def test_settings_that_lose_nothing(code):
    stays(code, rule="libraries,tensors")


@pytest.mark.parametrize(
    "code",
    [
        "from torch._inductor import config\nconfig.max_autotune_gemm = True",
        "os.environ['TORCHINDUCTOR_MAX_AUTOTUNE'] = '1'",
        "with torch._inductor.config.patch(max_autotune=True): ...",
    ],
)
def test_inductors_templates_on_musa(code):
    assert len(reports(code, "below 2.11.0.post2", rule="inductor-setting", target="musa")) == 1


def test_the_stable_abi():
    code = "using torch::stable::Tensor;\nvoid* f(Tensor& x) { return x.mutable_data_ptr(); }\n"
    assert_reports(code, "lack `mutable_data_ptr`", filename="a.cpp", rule="stable-abi")
    assert_unchanged(f"#ifndef USE_MUSA\n{code}#endif\n", filename="a.cpp", rule="stable-abi")
    assert_unchanged(code.replace("mutable_", ""), filename="a.cpp", rule="stable-abi")


@pytest.mark.parametrize(
    ("name", "text", "needs"),
    [
        ("pyproject.toml", '[project]\nrequires-python = ">=3.9,<4"', "Python 3.10"),
        ("pyproject.toml", '[project]\nrequires-python = ">=3.10"\ndependencies = ["torch>=2.10"]', None),
        ("pyproject.toml", '[project]\ndependencies = ["torch>=2.4.1"]', "torch 2.5"),
        ("pyproject.toml", '[project]\ndependencies = ["torch", "torchvision>=0.9", "torchdata>=2"]', None),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.8"', "Python 3.10"),
        ("pyproject.toml", '[tool.poetry.dependencies]\ntorch = { version = "2.1.0" }', "torch 2.5"),
        ("pyproject.toml", '[tool.mypy]\npython_version = "3.8"', None),
        ("pyproject.toml", '[project]\noptional-dependencies.gpu = ["torch>=2"]', "torch 2.5"),
        ("pyproject.toml", '[project]\ndependencies = ["torch>=2.6"]\noptional-dependencies.a = ["torch>=2"]', None),
        ("pyproject.toml", '[tool.other]\nrequires-python = ">=3.8"', None),
        ("setup.py", "print('torch 1.x is no longer supported')", None),
        ("setup.cfg", "[options]\npython_requires = >=3.7", "Python 3.10"),
        ("setup.cfg", "[options]\ninstall_requires =\n    numpy\n    torch>=1.9", "torch 2.5"),
        ("setup.py", "REQUIRES_PYTHON = '>=3.6.0'\nsetup(python_requires=REQUIRES_PYTHON)", "Python 3.10"),
        ("setup.py", "setup(install_requires=['torch<2.3'])", "torch 2.5"),
        ("requirements.txt", "torch==2.1.0+cu121", "torch 2.5"),
        ("requirements.txt", "torch>=2.6; python_version >= '3.9'", None),
        ("environment.yml", "dependencies:\n  - python=3.8.5", "Python 3.10"),
        ("environment.yml", "dependencies:\n  - python=3.11\n  - pytorch::pytorch=1.11.0", "torch 2.5"),
    ],
)
def test_a_project_that_supports_older_versions(name, text, needs):
    _, remaining = ported("import torch\ntorch.ones(1).cuda()\n", files={name: f"{text}\n"}, rule=FLOORS)
    assert [f"needs {needs}, and {name} allows" in each.message for each in remaining] == [True] * bool(needs)


def test_only_what_the_port_needs_is_reported():
    files = {"pyproject.toml": '[project]\nrequires-python = ">=3.8"\ndependencies = ["torch>=2.0"]\n'}
    assert_unchanged("import torch\n", files=files)
    before = "import torch\ntorch.cuda.synchronize()\n"
    assert ["Python" in each.message for each in ported(before, files=files, target="rocm", rule=FLOORS)[1]] == [True]
    after = before.replace("cuda", "accelerator")
    (finding,) = assert_ports(before, after, files=files, target="accelerator")
    assert "needs torch 2.7" in finding.message


def test_a_later_call_of_torch_accelerator_names_its_own_release():
    files = {"requirements.txt": "torch>=2.8\n"}
    code = "import torch\ntorch.accelerator.synchronize()\ntorch.accelerator.empty_cache()\n"
    (finding,) = assert_reports(code, "needs torch 2.9", files=files, target="accelerator", rule="old-version")
    assert finding.line == 3
