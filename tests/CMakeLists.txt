find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

# One ctest for each device. A program exits with 77 where its device is missing.
function(gale_add_device_test program label)
  add_test(NAME ${program}.${label} COMMAND ${program})
  set_tests_properties(${program}.${label} PROPERTIES ENVIRONMENT "GALE_CACHE_DIR=off;${ARGN}" SKIP_RETURN_CODE 77 LABELS ${label})
endfunction()

function(gale_add_device_tests program)
  gale_add_device_test(${program} cpu GALE_DEVICE=cpu)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    gale_add_device_test(${program} avx2 GALE_DEVICE=cpu GALE_CPU_MODEL=haswell)
  endif()
  gale_add_device_test(${program} pocl GALE_DEVICE=opencl:pocl)
  gale_add_device_test(${program} cuda GALE_DEVICE=cuda)
  gale_add_device_test(${program} nvidia_opencl GALE_DEVICE=opencl:nvidia)
endfunction()

add_library(gale_test_support STATIC support/on_device.cpp ${PROJECT_SOURCE_DIR}/src/backends/cuda/nvrtc.cpp)
target_include_directories(gale_test_support PUBLIC .)
target_link_libraries(gale_test_support PUBLIC gale::gale GTest::gmock gale_warnings PRIVATE gale_internal)

foreach(folder IN ITEMS kernels data graphs)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(gale_test_${folder})
  gale_add_kernels(gale_test_${folder} ${sources})
  # The host's results are the reference, so it must not fuse. -O1 halves the time to build.
  target_compile_options(gale_test_${folder} PRIVATE -ffp-contract=off -O1)
  target_link_libraries(gale_test_${folder} PRIVATE gale_test_support nlohmann_json::nlohmann_json)
  gale_add_device_tests(gale_test_${folder})
  gale_add_device_test(gale_test_${folder} nvrtc GALE_DEVICE=cpu GALE_TEST_NVRTC=1)
endforeach()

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

add_subdirectory(fuzz)
add_subdirectory(processes)
add_subdirectory(unit)
add_subdirectory(diagnostics)
add_subdirectory(package)
