# gale_add_kernels(<target> <file>...) adds source files that Clang compiles with Gale's plugin. The rest of the target
# may be compiled by another compiler.

find_program(GALE_CLANG NAMES clang++-19 DOC "The Clang 19 that compiles kernels" REQUIRED)

# Source lines without debug sections, and the lifetimes of locals at -O0 too.
set(GALE_KERNEL_FLAGS -Rpass=gale -Xclang -fsanitize-address-use-after-scope CACHE INTERNAL "")

function(gale_add_kernels target)
  if(TARGET gale_plugin)
    add_dependencies(${target} gale_plugin gale_cpu gale_cuda gale_opencl)
    get_target_property(folder gale_plugin LIBRARY_OUTPUT_DIRECTORY)
    set(plugin_file ${folder}/libgale_plugin.so)
  else()
    get_target_property(plugin_file gale::plugin LOCATION)
  endif()
  # A compiler cache hashes the contents of an -fplugin, but not of an -fpass-plugin.
  set(flags -fplugin=${plugin_file} -fpass-plugin=${plugin_file} ${GALE_KERNEL_FLAGS})

  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^19\\.")
    target_sources(${target} PRIVATE ${ARGN})
    foreach(file IN LISTS ARGN)
      # Options belong to a file, which several targets may share; the plugin must run only once.
      get_property(options SOURCE ${file} TARGET_DIRECTORY ${target} PROPERTY COMPILE_OPTIONS)
      if(NOT "-fpass-plugin=${plugin_file}" IN_LIST options)
        set_property(SOURCE ${file} TARGET_DIRECTORY ${target} APPEND PROPERTY COMPILE_OPTIONS ${flags})
        set_property(SOURCE ${file} TARGET_DIRECTORY ${target} APPEND PROPERTY OBJECT_DEPENDS ${plugin_file})
      endif()
    endforeach()
    return()
  endif()

  string(TOUPPER "${CMAKE_BUILD_TYPE}" configuration)
  separate_arguments(project_flags UNIX_COMMAND "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${configuration}}")
  set(folders $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  set(macros $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    cmake_path(GET file STEM name)
    string(MD5 unique ${file})
    set(object ${CMAKE_CURRENT_BINARY_DIR}/${target}.${name}.${unique}.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${GALE_CLANG} -std=c++20 -fPIC ${project_flags} $<TARGET_PROPERTY:${target},COMPILE_OPTIONS>
              -Wno-unknown-warning-option "$<$<BOOL:${folders}>:-I$<JOIN:${folders},;-I>>"
              "$<$<BOOL:${macros}>:-D$<JOIN:${macros},;-D>>" ${flags} -MD -MF ${object}.d -c ${file} -o ${object}
      DEPENDS ${file} ${plugin_file}
      DEPFILE ${object}.d
      COMMENT "Compiling the kernels of ${name}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${target} PRIVATE ${object})
  endforeach()
  set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CXX)
endfunction()
