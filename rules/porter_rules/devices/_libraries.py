"""What libraries, and the names that programmers choose, say about a string."""

import sys
from enum import Enum

from .._vendor_tests import RIVAL_WORDS, words
from ._foreign import OWN_DEVICES


class Library(Enum):
    """What a library does with `"cuda"`."""

    TORCH = "torch"
    """Hands it to torch."""
    FOREIGN = "foreign"
    """Has devices of its own, and knows no other stack's name."""
    TEXT = "text"
    """Prints it, stores it or makes a path of it."""
    PLUMBING = "plumbing"
    """May hand it on to any code."""
    UNKNOWN = "unknown"


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


BUILT_ON_TORCH = _names("""
    torch torchvision torchaudio torchtext torchdata torchao torchtune torchrl torchmetrics torchinfo torchsummary
    tensordict functorch accelerate audiocraft basicsr bert_score botorch captum clip compel datasets demucs
    detectron2 dgl diffusers e3nn einops encodec facenet_pytorch facexlib fairscale fairseq fastai fla flair gfpgan
    gpytorch ignite kornia liger_kernel lightning lightning_fabric lpips megatron mmcv mmdet mmengine mmseg monai
    open_clip optimum peft pyannote pyiqa pyro pytorch3d pytorch_lightning safetensors sam2 segment_anything
    segmentation_models_pytorch sentence_transformers skorch speechbrain stable_baselines3 timm torch_geometric
    transformer_lens transformers trl TTS ultralytics whisper
""")
_OTHER_FOREIGN = _names("av cuda cutlass cv2 decord faiss numba nvidia pynvml pyopencl spacy tilelang triton")
_TEXT = _names("""
    absl argparse builtins click ctypes distutils glob gradio importlib io json logging loguru matplotlib mlflow numpy
    os pandas pathlib platform pprint pytest re rich setuptools shlex shutil streamlit subprocess sys sysconfig tqdm
    typer unittest wandb warnings yaml
""")
_PLUMBING = _names("attr attrs fire hydra joblib ml_collections omegaconf pydantic ray typing_extensions")

_DEVICE_WORDS = _names("dev device devices")
_DEVICE_SUFFIXES = _names("arg choices id ids list map name names opt options spec str string type types")
_SETTINGS = _names("arg args arguments cfg conf config configs flags hp hparams hps ns opt options opts settings")
_DEVICE_VALUES = _names("auto cpu cuda default disk gpu meta none") | {"", *RIVAL_WORDS}


def kind_of(dotted: str) -> Library:
    """The kind of library that a dotted name belongs to."""
    top = dotted.partition(".")[0]
    if top in BUILT_ON_TORCH:
        return Library.TORCH
    if top in OWN_DEVICES or top in _OTHER_FOREIGN:
        return Library.FOREIGN
    if top in _TEXT:
        return Library.TEXT
    return Library.PLUMBING if top in _PLUMBING or top in sys.stdlib_module_names else Library.UNKNOWN


def names_device(name: str) -> bool:
    """Whether a variable, key or option is called what a device is: `device`, `DEVICE_TYPE`, `--eval-device`."""
    parts = words(name)
    if parts[-2:] == ("map", "location"):
        return True
    while parts and parts[-1] in _DEVICE_SUFFIXES:
        parts = parts[:-1]
    return bool(parts) and (parts[-1] in _DEVICE_WORDS or (parts[0] == "device" and len(parts) == 2))


def names_settings(name: str) -> bool:
    """Whether an object is called what parsed arguments and configurations are: `args`, `train_cfg`."""
    return not _SETTINGS.isdisjoint(words(name)[-1:])


def may_be_device(text: str) -> bool:
    """Whether a string can stand where a device does. `"triton"` cannot, so a `"cuda"` beside it is a label."""
    kind = text.partition(":")[0].lower()
    return kind in _DEVICE_VALUES or not any(map(str.isalpha, kind))
