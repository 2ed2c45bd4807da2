file(GLOB SOURCES *.cu)
add_executable(saxpy ${SOURCES})
target_compile_options(saxpy PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-lineinfo>)
target_link_libraries(saxpy PRIVATE CUDA::cudart)
