import re
from collections.abc import Iterator

from porter.rule import CppFile, Finding, Safety, cpp_rule

from .._facts.cpp_names import known_names
from .._facts.hardware import version_of
from .._facts.targets import HIP_TARGETS
from .._facts.vendors import ROCM
from ._includes import cuda_includes
from ._lanes import with_wide_masks
from ._uses import cuda_uses

# The first folder of a header, the package that has it, and what the build must add.
_PACKAGES = {
    "hipblas": "hipBLAS, and link with `-lhipblas` (before ROCm 7, also define `HIPBLAS_V2`)",
    "hipblaslt": "hipBLASLt, and link with `-lhipblaslt`",
    "hipcub": "hipCUB",
    "hipfft": "hipFFT, and link with `-lhipfft`",
    "hiprand": "hipRAND, and link with `-lhiprand`",
    "hipsolver": "hipSOLVER, and link with `-lhipsolver`",
    "hipsparse": "hipSPARSE, and link with `-lhipsparse`",
    "omp.h": "clang's OpenMP, and link with `-fopenmp`",
    "rccl": "RCCL, and link with `-lrccl`",
    "roctracer": "ROCTracer, and link with `-lroctx64`",
    "thrust": "rocThrust",
}
_HEADERS_OF_HIP_6 = ("hip/hip_bf16.h", "hip/hip_fp8.h", "hip/hip_gl_interop.h", "hip/hip_math_constants.h")
_PROPERTIES_OF_HIP_6 = (
    b"accessPolicyMaxWindowSize asyncEngineCount canUseHostPointerForRegisteredMem clusterLaunch deviceOverlap "
    b"computePreemptionSupported globalL1CacheSupported gpuDirectRDMASupported hostNativeAtomicSupported "
    b"hostRegisterSupported ipcEventSupported localL1CacheSupported maxBlocksPerMultiProcessor maxSurface1D "
    b"maxSurface2D maxSurface3D maxTexture1DLayered maxTexture2DLayered maxTexture2DLinear memoryPoolsSupported "
    b"multiGpuBoardGroupID persistingL2CacheMaxSize reservedSharedMemPerBlock "
    b"singleToDoublePrecisionPerfRatio streamPrioritiesSupported surfaceAlignment unifiedAddressing"
)
# The releases whose headers were searched for the names of HIP 6 and 7.
_RELEASES = {6: (6, 2), 7: (7, 1)}
# HIP 6.2 has only AMD's own 8-bit formats.
_OPEN_FP8 = re.compile(r"(?i)e4m3|e5m2")
_THEN = "then name your release in the `toolkits` setting"


@cpp_rule("rocm-requirement", targets=HIP_TARGETS, triggers=[], safety=Safety.MANUAL)
def rocm_requirement(file: CppFile) -> Iterator[Finding]:
    """Reports what a ported file needs on ROCm besides HIP 5.2: a library's own package, or a newer HIP.

    The source needs no change. Each need is reported once in a file. Once the `toolkits` setting names a release,
    such as `rocm-6.4`, only what that release lacks is reported, as a blocker.

    Reported:
    ```cpp
    #include <cublas_v2.h>
    #include <cuda_bf16.h>
    ```
    """
    found = cuda_uses(file)
    if ROCM not in found.vendors:
        return
    paths = [((each.start, each.end), each.header.on(ROCM) or "") for each in cuda_includes(file)]
    # The generated header stands in for this one.
    paths = [(span, path) for span, path in paths if file.target == ROCM or "math_constants" not in path]
    paths += [((each.start, each.end), each.path) for each in file.preprocessor.includes]
    # A host compiler brings its own OpenMP.
    paths = [(span, path) for span, path in paths if path != "omp.h" or found.for_nvcc]
    packages: dict[str, tuple[int, int]] = {}
    newer: list[tuple[tuple[int, int], tuple[int, int]]] = []
    for span, path in sorted(paths):
        if path.partition("/")[0] in _PACKAGES and ROCM in found.live(span[0]):
            packages.setdefault(path.partition("/")[0], span)
        elif path in _HEADERS_OF_HIP_6 and ROCM in found.live(span[0]):
            newer.append((span, _RELEASES[6]))
    version = version_of(file.options, ROCM)
    # A whole release of ROCm has them all.
    for package, span in packages.items() if version is None else ():
        message = f"on ROCm this header comes from {_PACKAGES[package].partition(',')[0]}, which is not part of HIP"
        yield file.report(span, message, f"install {_PACKAGES[package]}; {_THEN}")

    shimmed = {site.word for site in found.shims}
    for site in found.uses(name for name, known in found.names.items() if known.hip > 5):
        if ROCM in site.live and site.word not in shimmed:
            release = (6, 3) if _OPEN_FP8.search(site.name) else _RELEASES[found.names[site.word.text].hip]
            newer.append((file.span(site.word), release))
    for site in found.pasted:
        if (
            ROCM in site.live
            and site.word not in shimmed
            and (major := known_names()[b"cuda" + site.word.text].hip) > 5
        ):
            newer.append((file.span(site.word), _RELEASES[major]))
    members = found.members(_PROPERTIES_OF_HIP_6, b"DeviceProp") + found.members(b"type", b"PointerAttribute")
    newer += [(file.span(word), _RELEASES[6]) for word in members if ROCM in found.live(word.start)]
    masked = [] if found.is_hip else with_wide_masks(file)
    newer += [(file.span(word), _RELEASES[7]) for word in masked if ROCM in found.live(word.start)]
    if newer:
        span, release = max(sorted(newer), key=lambda need: need[1])
        message = "on ROCm `{}` needs HIP {}.{}".format(file.text(span), *release)
        if version is None:
            yield file.report(span, message, f"build with that release or a later one; {_THEN}")
        elif version < release:
            remedy = "do without it there, or build with a later release than the `toolkits` setting names"
            yield file.report(span, message, remedy, blocker=True)
