import pytest

from porter.testing import assert_reports, assert_unchanged

from .cases import HEAD, reports, stays

RULE = "sparse-tensor"


@pytest.mark.parametrize(
    ("code", "is_blocker"),
    [
        ("torch.spmm(a, x)", True),
        ("torch.sspaddmm(c, a, x)", True),
        ("torch.sparse.mm(a, x)", True),
        ("def f(a):\n    if small:\n        a = a.cpu()\n    torch.sparse.mm(a, x)", True),
        ("from torch.sparse import softmax as normalise\nnormalise(a, 1)", True),
        ("product = torch.sparse.addmm\nproduct(c, a, x)", True),
        ("torch.optim.SparseAdam(parameters)", True),
        ("torch.sparse_coo_tensor(i, v) @ x", False),
        ("torch.sparse.BFloat16Tensor(i, v)", False),
        ("a.to_sparse_csr()", False),
        ("a.to_sparse(layout=torch.sparse_csr)", False),
        ("a.to_dense()", False),
        ("a.smm(x)", False),
        ("a.cpu().to_sparse().to(device) @ x", False),
        ("a = b.cpu()\na.to_sparse().to(device) @ x", False),
        ('torch.spmm(a.to("cpu").to(device), x)', True),
        ('if offload == "cpu":\n    torch.spmm(a, x)', False),
        ("if a.is_cpu:\n    torch.spmm(a, x)", False),
        ('if kind in ("xpu", "musa"):\n    torch.spmm(a, x)', True),
        ('if kind == "musa" and small:\n    pass\nelse:\n    torch.spmm(a, x)', True),
        ('torch.nn.Embedding(3, 4, sparse=not (kind == "cpu"))', False),
        ('torch.nn.Embedding(3, 4, sparse=False if kind != "musa" else True)', False),
        ("from data import adjacency\nadjacency.to_sparse()", False),
        ("map(torch.Tensor.to_sparse, parts)", False),
        ("build(torch.sparse_coo_tensor, i, v)", False),
        ("sparse.to_dense()", False),
        ('if args.device != "musa":\n    torch.spmm(a, x)', True),
        ("a.to_torch_sparse_coo_tensor() @ x", False),
        ("from torch_geometric.utils import to_torch_csr_tensor as pack\npack(edges) @ x", False),
        ("torch.cuda.sparse.FloatTensor(i, v)", False),
        ("torch.sparse.sum(a, 1)", False),
        ('if kind == "cpu":\n    torch.optim.SparseAdam(parameters)', False),
        ('torch.nn.Embedding(3, 4, sparse=wanted or kind != "musa")', False),
        ("torch.saddmm(c, a, x)", True),
        ("make = torch.sparse.FloatTensor", False),
        ("torch.zeros(3, layout=torch.sparse_coo)", False),
        ('optimizers = {"a": torch.optim.SparseAdam}', False),
        ("x.gather(0, i, sparse_grad=True)", False),
        ("class A(torch.nn.Embedding):\n    def __init__(self): super().__init__(3, 4, sparse=True)", False),
        ("torch.nn.Embedding(3, 4, sparse=True)", False),
        ("torch.nn.functional.embedding_bag(i, w, sparse=wanted)", False),
    ],
)
def test_an_operator_blocks_and_a_new_tensor_is_reported(code, is_blocker):
    findings = assert_reports(f"{HEAD}{code}\n", "torch_musa", rule=RULE)
    assert [finding.blocker for finding in findings] == [is_blocker]


@pytest.mark.parametrize(
    "code",
    [
        "torch.nn.Embedding(3, 4, padding_idx=1, sparse=False)",
        'torch.nn.Embedding(3, 4, sparse=device.type != "musa")',
        "torch.mm(a.cpu().to_dense().to(device), x)",
        'torch.spmm(a.to("cpu"), x)',
        "a = b.cpu()\ntorch.sparse.softmax(a, 1)",
        'if a.device.type != "musa":\n    torch.sparse.mm(a, x)',
        'if device.type == "xpu":\n    torch.sparse.mm(a, x)',
        "import utils\nutils.to_sparse(a)",
        "import tensorflow as tf\ntf.sparse.to_dense(a)",
        'torch.mm(a, x) if kind == "musa" else torch.spmm(a, x)',
        "layer.to_dense = args.to_dense or self.to_dense",
        "import pandas\nframe.sparse.to_dense()",
        'def f(a):\n    if a.device.type == "musa":\n        return 0\n    return torch.spmm(a, x)',
        "class A:\n    def to_dense(self): ...\n    def forward(self): self.to_dense()",
        'torch.nn.Embedding(3, 4, sparse=wanted and kind != "musa")',
        "isinstance(a, (torch.sparse.FloatTensor, list))",
        "def f(a: torch.sparse.FloatTensor): ...",
        "torch.sparse.SparseSemiStructuredTensor(a)",
        "import scipy.sparse\nscipy.sparse.coo_matrix(a)",
        "encoder = OneHotEncoder(sparse=True)",
        "def spmm(a, x): ...\nspmm(a, x)",
        "isinstance(a, torch.sparse.FloatTensor) or a.is_sparse",
        'import porter_runtime as prt\nif prt.DEVICE_TYPE == "cuda":\n    torch.spmm(a, x)',
    ],
)
def test_near_misses_stay(code):
    stays(code, rule=RULE)


def test_a_dense_operand_does_not_speak_for_the_others():
    findings = assert_reports(f"{HEAD}torch.sparse.addmm(c.cpu().to_dense().to(device), a, x)\n", rule=RULE)
    assert [finding.blocker for finding in findings] == [True]


def test_a_method_counts_only_in_a_project_that_uses_torch():
    source = "from utils import *\nadjacency.to_sparse()\n"
    assert_unchanged(source, rule=RULE, files={"utils.py": "import pandas\n"})
    assert_reports(source, "torch_musa", rule=RULE, files={"utils.py": "import torch\n"})


def test_it_is_reported_only_where_the_code_may_run_on_musa():
    assert reports("torch.spmm(a, x)", "sparse", rule=RULE, target="musa") == [1]
    stays("torch.spmm(a, x)", rule=RULE, target="rocm")
