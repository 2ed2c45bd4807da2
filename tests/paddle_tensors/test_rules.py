import pytest

from porter.testing import assert_ports, assert_reports, assert_unchanged, ported

CASE = {"rule": "paddle-tensors", "target": "paddle"}
PARAMETERS = "x, y, mask, items, name: str, n: int, t: torch.Tensor"


def module(body, runtime=False):
    head = "import os\n\nimport numpy as np\n" + "import porter_runtime as prt\n" * runtime + "import torch\n\n\n"
    return f"{head}def f({PARAMETERS}):\n" + "".join(f"    {line}\n" for line in body.split("\n"))


def expand(body):
    return body.replace("@", "prt.compat.as_torch").replace("$", "prt.compat.")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return x.split(2)", "return @(x).split(2)"),
        ("return (x + y).max(1)[0].clamp_min(0)", "return @(@(x + y).max(1)[0]).clamp_min(0)"),
        ("return (z := x).numel()", "return (@((z := x))).numel()"),
        ("return(x).numel()", "return @(x).numel()"),
        ("return (\n    x  # rows\n    .sort(1)\n)", "return (\n    @(x)  # rows\n    .sort(1)\n)"),
        ("return f'{x.numel():d}'", "return f'{@(x).numel():d}'"),
        ("return x.sum(1, dtype=torch.int64), x.sum(**y)", "return @(x).sum(1, dtype=torch.int64), @(x).sum(**y)"),
        ("return x.view(0, 3), x.view(1), x.squeeze(())", "return @(x).view(0, 3), @(x).view(1), @(x).squeeze(())"),
        ("return x.to(y), x.to(n, x.dtype)", "return @(x).to(y), @(x).to(n, x.dtype)"),
        ("return x.contiguous(), x.numpy()", "return @(x).contiguous(), @(x).numpy()"),
        ("return x.real, x.dtype.itemsize, t.split", "return @(x).real, @(x.dtype).itemsize, @(t).split"),
        ("return x.grad * 2", "return @(x).grad * 2"),
        ("x.backward(y)", "@(x).backward(y)"),
        ("x.add_(1)", "@(x).add_(1)"),
        ("x[0].t().zero_()", "@(@(@(x)[0]).t()).zero_()"),
        ("return torch.Tensor([1]), torch.Tensor.add(x, 1)", "return @(torch.Tensor)([1]), @(torch.Tensor).add(x, 1)"),
        ("return items[0].numel()", "return @(items[0]).numel()"),
        ("z = None\nif n:\n    z = t\nreturn z.max(0)", "z = None\nif n:\n    z = t\nreturn @(z).max(0)"),
        ("z = 0\nz += x\nreturn z.max(0)", "z = 0\nz += x\nreturn @(z).max(0)"),
        ("z = 0\nfor k in y:\n    z.max(0)[0]\n    z = k", "z = 0\nfor k in y:\n    @(z).max(0)[0]\n    z = k"),
        ("if n:\n    x = 0\nreturn x.max(0)", "if n:\n    x = 0\nreturn @(x).max(0)"),
        ("x = x.clone()\nreturn x & 1", "x = x.clone()\nreturn @(x) & 1"),
        ("z = t[0]\nz += y\nz.zero_()", "z = @(t)[0]\nz = $iadd(z, y)\n@(z).zero_()"),
        ("z = x.view(-1)\nz[0] = y", "z = @(x).view(-1)\n@(z)[0] = y"),
        (
            "x = x.view(-1)\nx += y\nz = items[0]\nz += y",
            "x = x.view(-1)\nx = $iadd(x, y)\nz = items[0]\nz = $iadd(z, y)",
        ),
        ("x += 1", "x = $iadd(x, 1)"),
        ("x.data**=y  # square", "x.data= $ipow(x.data, y)  # square"),
        ("items[n] -= (\n    y\n)", "items[n] = $isub(items[n], (\n    y\n))"),
        ("(x) >>= 1; x //= 2", "(x) = $irshift((x), 1); x = $ifloordiv(x, 2)"),
        ("x *= y.max(0)[0]", "x = $imul(x, @(y).max(0)[0])"),
        ("return x * mask, x*(y>2)", "return @(x) * mask, @(x)*(y>2)"),
        ("k = torch.arange(n)\nj = k[:, None]\nreturn j * x", "k = torch.arange(n)\nj = k[:, None]\nreturn @(j) * x"),
        (
            "k = torch.ones(\n    3, dtype=torch.int\n)\nx = x + k",
            "k = torch.ones(\n    3, dtype=torch.int\n)\nx = @(x) + k",
        ),
        ("return x.int() == y.long()", "return @(@(x).int()) == @(y).long()"),
        ("return torch.from_numpy(y) - x", "return @(torch.from_numpy(y)) - x"),
        ("return t & 15, 1 ^ t", "return @(t) & 15, 1 ^ @(t)"),
        ("return t.sum() // 2", "return @(@(t).sum()) // 2"),
        ("return x[None, y], x[[[0], [1]]]", "return @(x)[None, y], @(x)[[[0], [1]]]"),
        ("x[:, y] = 0\nx[..., y] += 1\nx[mask] = y", "@(x)[:, y] = 0\n@(x)[..., y] += 1\n@(x)[mask] = y"),
        ("return items[x.shape], 1 in t, float(t)", "return items[@(x.shape)], 1 in @(t), float(@(t))"),
    ],
)
def test_mends(before, after):
    assert not assert_ports(module(before), module(expand(after), runtime=True), **CASE)


@pytest.mark.parametrize(
    "body",
    [
        "return x.view(n, -1).transpose(0, 1).contiguous().float().sum(dim=1, keepdim=True).mean().item()",
        "return x.to(torch.half), x.to(y.dtype), x.to(dtype=y), x.to(t.device), x.cpu().numpy(), x.size(0), x.max()",
        "x.backward()\nreturn x.grad is None, x.grad.data",
        "return name.split(y), x.split(','), x.split(), x.split(y, maxsplit=1), os.path.split(x), str(x).split(y)",
        "return np.zeros(3).max(0), np.max(x, 0), torch.max(x, 0), torch.linalg.norm(x), x.shape[0].real",
        "x = np.asarray(x)\nif n:\n    return x.max(0)",
        "items.sort()\nitems.add(x)\nitems.put(y)",
        "z = torch.nn.Linear(2, 2)\nreturn z.to(y), super().split(2), y.layout",
        "z = 0\nfor k in range(n):\n    z += x\n    k += 1\nn += 1\nname += y",
        "items += [x]\nx += 'a'\nx[:, 0] += 1\nt[0] += 1\nx[y()] += 1",
        "return x * y, x + mask, x * 2 > y, n * (n > 1), n // 2, x & 1",
        "return torch.arange(n) + 1, torch.argmax(x) == y, (x > 0).long()",
        "return x[y, None], x[None, :, 0], x[[0, 1]], x[y, y], y.Callable[[list[int]], None]",
        "x[y] = y\nx[mask] = 0\nx[:, n] = y\nx[y, y] = 1\nx[:, torch.arange(n)] = 0",
        "return float(x), 1 in items, [z for z in t]",
    ],
)
def test_leaves(body):
    assert_unchanged(module(body), **CASE)


def test_an_attribute_is_known_from_its_class():
    before = """
        import torch


        class Meter:
            def __init__(self):
                self.steps, self.other = 0, 0
                self.count = 0
                self.total = torch.zeros(3)

            def add(self, x):
                self.count += 1
                self.total += x
                self.steps += 1
                return self.norm(x)
    """
    after = before.replace("import torch", "import porter_runtime as prt\n        import torch")
    after = after.replace("self.total += x", "self.total = prt.compat.iadd(self.total, x)")
    assert_ports(before, after.replace("self.steps += 1", "self.steps = prt.compat.iadd(self.steps, 1)"), **CASE)


def test_self_is_a_tensor_only_in_a_subclass_of_one():
    before = "import torch\n\n\nclass Big(torch.Tensor):\n    def f(self):\n        return self.numel()\n"
    assert_ports(before, "import porter_runtime as prt\n" + before.replace("self.", expand("@(self).")), **CASE)


@pytest.mark.parametrize("decorator", ["@triton.jit", "@jit(do_not_specialize=['n'])", "@numba.cuda.jit"])
def test_kernels_are_another_language(decorator):
    head = "import numba\nimport torch\nimport triton\nfrom triton import jit\n\n\n"
    assert_unchanged(f"{head}{decorator}\ndef kernel(x, mask):\n    x += (x * mask).to(x.T).max(0)\n", **CASE)


def test_torchscript_is_not_another_language():
    before = "import torch\n\n\n@torch.jit.script\ndef f(x):\n    return x.max(0)\n"
    assert_ports(
        before, "import porter_runtime as prt\n" + before.replace("x.max", "prt.compat.as_torch(x).max"), **CASE
    )


def test_a_file_without_a_sign_of_tensors_stays():
    assert_unchanged("def f(line, separator, total):\n    total += 1\n    return line.split(separator)\n", **CASE)


def test_a_helper_file_need_not_import_torch():
    before = "def best(x):\n    return x.max(dim=1)\n"
    assert_ports(before, "import porter_runtime as prt\n\n" + before.replace("x.", expand("@(x).")), **CASE)


@pytest.mark.parametrize(
    ("body", "word"),
    [
        ("y().total += x", "name the object"),
        ("items[y.at] += y.advance()", "the index first"),
        ("items[n] += (n := x)", "the index first"),
        ("return x.to_sparse_csc()", "COO and CSR"),
    ],
)
def test_reports(body, word):
    assert_reports(module(body), word, **CASE)


@pytest.mark.parametrize("sign", ["s.max(1)[0]", "s.size(0)", "s.detach()", "s.permute(1, 0)", "s.requires_grad"])
def test_a_file_that_never_names_torch_is_ported_on_a_sign_of_tensors(sign):
    source = f"def order(s):\n    return s.sort(0), {sign}\n"
    assert b"as_torch(s).sort(0)" in ported(source, rule="paddle-tensors", target="paddle")[0]
