cmake_minimum_required(VERSION 4.4)
project(gale VERSION 0.1.0 DESCRIPTION "Plain C++ loops on CUDA, OpenCL and the CPU" LANGUAGES C CXX)

option(GALE_WERROR "Treat warnings as errors" OFF)
set(GALE_SANITIZE "" CACHE STRING "Sanitizers for the runtime and all that links it, such as address or thread")
option(GALE_LIBRARY_TASKS "Build the modules of the library tasks, such as FFT and BLAS" ON)
include(CMakeDependentOption)
cmake_dependent_option(GALE_BUILD_TESTS "Build the tests, examples and benchmarks" ON GALE_LIBRARY_TASKS OFF)

include(cmake/gale-kernels.cmake)
include(cmake/gale-providers.cmake)
if(NOT PROJECT_IS_TOP_LEVEL)
  include(cmake/subproject.cmake)
  return()
endif()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <cstddef>\nstatic_assert(_GLIBCXX_RELEASE >= 16);\nint main() {}" GALE_HAS_GCC_16)
if(NOT GALE_HAS_GCC_16)
  message(FATAL_ERROR "Gale is built by GCC 16, or by Clang 22 with GCC 16's library, and ${CMAKE_CXX_COMPILER} is "
                      "neither: set CXX, and configure an empty build folder")
endif()

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The build tree is laid out like an installation, so that both find their parts by the same relative paths.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

add_library(gale_warnings INTERFACE)
# GCC's whole -Wshadow also objects to the members of an enum class.
target_compile_options(gale_warnings INTERFACE -Wall -Wextra -Wconversion -Wno-sign-conversion
                                               $<IF:$<CXX_COMPILER_ID:GNU>,-Wshadow=local,-Wshadow>
                                               -Wno-missing-field-initializers $<$<BOOL:${GALE_WERROR}>:-Werror>)

add_subdirectory(src)
add_subdirectory(tools)
include(cmake/install.cmake)
include(cmake/package.cmake)

if(GALE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(bench)
endif()
