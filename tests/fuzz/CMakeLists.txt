# The differential fuzzer. scripts/fuzz runs longer campaigns with the same generator and runner.

find_package(CLI11 REQUIRED)

add_executable(gale_fuzz_generate
  generator/accumulations.cpp
  generator/arithmetic.cpp
  generator/chain.cpp
  generator/contraction.cpp
  generator/elements.cpp
  generator/expressions.cpp
  generator/kernel.cpp
  generator/loops.cpp
  generator/main.cpp
  generator/parallel_nest.cpp
  generator/statements.cpp
  generator/windows.cpp)
target_include_directories(gale_fuzz_generate PRIVATE .)
target_link_libraries(gale_fuzz_generate PRIVATE CLI11::CLI11 gale_warnings)

add_library(gale_fuzz_runner STATIC runner/calls.cpp runner/campaign.cpp runner/data.cpp runner/main.cpp)
target_include_directories(gale_fuzz_runner PUBLIC .)
target_link_libraries(gale_fuzz_runner PUBLIC gale::gale PRIVATE CLI11::CLI11 gale_warnings)
set_target_properties(gale_fuzz_runner PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

# Runs of seeds as first:count. The single ones reach rare shapes of accumulation and control flow.
foreach(run IN ITEMS 0:120 320:1 347:1 729:1 1526:1 2788:1 3726:1 5623:1 7989:1 31783:1)
  string(REPLACE ":" ";" run ${run})
  list(POP_FRONT run first count)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/kernels_${first}.cpp)
  add_custom_command(OUTPUT ${file}
    COMMAND gale_fuzz_generate --first ${first} --count ${count} -o ${file}
    DEPENDS gale_fuzz_generate
    VERBATIM)
  list(APPEND kernels ${file})
endforeach()

add_executable(gale_fuzz)
gale_add_kernels(gale_fuzz ${kernels})
# The host call is the reference for Math::strict, so it must not fuse. Random code earns every warning there is.
target_compile_options(gale_fuzz PRIVATE -O0 -g0 -ffp-contract=off -w)
target_link_libraries(gale_fuzz PRIVATE gale_fuzz_runner)
gale_add_device_tests(gale_fuzz)

# Checks must find nothing in generated kernels. They are slow to compile, so a quarter of the seeds has to do.
add_test(NAME gale_fuzz.checked COMMAND gale_fuzz --shard 0/4)
set_tests_properties(gale_fuzz.checked PROPERTIES
  ENVIRONMENT "GALE_CACHE_DIR=off;GALE_DEVICE=cpu;GALE_CHECKS=1" LABELS checked)
