"""When a helper uses its kernel, and when torch's operator."""

import sys
from importlib import import_module

import pytest
import torch

from tests.support.runtime_copy import load_runtime


def programs_used(prt, device):
    x = prt.ops.full((3,), 2.0, device=device)
    prt.ops.zero_(x[:1])
    assert prt.isfinite(prt.log_(x)).tolist() == [False, True, True]
    return [job.program for job in prt.launches]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("mode", "lacks", "used"),
    [
        ("", [], []),
        ("auto", ["float64"], []),
        ("", ["zero_"], ["fill"]),
        ("", ["fill_"], ["fill", "fill"]),
        ("", ["log_", "isfinite"], ["log_", "isfinite"]),
        ("never", ["fill_", "log_", "isfinite"], []),
        ("Always", [], ["fill", "fill", "log_", "isfinite"]),
    ],
)
def test_a_kernel_runs_where_the_stack_lacks_the_operator(load, device, mode, lacks, used):
    assert programs_used(load(lacks, mode), device) == used


@pytest.mark.parametrize(("vendor", "used"), [("txda", True), ("gcu", False), ("npu", False), ("mlu", False)])
def test_each_vendor(load, device, vendor, used):
    prt = load(import_module(f"porter_runtime.backends.{vendor}").BACKEND.lacks, "")
    assert prt.ops.full((2,), 2**53 + 1, device=device).tolist() == [2**53 + 1] * 2
    assert bool(prt.launches) == used


def test_with_sound_operators_the_functions_are_torchs_and_triton_is_not_needed(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with load_runtime(PORTER_BACKEND="cpu", PORTER_KERNELS="") as prt:
        assert prt.ops.zeros is torch.zeros
        assert prt.isfinite(prt.log_(prt.ops.fill_(torch.empty(1), 1))).item()


def test_triton_is_asked_for_at_the_first_launch(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)
    with load_runtime(PORTER_BACKEND="cpu", PORTER_KERNELS="always") as prt:
        assert prt.ops.zeros(0).shape == (0,)
        with pytest.raises(prt.UnsupportedError, match=r"need Triton.*PORTER_KERNELS=never"):
            prt.ops.zeros(1)


@pytest.mark.usefixtures("device")
def test_the_cpu_needs_the_interpreter():
    with (
        load_runtime(PORTER_BACKEND="cpu", PORTER_KERNELS="always", TRITON_INTERPRET="0") as prt,
        pytest.raises(prt.UnsupportedError, match="TRITON_INTERPRET=1"),
    ):
        prt.ops.zeros(1)


def test_a_mistyped_setting_is_an_error():
    with load_runtime(PORTER_BACKEND="cpu", PORTER_KERNELS="on") as prt, pytest.raises(ValueError, match="always"):
        prt.ops.zeros(1)
