"""What NVIDIA's right kernels do is allowed, and the references of its fused ones are right."""

import pytest

torch = pytest.importorskip("torch")

from porter.verify.operators import references  # noqa: E402
from porter.verify.operators.calls import Call, UncheckedError  # noqa: E402
from porter.verify.operators.judging import judge  # noqa: E402
from porter.verify.operators.kinds import Operator  # noqa: E402

aten = torch.ops.aten


def call(overload, *args, **kwargs):
    operator = Operator(overload)
    return Call(operator, {**dict(zip(operator.parameters, args, strict=False)), **kwargs})


def random(*shape, dtype=torch.float64):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)), dtype=dtype)


def test_a_sum_may_be_as_coarse_as_its_input():
    x = random(8, 4, 6, dtype=torch.bfloat16)
    statistics = None, None, x.float().mean((0, 2)), x.float().std((0, 2), correction=0) ** -1
    made = call(aten.native_batch_norm_backward.default, x.cos(), x, torch.ones(4), *statistics, True, 0.0, [True] * 3)
    got = references.run(made)
    assert judge(made, {**got, "2": got["2"].bfloat16().float()}).excess < 1
    assert judge(made, {**got, "2": got["2"] * 1.05}).excess > 1


def test_a_sum_that_cancels_may_have_coarse_parts():
    x, grad = random(8, 4, 6, dtype=torch.bfloat16), random(4, 4, 6, dtype=torch.bfloat16)
    statistics = None, None, torch.zeros(4), torch.ones(4), True, 0.0, [True] * 3
    made = call(aten.native_batch_norm_backward.default, torch.cat([grad, -grad]), x, torch.ones(4), *statistics)
    got, part = references.run(made), grad.float().sum((0, 2))
    assert judge(made, {**got, "2": part.bfloat16() - part}).excess < 1
    assert judge(made, {**got, "2": part / 10}).excess > 1


def test_a_scalar_may_be_held_in_float32():
    def adam(beta):
        state = [[each] for each in (random(64).float(), random(64).float(), torch.zeros(64), torch.zeros(64))]
        options = {"lr": 0.1, "beta1": 0.9, "weight_decay": 0.0, "eps": 1e-8, "amsgrad": False, "maximize": False}
        return call(aten._fused_adamw_.default, *state, [], [torch.tensor(1.0)], beta2=beta, **options)

    assert judge(adam(0.999), references.run(adam(torch.tensor(0.999).item()))).excess < 1
    assert judge(adam(0.999), references.run(adam(0.99899))).excess > 1


HALVES = torch.arange(-8, 9) / 2


@pytest.mark.parametrize(
    ("overload", "more", "wrong"),
    [
        (aten.floor.default, (), HALVES.trunc()),
        (aten.round.default, (), (HALVES + 0.5).floor()),
        (aten.remainder.Scalar, (3,), HALVES.fmod(3)),
        (aten.floor_divide.default, (torch.tensor(2.0),), (HALVES / 2).trunc()),
    ],
)
def test_a_jump_excuses_no_other_element(overload, more, wrong):
    made = call(overload, HALVES, *more)
    assert judge(made, references.run(made)).excess <= 1 < judge(made, {"0": wrong}).excess


def test_a_whole_quotient_may_tip():
    x = torch.arange(200.0)
    made = call(aten.div.Scalar_mode, x * 41, 41.0, rounding_mode="trunc")
    by_reciprocal = (x * 41 * torch.tensor(1 / 41)).trunc()
    assert 0 < (by_reciprocal != x).sum() < len(x)
    assert judge(made, {"0": by_reciprocal}).excess <= 1


@pytest.mark.parametrize("low", [-1e4, -1e9, torch.finfo(torch.bfloat16).min])
def test_a_mask_hides_no_error(low):
    x = random(6, 6, dtype=torch.bfloat16)
    mask = torch.full_like(x, low).triu(1)
    for made in (call(aten.add.Tensor, x, mask), call(aten.masked_fill.Scalar, x, mask < 0, low)):
        right = references.run(made)["0"]
        assert judge(made, {"0": right}).excess <= 1 < judge(made, {"0": right.triu()}).excess


def test_each_tensor_of_a_list_has_its_shape_checked():
    x = random(4)
    assert "shape" in judge(call(aten._foreach_neg.default, [x, x]), {"0[0]": -x, "0[1]": -x[:2]}).flaw


def test_a_tie_may_go_either_way():
    made = call(aten.argmax.default, torch.tensor([1.0, 3.0, 3.0]))
    assert [judge(made, {"0": torch.tensor(index)}).excess > 1 for index in range(3)] == [True, False, False]


def test_a_race_is_not_judged():
    made = call(aten.index_put.default, torch.zeros(2), [torch.tensor([0, 0])], torch.tensor([1.0, 2.0]))
    with pytest.raises(UncheckedError, match="twice"):
        judge(made, {"0": torch.tensor([1.0, 0.0])})


@pytest.mark.parametrize("is_causal", [False, True])
def test_the_reference_of_fused_attention(is_causal):
    inputs = [random(2, heads, 5, 8).add(index).requires_grad_() for index, heads in enumerate((4, 2, 2))]
    out = torch.nn.functional.scaled_dot_product_attention(*inputs, is_causal=is_causal, enable_gqa=True)
    grads = torch.autograd.grad(out, inputs, out.cos())
    forward = call(aten._scaled_dot_product_efficient_attention.default, *inputs, None, True, 0.0, is_causal)
    torch.testing.assert_close(references.run(forward)["0"], out)
    rest = None, out, None, None, None, 0.0, [True] * 4, is_causal
    got = references.run(call(aten._scaled_dot_product_efficient_attention_backward.default, out.cos(), *inputs, *rest))
    torch.testing.assert_close([got[index] for index in "012"], grads)


def test_the_reference_of_rms_norm():
    x, weight = random(3, 2, 8).requires_grad_(), random(8).requires_grad_()
    out = torch.rms_norm(x, [8], weight, 0.0)
    rstd = x.square().mean(-1, keepdim=True).rsqrt()
    got = references.run(call(aten._fused_rms_norm_backward.default, out.cos(), x, [8], rstd, weight, [True, True]))
    torch.testing.assert_close([got["0"], got["1"]], torch.autograd.grad(out, (x, weight), out.cos()))


def test_the_reference_of_cudnns_lstm_takes_weights_as_columns():
    layer, x, state = torch.nn.LSTM(3, 4, 2).double(), random(5, 2, 3), random(2, 2, 4)
    weights = [each.detach().view(-1, 1) for each in layer.parameters()]
    options = 2, 4, 0, 2, False, 0.0, True, False, [], None
    got = references.run(call(aten._cudnn_rnn.default, x, weights, 4, None, state, state, *options))
    torch.testing.assert_close(got["0"], layer(x, (state, state))[0])
