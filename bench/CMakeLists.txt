find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_package(CUDAToolkit QUIET)
find_program(GALE_BENCH_GCC g++ REQUIRED)
find_library(GALE_BENCH_LIBOMP omp HINTS /usr/lib/llvm-22/lib REQUIRED)

add_library(gale_bench_plain_gpu STATIC baselines/plain_gpu.cpp)
set_target_properties(gale_bench_plain_gpu PROPERTIES
  POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(gale_bench_plain_gpu PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gale_bench_plain_gpu PUBLIC gale_warnings fmt::fmt)

add_library(gale_bench_common STATIC
  baseline_run.cpp check.cpp problem.cpp timing.cpp baselines/opencl.cpp baselines/openmp.cpp)
gale_add_kernels(gale_bench_common workloads/vectors.cpp)
set_target_properties(gale_bench_common PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(gale_bench_common PRIVATE CL_TARGET_OPENCL_VERSION=120)
target_link_libraries(gale_bench_common
  PUBLIC gale::gale gale_bench_plain_gpu Threads::Threads PRIVATE OpenCL::OpenCL ${CMAKE_DL_LIBS})

add_executable(gale_bench export.cpp harness.cpp host_access.cpp main.cpp report.cpp supervisor.cpp)
gale_add_kernels(gale_bench
  workloads/compute.cpp workloads/dense.cpp workloads/graphs.cpp workloads/memory.cpp workloads/neighbourhood.cpp
  workloads/others.cpp)
target_link_libraries(gale_bench PRIVATE gale_bench_routines CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(gale_overhead overhead/main.cpp overhead/tiny_tasks.cpp)
gale_add_kernels(gale_overhead
  overhead/batches.cpp overhead/first_executions.cpp overhead/long_graphs.cpp overhead/transfers.cpp)
target_link_libraries(gale_overhead PRIVATE gale_bench_common CLI11::CLI11)

# Baselines that need this processor or a driver are modules, which gale_bench loads from here when it wants them.
set(module_directory ${PROJECT_BINARY_DIR}/lib/gale_bench)

# -ffast-math stays off the link lines: there it would make the whole process flush denormals.
set(openmp_flags -O3 -march=native -ffast-math -fopenmp -fvisibility=hidden)

add_library(gale_bench_openmp_clang MODULE)
gale_add_kernels(gale_bench_openmp_clang baselines/openmp_loops.cpp) # It holds none, but so Clang compiles it.
set_target_properties(gale_bench_openmp_clang PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${module_directory})
target_compile_options(gale_bench_openmp_clang PRIVATE ${openmp_flags})
target_include_directories(gale_bench_openmp_clang PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(gale_bench_openmp_clang PRIVATE gale_warnings ${GALE_BENCH_LIBOMP})

set(gcc_module ${module_directory}/libgale_bench_openmp_gcc.so)
add_custom_command(OUTPUT ${gcc_module}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${module_directory}
  COMMAND ${GALE_BENCH_GCC} -std=c++23 ${openmp_flags} -fPIC -I${CMAKE_CURRENT_SOURCE_DIR}
          -c ${CMAKE_CURRENT_SOURCE_DIR}/baselines/openmp_loops.cpp -o openmp_loops_gcc.o
  COMMAND ${GALE_BENCH_GCC} -shared -fopenmp openmp_loops_gcc.o -o ${gcc_module}
  DEPENDS baselines/openmp_loops.cpp baselines/openmp_loops.hpp shape.hpp
  BYPRODUCTS openmp_loops_gcc.o
  COMMENT "Building the OpenMP baselines with GCC"
  VERBATIM)
add_custom_target(gale_bench_openmp_gcc DEPENDS ${gcc_module})
add_dependencies(gale_bench gale_bench_openmp_clang gale_bench_openmp_gcc)

if(TARGET CUDA::cuda_driver AND TARGET CUDA::nvrtc AND TARGET CUDA::cublas)
  add_library(gale_bench_cuda MODULE baselines/cuda.cpp)
  target_link_libraries(gale_bench_cuda PRIVATE gale_bench_plain_gpu CUDA::cuda_driver CUDA::nvrtc CUDA::cublas)
  # The default search path would include the toolkit's stub of the driver, which would then hide the real one.
  set_target_properties(gale_bench_cuda PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${module_directory} BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR}")
  add_dependencies(gale_bench gale_bench_cuda)
  add_dependencies(gale_overhead gale_bench_cuda)
endif()

# Debian's interpreter, because it has the packages of scripts/setup.
add_test(NAME bench.compare COMMAND /usr/bin/python3 -B -m unittest compare.test_compare
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_subdirectory(checks)
add_subdirectory(libraries/tensor_cores)
add_subdirectory(libraries/algorithms)
add_subdirectory(libraries/vendor)
if(TARGET gale_mpi)
  add_subdirectory(libraries/mpi)
endif()
