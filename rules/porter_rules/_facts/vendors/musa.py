"""Moore Threads' MUSA. The names are from torch_musa 2.7.1 and the `__init__.py` of 2.13.0.post1."""

from ..runtime import tables
from ..torch_cuda import COMMON_CPP_NAMES
from ..vendor import OCP_FP8, Dialect, Gpu, Plugin, Toolchain, Vendor
from ._musa_names import musa_header, musa_macro, musa_name, with_musa

_NAMES = """
    CUDAGraph CUDAPluggableAllocator Event ExternalStream MemPool MemPoolContext OutOfMemoryError Stream StreamContext
    can_device_access_peer change_current_allocator cudart current_blas_handle current_device current_stream
    default_stream device device_count device_of empty_cache get_allocator_backend get_arch_list get_device_capability
    get_device_name get_device_properties get_rng_state get_rng_state_all graph graph_pool_handle initial_seed
    ipc_collect is_available is_bf16_supported is_current_stream_capturing is_initialized is_tf32_supported
    make_graphed_callables manual_seed manual_seed_all max_memory_allocated max_memory_reserved mem_get_info
    memory_allocated memory_reserved memory_snapshot memory_stats memory_stats_as_nested_dict memory_summary
    reset_accumulated_memory_stats reset_max_memory_allocated reset_max_memory_cached reset_peak_memory_stats seed
    seed_all set_device set_per_process_memory_fraction set_rng_state set_rng_state_all set_stream stream synchronize
    use_mem_pool
    _DeviceGuard _dump_snapshot _exchange_device _maybe_exchange_device _record_memory_history _set_allocator_settings
    _sleep _snapshot
"""
# What follows `_cuda_` in the names that torch_musa 2.7.1 has, or that the runtime supplies.
_BINDINGS = """
    CUDAAllocator CUDAAllocator_AllocatorState attach_out_of_memory_observer beginAllocateCurrentStreamToPool
    beginAllocateCurrentThreadToPool beginAllocateToPool canDeviceAccessPeer changeCurrentAllocator
    checkPoolLiveAllocations cudaCachingAllocator_raw_delete cudaCachingAllocator_set_allocator_settings customAllocator
    emptyCache endAllocateCurrentStreamToPool endAllocateToPool exchangeDevice getAllocator getAllocatorBackend
    getArchFlags getCheckpointState getCurrentBlasHandle getCurrentRawStream getCurrentStream getDefaultStream getDevice
    getDeviceCount init ipc_collect isCurrentStreamCapturing isHistoryEnabled isInBadFork maybeExchangeDevice
    memorySnapshot memoryStats record_memory_history record_memory_history_legacy releasePool
    resetAccumulatedMemoryStats resetPeakMemoryStats setCheckpointPoolState setDevice setMemoryFraction setStream sleep
    synchronize
"""
_PROPERTIES = "is_integrated is_multi_gpu_board major minor multi_processor_count name total_memory warp_size"
_SINCE_2_13 = ("get_gencode_flags", "get_stream_from_external", "get_sync_debug_mode", "set_sync_debug_mode")
# torch_musa declares each of these with MUSA in the place of CUDA.
_RESPELT = """
    AT_CUDA_CHECK AT_CUDA_DRIVER_CHECK C10_CUDA_API C10_CUDA_CHECK C10_CUDA_CHECK_WARN C10_CUDA_DRIVER_CHECK
    C10_CUDA_ERROR_HANDLED C10_CUDA_IGNORE_ERROR C10_CUDA_KERNEL_LAUNCH_CHECK CUDACachingAllocator CUDAGeneratorImpl
    OptionalCUDAGuard OptionalCUDAStreamGuard PhiloxCudaState REGISTER_CUDA_DISPATCH TORCH_CUDABLAS_CHECK
    aoti_torch_get_current_cuda_stream c10_cuda_check_implementation createCUDAGenerator getCUDADeviceAllocator
    getCurrentCUDABlasHandle getCurrentCUDABlasLtHandle getCurrentCUDAStream getDefaultCUDAGenerator
    getDefaultCUDAStream philox_cuda_state setCurrentCUDAStream torch_cuda_stream_synchronize
    torch_get_cuda_stream_from_pool torch_get_current_cuda_blas_handle torch_set_current_cuda_stream
"""
_LACKING = """
    AT_CUDA_NVRTC_CHECK AT_CUDNN_CHECK C10_CUDA_CLEAR_ERROR CUDAGuardHandle CUDAStreamGuardHandle THCState THCudaCheck
    TORCH_CUDASPARSE_CHECK aoti_torch_create_cuda_guard aoti_torch_create_cuda_stream_guard
    aoti_torch_delete_cuda_guard aoti_torch_delete_cuda_stream_guard aoti_torch_device_type_cuda
    getCurrentCUDASolverDnHandle getCudaDataType ScalarTypeToCudaDataType STD_CUDA_CHECK STD_CUDA_KERNEL_LAUNCH_CHECK
"""
_GPU = Gpu(128, None, triton_lacks=tables.TRITON_LACKS["musa"] | {"float8e4b15", "float8e4nv", "num_ctas"})
_AS_CXX = "CMake has no MUSA language: make mcc the C++ compiler, and give .cu files `LANGUAGE CXX` and `-x musa`"

VENDOR = Vendor(
    "musa",
    "MUSA",
    "Moore Threads: portable Python with MUSA's workarounds, and MUSA's names in C++",
    Dialect(
        prefixes=("musa", "mu"),
        compiler_macro="__MUSACC__",
        build_macro="USE_MUSA",
        macro_words=("MUSA", "MTGPU", "MTHREADS"),
        runtime_headers=("musa.h", "musa_runtime.h"),
        name=musa_name,
        header=musa_header,
        macro=musa_macro,
        lanes="128 lanes on MUSA up to architecture 220",
        architectures={"800": 220, "900": 310},
        suffixes=(".mu", ".muh"),
        own_names="mu(?:blas|rand|fft|[A-Z])|MU|mccl|mt_",
        instead={
            "libcu++": "try the same name in `musa::`",
            "CUTLASS": "port it to MUTLASS",
            "tensor-core code": "try `mtmusa::wmma`, whose shapes differ",
        },
        gpus={
            "mp_22": _GPU,
            "mp_21": _GPU._replace(shared_kib=28),
            "mp_31": Gpu(32, None, fp8=OCP_FP8, triton_lacks=tables.TRITON_LACKS["musa"] | {"num_ctas"}),
        },
    ),
    Toolchain(
        tables.COMPILERS["musa"],
        home="/usr/local/musa",
        home_variable="MUSA_HOME",
        architecture_flag="--offload-arch=mp_22",
        mention="musa|mcc",
        knows_cu_files=False,
        cmake_names=(
            (r"CUDAToolkit_(FOUND|INCLUDE_DIRS|LIBRARY_DIR|BIN_DIR)", r"MUSAToolkit_\1"),
            (r"CUDA::cuda(rt|rt_static|_driver)", r"MUSA::musa\1"),
            (r"CUDA::cu(blas|blas_static|rand|fft|sparse|solver)", r"MUSA::mu\1"),
            *(
                (f"(?i)cuda_{name}", f"musa_{name}")
                for name in ("add_library", "add_executable", "include_directories")
            ),
            (r"CUDA_NVCC_FLAGS", "MUSA_MCC_FLAGS"),
            (r"CUDA_(FOUND|LIBRARIES|INCLUDE_DIRS)", r"MUSA_\1"),
        ),
        cmake_packages={"CUDAToolkit": "MUSAToolkit", "CUDA": "MUSA"},
        cmake_remedies=(
            (r"\w*ARCH(ITECTURES|_LIST)", "pass mcc `--offload-arch=mp_22`, or the number of your GPU"),
            (r"CUDA|CMAKE_CUDA\w*|CUDA_STANDARD\w*|cuda_std_\d+|.*\.cu", _AS_CXX),
        ),
        cmake_modules=True,
        build_words=("musa_extension",),
        monitor="mthreads-gmi",
    ),
    Plugin(
        "torch_musa",
        collectives=tables.COMPILERS["musa"].libraries["nccl"],
        names=frozenset(_NAMES.split()),
        bindings=frozenset(_BINDINGS.split()),
        properties=frozenset(_PROPERTIES.split()),
        later_names=dict.fromkeys(_SINCE_2_13, "2.13"),
        cpp_names={
            **{name: with_musa(name) for name in (*_RESPELT.split(), *COMMON_CPP_NAMES)},
            **dict.fromkeys(_LACKING.split()),
            "TORCH_CUSOLVER_CHECK": "TORCH_MUSOLVER_CHECK",
        },
        kernels=("isfinite",),
    ),
    variables=tables.MUSA_VARIABLES,
    architectures_variable="TORCH_MUSA_ARCH_LIST",
    packages={
        **dict.fromkeys(("pytorch3d", "torch_scatter", "torch_sparse"), "install Moore Threads' fork of it"),
        "mmcv.ops": "build mmcv from source, with torch_musa installed",
    },
    capabilities="MUSA's capabilities are (2, 1), (2, 2) and (3, 1), so a test on NVIDIA's scale is silently false",
    rank=1,
)
