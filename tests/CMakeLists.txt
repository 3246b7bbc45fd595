find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

# One ctest for each device. A program exits with 77 where its device is missing.
function(gale_add_device_test program label)
  add_test(NAME ${program}.${label} COMMAND ${program})
  set_tests_properties(${program}.${label} PROPERTIES ENVIRONMENT "GALE_CACHE_DIR=off;${ARGN}" SKIP_RETURN_CODE 77 LABELS ${label})
endfunction()

# PoCL's optimiser takes up to two thirds of its time, so the large suites go without it.
set(quick_pocl POCL_EXTRA_BUILD_FLAGS=-cl-opt-disable)

function(gale_add_device_tests program)
  gale_add_device_test(${program} cpu GALE_DEVICE=cpu)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    gale_add_device_test(${program} avx2 GALE_DEVICE=cpu GALE_CPU_MODEL=haswell)
  endif()
  gale_add_device_test(${program} pocl GALE_DEVICE=opencl:pocl ${quick_pocl})
  gale_add_device_test(${program} cuda GALE_DEVICE=cuda)
  gale_add_device_test(${program} nvidia_opencl GALE_DEVICE=opencl:nvidia)
endfunction()

add_library(gale_test_support STATIC support/on_device.cpp ${PROJECT_SOURCE_DIR}/src/backends/cuda/nvrtc.cpp)
target_include_directories(gale_test_support PUBLIC .)
target_link_libraries(gale_test_support PUBLIC gale::gale GTest::gmock gale_warnings PRIVATE gale_internal)

# The host's results are the reference, so it must not fuse. -O1 halves the time to build.
set(suite_flags -ffp-contract=off -O1)

# CMake's own precompiled headers would be GCC's. This object is one of Clang's, with the flags of an executable.
add_library(gale_test_precompiled OBJECT)
gale_add_kernels(gale_test_precompiled support/precompiled.cpp)
set_target_properties(gale_test_precompiled PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(gale_test_precompiled PRIVATE ${suite_flags} -fPIE -xc++-header -fpch-instantiate-templates)
target_link_libraries(gale_test_precompiled PRIVATE gale_test_support)
add_custom_target(gale_test_header DEPENDS $<TARGET_OBJECTS:gale_test_precompiled>) # Compiling waits only for such targets.
add_dependencies(gale_test_header gale_test_precompiled)

function(gale_add_suite folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(gale_test_${folder})
  gale_add_kernels(gale_test_${folder} ${sources})
  add_dependencies(gale_test_${folder} gale_test_header)
  target_compile_options(gale_test_${folder} PRIVATE ${suite_flags} -include-pch $<TARGET_OBJECTS:gale_test_precompiled>)
  target_link_libraries(gale_test_${folder} PRIVATE gale_test_support nlohmann_json::nlohmann_json)
endfunction()

foreach(folder IN ITEMS kernels data graphs)
  gale_add_suite(${folder})
  gale_add_device_tests(gale_test_${folder})
  gale_add_device_test(gale_test_${folder} checked GALE_DEVICE=cpu GALE_CHECKS=1)
  gale_add_device_test(gale_test_${folder} nvrtc GALE_DEVICE=cpu GALE_TEST_NVRTC=1)
endforeach()

# Barriers are where that optimiser has gone wrong.
gale_add_device_test(gale_test_kernels pocl_optimised GALE_DEVICE=opencl:pocl
                     GTEST_FILTER=WorkItems.*:SubGroups.*:Reductions.*:Schedules.*)

# Library tasks need all of the providers' modules. `gale_test_libraries --gtest_filter=...` runs some.
gale_add_suite(libraries)
add_dependencies(gale_test_libraries gale_providers)
gale_add_device_test(gale_test_libraries cpu GALE_DEVICE=cpu)
gale_add_device_test(gale_test_libraries checked GALE_DEVICE=cpu GALE_CHECKS=1)
gale_add_device_test(gale_test_libraries pocl GALE_DEVICE=opencl:pocl ${quick_pocl})
gale_add_device_test(gale_test_libraries cuda GALE_DEVICE=cuda)
gale_add_device_test(gale_test_libraries nvidia_opencl GALE_DEVICE=opencl:nvidia)

# Kernels behave the same however the program is compiled.
set(sample kernels/known_faults_test.cpp kernels/aggregates_test.cpp kernels/task_structure_test.cpp
           kernels/failures_test.cpp)
set(flags_debug -O0 -g)
set(flags_sanitized -O2 -fsanitize=address,undefined -fno-sanitize-recover=all)
foreach(build IN ITEMS debug sanitized)
  add_executable(gale_test_${build})
  gale_add_kernels(gale_test_${build} ${sample})
  target_compile_options(gale_test_${build} PRIVATE -ffp-contract=off ${flags_${build}})
  target_link_options(gale_test_${build} PRIVATE ${flags_${build}})
  target_link_libraries(gale_test_${build} PRIVATE gale_test_support)
  set_target_properties(gale_test_${build} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  gale_add_device_test(gale_test_${build} cpu GALE_DEVICE=cpu)
endforeach()

if(TARGET gale_mpi)
  add_subdirectory(mpi)
endif()
add_library(gale_test_proxy STATIC support/proxy_device.cpp)
target_link_libraries(gale_test_proxy PUBLIC gale_test_support PRIVATE gale_internal)
target_link_libraries(gale_test_graphs PRIVATE gale_test_proxy)
set(device_labels cpu pocl cuda nvidia_opencl)
set(device_ids cpu opencl:pocl cuda opencl:nvidia)
add_subdirectory(faults)
add_subdirectory(interop)

add_subdirectory(fuzz)
add_subdirectory(processes)
add_subdirectory(unit)
add_subdirectory(diagnostics)
add_subdirectory(package)
