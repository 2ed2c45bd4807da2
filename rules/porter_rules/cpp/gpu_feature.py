import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from .._facts.hardware import gpus_of
from .._facts.targets import CPP_TARGETS
from ._declared import declared
from ._uses import cuda_uses

_REMEDY = "use plain memory there, or name the GPUs that you build for in the `gpus` setting"


@cpp_rule("gpu-feature", targets=CPP_TARGETS, triggers=["tex", "surf"], safety=Safety.MANUAL)
def gpu_feature(file: CppFile) -> Iterator[Finding]:
    """Reports a builtin that the vendor has, and the target's GPU does not.

    gfx90a cannot gather from a texture, or read one by level or gradient. gfx942 and gfx950 have no textures or
    surfaces. Such code does not compile for them. Each builtin is reported once in a file. The `gpus` setting names
    the GPUs.

    Reported:
    ```cpp
    __device__ float blurred(cudaTextureObject_t image, float x, float y) { return tex2DLod<float>(image, x, y, 2); }
    ```
    """
    found = cuda_uses(file)
    gpus = [(vendor, *each) for vendor in sorted(found.vendors) for each in gpus_of(file.options, vendor).items()]
    for name in sorted(name for name in file.words if name.startswith((b"tex", b"surf"))):
        lacking = [(vendor, title) for vendor, title, gpu in gpus if re.fullmatch(gpu.lacks, name.decode("latin-1"))]
        for word in file.each(name) if lacking and not declared(file, name) else ():
            is_call = file.after(word.end).text in (b"(", b"<") and file.before(word.start).text not in (b".", b"->")
            if is_call and (titles := [title for vendor, title in lacking if vendor in found.live(word.start)]):
                yield file.report(word, f"{' and '.join(titles)} cannot run `{name.decode()}`", _REMEDY, blocker=True)
                break
