# Debian's interpreter, because it has NumPy, Pillow and PyPNG from apt.
function(add_program_test program cases label device)
  set(name programs.${program}.${label})
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m unittest ${cases} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${label} ENVIRONMENT
    "PROGRAMS=$<TARGET_FILE_DIR:gale_${program}>;GALE_DEVICE=${device};GALE_CACHE_DIR=off;OPENBLAS_NUM_THREADS=1;${ARGN}")
endfunction()

# `Results` are what the kernels compute. The other cases are mostly about files, so one device is enough for them.
foreach(program IN ITEMS llama image audio path_tracer cg)
  add_program_test(${program} test_${program} cpu cpu)
  add_program_test(${program} test_${program}.Results checked cpu GALE_CHECKS=1)
  add_program_test(${program} test_${program}.Results pocl opencl:pocl)
  add_program_test(${program} test_${program}.Results cuda cuda)
endforeach()

if(gale_BINARY_DIR)
  add_test(NAME programs.outside COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build_outside ${CMAKE_COMMAND} ${gale_BINARY_DIR})
  set_tests_properties(programs.outside PROPERTIES COST 100) # It is long, and would otherwise start last.
endif()
