"""CUDA that is not spelt `torch.cuda`, and tests that must go on asking for NVIDIA."""

import pytest

from porter.testing import assert_reports, assert_unchanged
from tests.devices.cases import check
from tests.support.command import porter, write

ORT = '["CUDAExecutionProvider"]'


@pytest.mark.parametrize(
    "source",
    [
        f"p = {ORT} if torch.cuda.is_available() else []",
        f'p = {ORT} if x.device.type == "cuda" else []',
        f'ok = «torch.cuda→prt.gpu».is_available()\np = {ORT} if ok«→ and prt.DEVICE_TYPE == "cuda"» else 0',
        f'p = {ORT} if use_gpu«→ and prt.DEVICE_TYPE == "cuda"» else []',
        f'if device == "cpu"«→ or prt.DEVICE_TYPE != "cuda"»:\n    p = []\nelse:\n    p = {ORT}',
        "def power():\n    if not torch.cuda.is_available():\n        return 0\n    import pynvml",
        'install("onnxruntime" + ("-gpu" if torch.cuda.is_available() else ""))',
        f'p = {{«→prt.DEVICE_TYPE: [], »"mps": 1, "cuda": {ORT}, "cpu": []}}[x.device.type]',
        f'p = {{"cpu": [], «→prt.DEVICE_TYPE: [], »"cuda": {ORT}}}[x.device.type]',
        f'p = {{\n«→    prt.DEVICE_TYPE: [],\n»    # fast\n    "cuda": {ORT},\n    "cpu": [],\n}}[x.device.type]',
        'mock.patch(«f"torch.cuda.{name}"→f"porter_runtime.gpu.{name}"»)\n«torch.cuda→prt.gpu».init()',
        'with patch.object(«torch, "cuda"→prt, "gpu"») as fake«→, patch.object(torch, "cuda", prt.gpu)»:\n    f(fake)',
        f'match x.device.type:\n    case "cuda": p = {ORT}\n    case _: p = []',
        "class M:\n    cuda = False\nflag = model.cuda",
        'd = CUDA! if «torch.has_cuda→prt.libs.cuda.is_built()» else "cpu"\nx.to(d)',
        'e = Error("CUDA error: x")\nok = "CUDA error" in str(e)«→ or f"{prt.DEVICE_TYPE.upper()} error" in str(e)»',
        'print("#", «x.cuda()→prt.to_device(x)», torch.load(p«→, map_location=prt.map_location()»))',
        "from safetensors.torch import load_file\nload_file(p, «rank→prt.translate(rank)»), load_file(p, name)",
        "load(load_in_8bit=torch.cuda.is_available())",
        "def fast(m):\n    import tensorrt  # porter: ignore\nif torch.cuda.is_available():\n    fast(m)",
        "«type(m).cuda→prt.unbound_move(type(m))»(m)",
        'if torch.cuda.is_available():\n    install("onnxruntime-gpu")',
        "class Gentle(«torch.amp.GradScaler→prt.amp.GradScaler»): ...\nisinstance(s, torch.amp.GradScaler)",
        "import functools\nmove = «x.cuda→functools.partial(prt.to_device, x)»\nmove()\nflag = args.cuda",
        'ok = «"CUDA error: x"→f"{prt.DEVICE_TYPE.upper()} error: x"» in str(e)\nraise E("CUDA error: y")',
        'ok = "CUDA out of memory" in str(e) or "out of memory" in str(e)',
        'mock.patch(«"app.torch.cuda.device_count"→"porter_runtime.gpu.device_count"»)\n«torch.cuda→prt.gpu».init()',
        'import os\nt = {"CUDA_VISIBLE_DEVICES": lambda: 1}\nt[name]()',
        "def f(table):\n    for key in table:\n        table[key] += 1\nx.to(k := CUDA!)\nf({k: 1})",
    ],
)
def test_exactly_the_marked_changes_are_made(source):
    check(source, rule=None)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("if torch.cuda.is_available():\n    import tensorrt\n    m.cuda()", "this will run on the CPU"),
        ("d = 'cuda' if torch.version.cuda else 'cpu'  # porter: ignore[device-string]", "on the CPU"),
        ("if torch.cuda.is_available():\n    import pynvml\n    d = torch.device(rank)", "this will run on the CPU"),
        ("if torch.cuda.is_available():\n    import pynvml\n    use_gpu = True", "this will run on the CPU"),
        ("if torch.cuda.is_available():\n    import pynvml\n    m.to(args.device)", "this will run on the CPU"),
        (
            "def pick():\n    if which('nvidia-smi'):\n        return 'cuda'  # porter: ignore\n    return 0",
            "on the CPU",
        ),
        (f"p = {{'cuda': {ORT}}}[x.device.type]", "no entry for another GPU"),
        (f"if x.device.type == 'cuda':\n    p = {ORT}\nelif x.device.type == 'cpu':\n    p = []", "no arm takes"),
        (f"match x.device.type:\n    case 'cuda': p = {ORT}\n    case 'cpu': p = []", "no arm takes"),
        ("extras = {'cuda': ['onnxruntime-gpu'], 'cpu': ['onnxruntime']}", "NVIDIA's GPUs"),
        ("e = Error('CUDA error: x')\nok = str(e).startswith('CUDA error')", "the project's own"),
        ('locate(f"torch.cuda.{name}")()', "names CUDA's module"),
        ("torch.cudnn_convolution(x)", "CUDA alone"),
        ("torch.ops.aten._scaled_dot_product_flash_attention(x)", "CUDA alone"),
        ("torch.backends.cuda.cufft_plan_cache.clear()", "CUDA alone"),
        ("torch.backends.cuda.sdp_kernel(enable_math=False)", "attention kernels"),
        ("x.untyped_storage()._share_cuda_()", "CUDA's memory"),
        ("load(name, load_in_4bit=True)", "bitsandbytes"),
        (f"session(providers={ORT})", "CPUExecutionProvider"),
        ("x.to('cuda:0,cuda:1'.split(',')[rank])", "lists CUDA's devices"),
        ("exec('torch.cuda.synchronize()')", "code in this string"),
        ("ok = 'CUDNN_STATUS_NOT_SUPPORTED' in str(e)", "errors do not say this"),
        ("import operator\nmove = operator.methodcaller('cuda')", "to_device"),
        ("import lightning as L\nL.Trainer()", "on the CPU"),
        ("import ray\nray.remote(num_gpus=1)", "Ray"),
        ("mock.patch.object(torch, 'cuda')", "porter_runtime.gpu"),
        ("import sys\nsys.modules['torch.cuda'] = fake", "porter_runtime.gpu"),
    ],
)
def test_what_has_no_fix_is_reported(code, words):
    assert_reports(f"import torch\n{code}\n", words)


@pytest.mark.parametrize(
    "code",
    [
        "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(x)",
        "torch.nn.attention.sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.MATH])",
        "ok = name == 'flash_attention_2'",
        "print('call torch.cuda.synchronize() first')",
        "import lightning\nlightning.Trainer(accelerator='cpu')",
        "import ray\nray.remote(num_gpus=0)",
        "torch.empty(1, pin_memory=True).to(rank)\ntorch.distributed.init_process_group()",
    ],
)
def test_code_that_assumes_nothing_stays(code):
    assert_unchanged(f"import torch\n{code}\n")


def test_torch_is_followed_through_the_projects_own_modules():
    files = {"compat.py": "import torch\n"}
    check("«torch.cuda→prt.gpu».synchronize()", header="from compat import torch\n", rule=None, files=files)


@pytest.mark.parametrize(
    ("filename", "text", "count"),
    [
        ("Dockerfile.gpu", "# nvidia/cuda:1\nFROM pytorch/pytorch:2.5-cuda12.4\nRUN pip install flash-attn\n", 2),
        ("compose.yml", "services:\n  a:\n    runtime: nvidia\n    environment: [CUDA_VISIBLE_DEVICES=0]\n", 2),
        ("chart.yaml", "a: {{ .b }} c: [\ndevice: cuda\n", 1),
        ("model.json", '{\n\t"attn_implementation": "flash_attention_2"\n}\n', 1),
    ],
)
def test_deployment_and_configuration_files(filename, text, count):
    assert len(assert_reports(text, filename=filename)) == count


def test_the_summary_counts_what_was_not_read(tmp_path):
    write(tmp_path, {"BUILD.bazel": "cuda_library()", "a.rs": "fn main() {}", "data.json": '"cuda"' + " " * 300_000})
    assert "Not read: 2 files with a mention of CUDA (BUILD.bazel, data.json)" in porter("check", cwd=tmp_path).stderr
