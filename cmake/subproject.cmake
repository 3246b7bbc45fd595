# Gale inside another project, through FetchContent or add_subdirectory. It gets a build tree of its own, so that it is
# always optimised, and none of that project's flags, such as -ffast-math, reach it.

include(ExternalProject)

get_directory_property(forwarded CACHE_VARIABLES)
list(FILTER forwarded INCLUDE REGEX "^(GALE_|CUDAToolkit_ROOT$|LLVM_DIR$)")
list(REMOVE_ITEM forwarded GALE_BUILD_TESTS GALE_KERNEL_FLAGS)
set(settings)
foreach(name IN LISTS forwarded ITEMS CMAKE_CXX_COMPILER_LAUNCHER CMAKE_PREFIX_PATH)
  string(REPLACE ";" "|" value "${${name}}")
  list(APPEND settings "-D${name}=${value}")
endforeach()

set(tree ${PROJECT_BINARY_DIR}/build)
ExternalProject_Add(gale_build
  SOURCE_DIR ${PROJECT_SOURCE_DIR}
  BINARY_DIR ${tree}
  CMAKE_GENERATOR Ninja
  LIST_SEPARATOR |
  CMAKE_ARGS ${settings} -DGALE_BUILD_TESTS=OFF -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -DCMAKE_CXX_FLAGS=
             -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CXX_FLAGS_RELEASE=-O2 -DNDEBUG"
  BUILD_ALWAYS ON
  BUILD_BYPRODUCTS ${tree}/lib/libgale.so ${tree}/lib/gale/libgale_plugin.so
  INSTALL_COMMAND "")

add_library(gale::gale SHARED IMPORTED GLOBAL)
set_target_properties(gale::gale PROPERTIES IMPORTED_LOCATION ${tree}/lib/libgale.so)
target_include_directories(gale::gale INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(gale::gale INTERFACE cxx_std_20)
add_library(gale::plugin MODULE IMPORTED GLOBAL)
set_target_properties(gale::plugin PROPERTIES IMPORTED_LOCATION ${tree}/lib/gale/libgale_plugin.so)
add_dependencies(gale::gale gale_build)
add_dependencies(gale::plugin gale_build)

install(SCRIPT ${tree}/cmake_install.cmake)
