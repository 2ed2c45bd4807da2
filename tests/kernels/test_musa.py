"""`log_`, `isfinite` and the kernels on the `musa` test device."""

import pytest

from tests.support import musa


def test_the_workarounds_need_no_kernel():
    program = """
        import sys
        from math import inf, nan

        import pytest, torch
        import porter_runtime as prt

        def both(x):
            return prt.isfinite(prt.log_(x * 1))

        a = torch.tensor([2.0, 4.0], dtype=torch.float64, device="musa:1", requires_grad=True)
        with pytest.raises(RuntimeError, match="Double"):
            (a * 1).log_()
        y = a * 1
        assert prt.log_(y) is y
        y.sum().backward()
        assert a.grad.tolist() == [0.5, 0.25]

        for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
            x = torch.tensor([1, -inf, inf, nan, torch.finfo(dtype).min], dtype=dtype, device="musa:1")
            result = prt.isfinite(x.requires_grad_())
            assert (result.tolist(), result.device) == ([True, False, False, False, True], x.device)
        assert "triton" not in sys.modules

        x = torch.tensor([1.0, 0.0], dtype=torch.float64, device="musa")
        assert torch.jit.script(both)(x).tolist() == [True, False]
        assert torch.compile(both, fullgraph=True, backend="eager")(x).tolist() == [True, False]
        assert torch.musa._faults.blocking_calls == []

        assert prt.isfinite(torch.tensor([complex(3e38, 3e38)], device="musa")).item()
        assert torch.musa._faults.blocking_calls == ["isfinite"]
    """
    musa.run(program, version=musa.OLD, env={"PORTER_KERNELS": ""})


def test_kernels_run_on_the_tensors_own_card():
    pytest.importorskip("triton", minversion="3.3", reason="an older interpreter has no hooks")
    program = """
        import torch
        import porter_runtime as prt
        from porter_runtime.kernels import programs

        cards = []
        for program in (programs.fill, programs.log_, programs.isfinite):
            program.add_pre_run_hook(lambda *args, **options: cards.append(torch.musa.current_device()))

        x = prt.log_(prt.ops.ones(3, device="musa:1"))
        assert x.tolist() == [0, 0, 0] and prt.isfinite(x).device == x.device
        assert cards == [1, 1, 1] and torch.musa.current_device() == 0

        assert prt.log_(prt.ops.ones(2, dtype=torch.float64, device="musa")).tolist() == [0, 0]
        assert prt.ops.ones(1).tolist() == [1]
        assert cards == [1, 1, 1, 0], "the float64 logarithm and the host tensor get no kernel"
    """
    musa.run(program, version=musa.OLD, env={"PORTER_KERNELS": "always", "TRITON_INTERPRET": "1"})
