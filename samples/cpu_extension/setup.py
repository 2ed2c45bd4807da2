from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension

setup(
    name="running",
    ext_modules=[CppExtension("running", ["running.cpp"], extra_compile_args=["-O0", "-g0"])],
    cmdclass={"build_ext": BuildExtension},
    py_modules=[],
)
