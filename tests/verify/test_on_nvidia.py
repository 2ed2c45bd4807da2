"""No false alarm on real kernels."""

import shutil

import pytest

from tests.support.command import ROOT

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.mark.parametrize("precision", ["float32", "tf32", "bfloat16"])
@pytest.mark.parametrize("sample", ["gpt", "cnn", "lstm", "unet"])
def test_a_sample_is_sound_and_its_recording_is_accepted_on_the_cpu(verify, tmp_path, sample, precision):
    shutil.copy(ROOT / "samples" / sample / "train.py", tmp_path)
    program = shutil.copy(ROOT / "tests/fixtures/verify/precisions.py", tmp_path)
    done = verify(program, precision, on=None)
    assert (done.status, done.found, done.seen["sent_to_cpu"]) == (0, [], [])
    assert bool(done.seen["tf32"]) == (precision == "tf32")
    assert verify("--record", "trace", program, precision, on=None).status == 0
    done = verify("--against", "trace", program, precision, on=None, CUDA_VISIBLE_DEVICES="")
    assert (done.status, done.found) == (0, [])
