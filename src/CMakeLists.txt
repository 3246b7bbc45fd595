find_package(dlpack REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_package(TBB REQUIRED)
find_package(OpenCL REQUIRED)
find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)

add_library(gale_internal INTERFACE)
target_include_directories(gale_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(gale_internal INTERFACE gale_warnings fmt::fmt)

# Calls within a library need not go through its symbol table.
add_compile_options(-fno-semantic-interposition -fvisibility-inlines-hidden)

# Most of a file's time goes into the templates that they all instantiate, so several are compiled as one.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 10)

function(gale_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

gale_sources(sources ir passes)
add_library(gale_compiler OBJECT ${sources})
target_link_libraries(gale_compiler PRIVATE gale_internal)
# The host evaluates a kernel's sequential arithmetic, and Math::strict must hold there too.
target_compile_options(gale_compiler PRIVATE -ffp-contract=off)

gale_sources(sources codegen runtime runtime/split)
add_library(gale SHARED ${sources} $<TARGET_OBJECTS:gale_compiler>)
add_library(gale::gale ALIAS gale)
target_include_directories(gale PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
# The public headers keep to C++20, the newest that nvcc reads.
target_compile_features(gale PUBLIC cxx_std_20)
if(GALE_SANITIZE)
  target_compile_options(gale PUBLIC -fsanitize=${GALE_SANITIZE} -g1)
  target_link_options(gale PUBLIC -fsanitize=${GALE_SANITIZE})
endif()
target_link_libraries(gale PRIVATE gale_internal nlohmann_json::nlohmann_json PkgConfig::xxhash Threads::Threads
                                   dlpack::dlpack ${CMAKE_DL_LIBS})

function(gale_add_module name folder)
  gale_sources(sources ${folder})
  add_library(${name} MODULE ${sources})
  target_link_libraries(${name} PRIVATE gale_internal ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/gale
                                           CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/..")
endfunction()

add_library(gale_llvm INTERFACE)
target_include_directories(gale_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(gale_llvm INTERFACE LLVM)

# The plugin takes from the compiler's archive only what it calls.
add_library(gale_compiler_archive STATIC $<TARGET_OBJECTS:gale_compiler>)
gale_add_module(gale_plugin frontend gale_compiler_archive gale_llvm)
add_library(gale::plugin ALIAS gale_plugin)
target_compile_definitions(gale_plugin PRIVATE GALE_VERSION="${PROJECT_VERSION}")

gale_add_module(gale_cpu backends/cpu gale gale_llvm TBB::tbb)
# Half of oneTBB is in its headers, and sanitizing only that half gives false reports.
set_source_files_properties(backends/cpu/device.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
gale_add_module(gale_cuda backends/cuda gale ${CMAKE_DL_LIBS})
gale_add_module(gale_opencl backends/opencl gale OpenCL::OpenCL)

if(GALE_LIBRARY_TASKS)
  add_subdirectory(libraries)
endif()
