from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="rms-norm",
    version="1.0",
    ext_modules=[
        CUDAExtension(
            "rms_norm_cuda",
            ["csrc/rms_norm.cpp", "csrc/rms_norm_kernel.cu"],
            extra_compile_args={
                "cxx": ["-O2"],
                "nvcc": ["-O3", "--expt-relaxed-constexpr", "-lineinfo", "-DROW_THREADS=256"],
            },
        )
    ],
    cmdclass={"build_ext": BuildExtension},
)
