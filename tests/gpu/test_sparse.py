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
        "torch.spmm(a.cpu().to_dense(), x)",
        "a = b.cpu()\ntorch.sparse.softmax(a, 1)",
        'if a.device.type == "cpu":\n    torch.sparse.mm(a, x)',
        'if device.type == "xpu":\n    torch.sparse.mm(a, x)',
        "import utils\nutils.to_sparse(a), self.to_sparse(a), frame.sparse.to_dense()",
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


def test_a_method_counts_only_in_torch_code():
    assert_unchanged("frame.to_sparse()\n", rule=RULE)


def test_it_is_reported_only_where_the_code_may_run_on_musa():
    assert reports("torch.spmm(a, x)", "sparse", rule=RULE, target="musa") == [1]
    stays("torch.spmm(a, x)", rule=RULE, target="rocm")
