# gale_add_kernels(<target> <file>...) adds source files that Clang compiles with Gale's plugin. The rest of the target
# may be compiled by another compiler.

find_program(GALE_CLANG NAMES clang++-22 DOC "The Clang 22 that compiles kernels")
if(NOT GALE_CLANG)
  message(FATAL_ERROR "Gale compiles kernels with Clang 22: install the package clang-22, or set GALE_CLANG")
endif()

# Source lines and the names of parameters without debug sections, and the lifetimes of locals at -O0 too.
set(GALE_KERNEL_FLAGS -Rpass=gale -fno-discard-value-names -Xclang -fsanitize-address-use-after-scope CACHE INTERNAL "")

function(gale_add_kernels target)
  if(TARGET gale_plugin)
    add_dependencies(${target} gale_plugin gale_cpu gale_cuda gale_opencl)
    get_target_property(folder gale_plugin LIBRARY_OUTPUT_DIRECTORY)
    set(plugin_file ${folder}/libgale_plugin.so)
  else()
    add_dependencies(${target} gale::plugin)
    get_target_property(plugin_file gale::plugin LOCATION)
  endif()
  # A compiler cache hashes the contents of an -fplugin, but not of an -fpass-plugin.
  set(flags -fplugin=${plugin_file} -fpass-plugin=${plugin_file} ${GALE_KERNEL_FLAGS})

  target_sources(${target} PRIVATE ${ARGN})
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_CXX_COMPILER_VERSION MATCHES "^22\\.")
    # The files stay ordinary sources, with the target's flags, their own dependencies and an entry in
    # compile_commands.json. A launcher hands those that are marked to Clang.
    # CMake names no standard where that compiler's default will do.
    list(APPEND flags -std=gnu++${CMAKE_CXX_STANDARD_DEFAULT})
    get_property(launcher TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER)
    if(NOT "--clang" IN_LIST launcher)
      set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/gale-launcher
                                             ${launcher} --clang ${GALE_CLANG} ${flags} --command)
    endif()
    set(flags -DGALE_KERNEL_FILE)
    set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target}
                                PROPERTIES SKIP_PRECOMPILE_HEADERS ON CXX_SCAN_FOR_MODULES OFF)
  endif()

  list(GET flags 0 mark)
  foreach(file IN LISTS ARGN)
    # Options belong to a file, which several targets may share; the plugin must run only once.
    get_property(options SOURCE ${file} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
    if(NOT mark IN_LIST options)
      set_property(SOURCE ${file} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${flags})
      set_property(SOURCE ${file} TARGET_DIRECTORY ${target} APPEND PROPERTY OBJECT_DEPENDS ${plugin_file})
    endif()
  endforeach()
endfunction()
