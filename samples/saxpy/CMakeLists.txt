cmake_minimum_required(VERSION 3.21)
project(saxpy LANGUAGES CXX CUDA)

find_package(CUDAToolkit 11.0 REQUIRED)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_FLAGS "${CMAKE_CUDA_FLAGS} --expt-relaxed-constexpr -Xcompiler -Wall,-DBLOCK=128")

add_subdirectory(src)
