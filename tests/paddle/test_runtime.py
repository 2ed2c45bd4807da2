"""What needs a process of its own: choosing the framework, checkpoints between the two, and several ranks."""

import socket
import sys
from importlib.util import find_spec
from unittest import mock

import pytest

from tests.support.runtime_copy import load_runtime


@pytest.mark.skipif(not find_spec("triton"), reason="needs triton")
def test_the_checks_that_run_inside_paddle(python):
    files = (f"tests/fixtures/paddle/{name}.py" for name in ("session", "host", "two_gpus"))
    arguments = "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *files
    assert " passed" in python(*arguments, backend="paddle", TRITON_INTERPRET="1", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")


PACKAGE = {
    "pkg/__init__.py": "",
    "pkg/helper.py": "import torch\n\n\ndef halves(x):\n    return x.split(2)\n",
    "pkg/main.py": """
        import sys

        from . import helper
        import torch

        print(type(torch.ones(1)).__module__, len(helper.halves(torch.ones(6))), "paddle" in sys.modules)
    """,
}


def test_paddle_needs_no_torch(python, ported):
    block = "import sys; sys.modules['torch'] = None; import pkg.main"
    assert python("-c", block, cwd=ported(PACKAGE)) == "paddle 3 True\n"


def test_torch_needs_no_paddle(python, ported):
    block = "import sys; sys.modules['paddle'] = None; import pkg.main; del sys.modules['paddle']"
    assert python("-c", block, cwd=ported(PACKAGE)).startswith("torch 3")


def test_a_host_that_is_already_on_torch_stays_there():
    with mock.patch.dict(sys.modules, torch=mock.Mock()), load_runtime(PORTER_BACKEND="") as runtime:
        sys.modules.pop("paddle", None)
        if not find_spec("paddle"):
            pytest.skip("needs paddlepaddle")
        finders = list(sys.meta_path)
        with pytest.warns(match="stays on torch"):
            assert runtime.prefer_paddle
        assert sys.meta_path == finders


@pytest.mark.parametrize("first", ["", "paddle.enable_compat(scope={'pkg'})"])
def test_real_torch_goes_on_working_beside_paddle(python, ported, first):
    host = f"""
import io, paddle, torch
kept = torch.ones(6)
{first}
import pkg.main
import torch.ao.quantization
torch.save(kept, io.BytesIO())
print(kept.sum(), type(torch.ones(1)).__module__)
"""
    assert python("-c", host, cwd=ported(PACKAGE)) == "paddle 3 True\ntensor(6.) torch\n"


def test_two_copies_of_the_runtime_share_one_torch(python, tmp_path):
    python("-m", "porter", "vendor", "rt", "--target", "paddle", cwd=tmp_path)
    host = """
import porter_runtime.prefer_paddle_v2, torch
import rt.prefer_paddle_v2, rt.compat, torch as again
print(again is torch, type(rt.compat.as_torch(torch.ones(1)).shape) is torch.Size)
"""
    assert python("-c", host, cwd=tmp_path) == "True True\n"


def test_an_older_copy_that_answers_for_torch_leaves_the_meanings(python, tmp_path):
    (tmp_path / "old/paddle").mkdir(parents=True)
    (tmp_path / "old/paddle/namespace.py").write_text("import sys, paddle\nsys.modules['torch'] = paddle\n")
    host = """
import porter_runtime.prefer_paddle_v2, old.paddle.namespace, torch
__torch_code__ = True
print(len(torch.ones([6]).split(2)))
"""
    assert python("-c", host, cwd=tmp_path) == "3\n"


def test_the_set_up_may_come_before_enable_compat(python):
    host = (
        "import porter_runtime.prefer_paddle_v2, paddle; paddle.enable_compat(); import torch; print(torch.__version__)"
    )
    assert python("-c", host).startswith("2.13.0+paddle")


def test_importing_torch_leaves_logging_to_the_program(python):
    program = """
import porter_runtime.prefer_paddle_v2, logging, sys, torch
logging.basicConfig(stream=sys.stdout, format="%(message)s")
logging.info("hidden")
logging.warning(type(torch.ones(1)).__module__)
"""
    assert python("-c", program) == "paddle\n"


def test_libraries_run_as_they_are_installed(python, tmp_path):
    if not all(map(find_spec, ("timm", "transformers", "fla"))):
        pytest.skip("needs timm, transformers and fla-core")
    suites = [
        "timm=test_efficientnet,test_vit",
        "transformers=llama,qwen3_next,led",
        "fla=gla.fused_recurrent_gla,simple_gla.naive.naive_chunk_simple_gla",
        "pretrained=distilbert/distilgpt2",
    ]
    printed = python("-m", "benchmarks.paddle_libraries", *suites, "--cache", tmp_path)
    assert [line.split(": ")[1] for line in printed.splitlines()] == [
        f"{count} of {count} match, 0 raise, 0 differ" for count in (2, 3, 2, 1)
    ]


CHECKPOINTS = {
    "swap.py": """
        import collections, pickle, sys
        import torch

        torch.manual_seed(0)
        model = torch.nn.Sequential(torch.nn.Conv1d(2, 2, 1), torch.nn.BatchNorm1d(2), torch.nn.ReLU()).eval()
        x = torch.randn(1, 2, 3)
        extras = [x[0].t()[1:], x.to(torch.bfloat16), x > 0, torch.tensor(7), torch.float16, x.shape, x.device]
        saved = {"state": model.state_dict(), "extras": extras, "weight": model[0].weight}
        for name in sys.argv[2:]:
            loaded = torch.load(name, map_location="cpu")
            assert torch.allclose(loaded["state"]["0.weight"], model[0].weight, atol=1e-6)
            assert not any(model.load_state_dict(loaded["state"])) and isinstance(loaded["weight"], torch.nn.Parameter)
            for mine, theirs in zip(extras[:4], loaded["extras"]):
                assert mine.dtype == theirs.dtype and torch.allclose(mine.float(), theirs.float(), atol=1e-6)
            assert loaded["extras"][4:] == extras[4:]
            print("read", name)
        if sys.argv[1] == "torch":
            torch.save(saved, "legacy", _use_new_zipfile_serialization=False)
            torch.save(model, "whole")
        else:
            assert torch.allclose(torch.load("whole", weights_only=False)(x), model(x))
            try:
                torch.load("whole")
            except pickle.UnpicklingError:
                print("refused")
        torch.save(saved, sys.argv[1])
    """
}


def test_checkpoints_pass_both_ways(python, ported):
    folder = ported(CHECKPOINTS)
    python("swap.py", "torch", cwd=folder, backend="cpu")
    read = python("swap.py", "paddle", "torch", "legacy", cwd=folder, backend="paddle")
    assert read == "read torch\nread legacy\nrefused\n"
    assert python("swap.py", "torch", "paddle", cwd=folder, backend="cpu") == "read paddle\n"


RANKS = {
    "ranks.py": """
        import copy, sys
        import torch
        import torch.distributed as dist
        from torch import nn


        def work(rank, port):
            dist.init_process_group("nccl", f"tcp://127.0.0.1:{port}", rank=rank, world_size=2)
            total, parts, objects = torch.tensor([rank + 1.0]), [torch.zeros(1), torch.zeros(1)], [None, None]
            dist.all_gather(parts, total)
            dist.all_reduce(total, dist.ReduceOp.AVG, async_op=True).wait()
            dist.all_gather_object(objects, "x" * rank)
            dist.reduce_scatter_tensor(share := torch.zeros(1), torch.tensor([1.0, 5.0]))
            assert (total.item(), [part.item() for part in parts], objects) == (1.5, [1, 2], ["", "x"])
            assert share.item() == [2, 10][rank]
            dist.recv(share, 0) if rank else dist.send(share, group_dst=1)
            assert share.item() == 2
            dist.broadcast(share.add_(rank), group_src=1)
            assert share.item() == 3

            torch.manual_seed(0)
            x, whole = torch.randn(2, 2, 4, 3), nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2), nn.Tanh())
            local = nn.SyncBatchNorm.convert_sync_batchnorm(copy.deepcopy(whole))
            nn.init.constant_(local[0].bias, 9.0) if rank else None
            wrapped = nn.parallel.DistributedDataParallel(local)
            with wrapped.no_sync():
                wrapped(x[0, rank]).mean().backward()
            wrapped(x[1, rank]).mean().backward()
            for batch in x:
                whole(batch.reshape(8, 3)).mean().backward()
            assert torch.allclose(local[0].weight.grad, whole[0].weight.grad, atol=1e-5)
            assert torch.allclose(local[1].running_var, whole[1].running_var)
            print(next(iter(wrapped.state_dict())))
            dist.destroy_process_group()


        if __name__ == "__main__":
            torch.multiprocessing.spawn(work, (sys.argv[1],), 2, start_method="fork")
    """
}


def test_two_ranks_average_their_gradients(python, ported):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    printed = python("ranks.py", port, cwd=ported(RANKS), backend="paddle", GLOO_SOCKET_IFNAME="lo")
    assert printed.count("module.0.weight") == 2
