"""How a CUDA name is spelled in MUSA. `known_names.txt` says whether the result exists."""

import re

_EXCEPTIONS = {
    "CUBLAS_STATUS_NOT_SUPPORTED": "MUBLAS_STATUS_NOT_IMPLEMENTED",
    "__nv_half": "__half",
    "curandStatePhilox4_32_10_t": "murand_state_philox4x32_10",
    "nv_bfloat16": "__mt_bfloat16",
    "nv_bfloat162": "__mt_bfloat162",
    "nv_half": "__half",
}
# The first that fits decides.
_PREFIXES = {
    "__nv_cvt_": "__musa_cvt_",
    "__nv_": "__mt_",
    "__NV_": "__MT_",
    "make_cu": "make_mu",
    "nccl": "mccl",
    "NCCL": "MCCL",
    "nv": "mt",
    "NV": "MT",
    "cu": "mu",
    "CU": "MU",
}
_CUDA = {"cuda": "musa", "Cuda": "Musa", "CUDA": "MUSA"}


def musa_name(name: str) -> str:
    """The name that MUSA gives, or would give, to a CUDA name."""
    if name in _EXCEPTIONS:
        return _EXCEPTIONS[name]
    name = with_musa(name)
    return next((new + name[len(old) :] for old, new in _PREFIXES.items() if name.startswith(old)), name)


def with_musa(text: str) -> str:
    """`text` with each "cuda" turned into "musa", in the same case."""
    return re.sub("cuda|Cuda|CUDA", lambda word: _CUDA[word.group()], text)
