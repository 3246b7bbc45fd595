# The differential fuzzer. scripts/fuzz runs longer campaigns with the same generator and runner.

find_package(CLI11 REQUIRED)

add_executable(gale_fuzz_generate
  generator/accumulations.cpp
  generator/arithmetic.cpp
  generator/contraction.cpp
  generator/elements.cpp
  generator/expressions.cpp
  generator/kernel.cpp
  generator/loops.cpp
  generator/main.cpp
  generator/parallel_nest.cpp
  generator/statements.cpp)
target_include_directories(gale_fuzz_generate PRIVATE .)
target_link_libraries(gale_fuzz_generate PRIVATE CLI11::CLI11 gale_warnings)

add_library(gale_fuzz_runner STATIC runner/calls.cpp runner/campaign.cpp runner/data.cpp runner/main.cpp)
target_include_directories(gale_fuzz_runner PUBLIC .)
target_link_libraries(gale_fuzz_runner PUBLIC gale::gale PRIVATE CLI11::CLI11 gale_warnings)
set_target_properties(gale_fuzz_runner PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.cpp)
add_custom_command(OUTPUT ${kernels}
  COMMAND gale_fuzz_generate --first 0 --count 120 -o ${kernels}
  DEPENDS gale_fuzz_generate
  VERBATIM)

add_executable(gale_fuzz)
gale_add_kernels(gale_fuzz ${kernels})
# The host call is the reference for Math::strict, so it must not fuse. Random code earns every warning there is.
target_compile_options(gale_fuzz PRIVATE -O0 -g0 -ffp-contract=off -w)
target_link_libraries(gale_fuzz PRIVATE gale_fuzz_runner)
gale_add_device_tests(gale_fuzz)
