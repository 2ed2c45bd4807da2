import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from . import GPU_TARGETS
from ._known import titles
from ._survey import is_device_only, survey

# What CUDA's runtime offers to device code, under any vendor's prefix, so that the report outlasts the renaming.
_CALLS = (
    "DeviceGetAttribute DeviceSynchronize EventCreateWithFlags EventDestroy EventRecord Free GetDevice GetErrorName "
    "GetErrorString GetLastError GraphLaunch Malloc MemcpyAsync MemsetAsync PeekAtLastError StreamCreateWithFlags "
    "StreamDestroy StreamWaitEvent"
)
_NAMES = frozenset(f"{prefix}{call}".encode() for call in _CALLS.split() for prefix in ("cuda", "hip", "musa"))


@cpp_rule("dynamic-parallelism", targets=GPU_TARGETS, triggers=[], safety=Safety.MANUAL)
def dynamic_parallelism(file: CppFile) -> Iterator[Finding]:
    """Reports device code that launches a kernel or calls the runtime.

    HIP has no runtime on the device, and none is known for MUSA.

    Reported:
    ```cpp
    __global__ void parent(float* x) { child<<<1, 32>>>(x); }
    ```
    """
    if not survey(file).has_device_code:
        return
    launches = [launch.span() for launch in re.finditer(rb"<<<", file.code)]
    for span in (*launches, *map(file.span, file.find(_NAMES))):
        if is_device_only(file, span[0]) and (vendors := survey(file).live(span[0])):
            message = f"on {titles(vendors)} device code cannot launch kernels or call the runtime"
            yield file.report(span, message, "return to the host, and do it from there", blocker=True)
