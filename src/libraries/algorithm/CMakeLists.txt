gale_add_own_provider(algorithm KERNELS operations.cpp kernels.cpp)
gale_add_own_provider(algorithm_tbb SOURCES tbb.cpp LIBRARIES TBB::tbb)

if(TARGET CUDA::cudart AND CUDAToolkit_NVCC_EXECUTABLE)
  set(GALE_CUB_ARCHITECTURES 75 90 CACHE STRING "The GPUs that CUB is compiled for. Newer ones compile the PTX of these")
  set(targets ${GALE_CUB_ARCHITECTURES})
  list(TRANSFORM targets REPLACE "^.+$" "--generate-code=arch=compute_\\0,code=[compute_\\0,sm_\\0]")
  add_custom_command(OUTPUT cub_calls.o
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O1 -DNDEBUG ${targets}
            -Xcompiler=-fPIC,-fvisibility=hidden -c ${CMAKE_CURRENT_SOURCE_DIR}/cub_calls.cu -o cub_calls.o
    DEPENDS cub_calls.cu cub_calls.hpp
    COMMENT "Compiling CUB"
    VERBATIM)
  gale_add_own_provider(algorithm_cub SOURCES cub.cpp cub_calls.o LIBRARIES CUDA::cudart)
endif()
