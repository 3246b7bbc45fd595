gale_add_own_provider(cutlass KERNELS gemm.cpp)

find_path(GALE_CUTLASS_INCLUDE_DIR cutlass/gemm/device/gemm_universal_adapter.h HINTS ENV CONDA_PREFIX
          PATH_SUFFIXES include DOC "The folder that holds CUTLASS's cutlass/ and cute/")
if(NOT GALE_CUTLASS_INCLUDE_DIR OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  return()
endif()

# GPUs after Hopper compile Ampere's PTX as they load it.
set(targets_ampere -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_90,code=sm_90
                   -gencode=arch=compute_80,code=compute_80)
set(targets_hopper -gencode=arch=compute_90a,code=sm_90a)
foreach(name IN ITEMS ampere hopper)
  add_custom_command(
    OUTPUT ${name}.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20 -O3 -DNDEBUG --expt-relaxed-constexpr ${targets_${name}}
            -Xcompiler=-fPIC,-fvisibility=hidden -isystem ${GALE_CUTLASS_INCLUDE_DIR}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu -o ${name}.o
    DEPENDS ${name}.cu epilogue.cuh product.hpp ${GALE_CUTLASS_INCLUDE_DIR}/cutlass/version.h
    COMMENT "Compiling CUTLASS's kernels for ${name}"
    VERBATIM)
endforeach()
gale_add_own_provider(cutlass_cuda SOURCES choose.cpp ampere.o hopper.o LIBRARIES CUDA::cudart CUDA::cuda_driver)
# The default search path would include the toolkit's stub of the driver, which would then hide the real one.
set_target_properties(gale_cutlass_cuda PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH OFF
                                                   INSTALL_RPATH "$ORIGIN/..;${CUDAToolkit_LIBRARY_DIR}")
