# A project of its own when it is configured directly, against an installed Gale.
cmake_minimum_required(VERSION 4.4)
if(NOT TARGET gale::gale)
  project(gale_programs LANGUAGES CXX)
  set(CMAKE_CXX_STANDARD 23)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
  endif()
  find_package(gale REQUIRED)
  enable_testing()
endif()

find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(pictures REQUIRED IMPORTED_TARGET libpng libturbojpeg libexif)
pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile)

add_library(gale_programs_common STATIC common/files.cpp common/program.cpp)
target_include_directories(gale_programs_common PUBLIC .)
target_link_libraries(gale_programs_common PUBLIC gale::gale fmt::fmt $<TARGET_NAME_IF_EXISTS:gale_warnings>)

add_library(gale_programs_pictures STATIC common/picture.cpp)
target_link_libraries(gale_programs_pictures PUBLIC gale_programs_common PRIVATE PkgConfig::pictures)

# Each program's kernels are compiled with its main.cpp. The project's own compiler builds the rest.
add_executable(gale_llama llama/checkpoint.cpp llama/tokenizer.cpp)
gale_add_kernels(gale_llama llama/main.cpp)
target_link_libraries(gale_llama PRIVATE gale_programs_common nlohmann_json::nlohmann_json PkgConfig::pcre2)

add_executable(gale_image)
gale_add_kernels(gale_image image/main.cpp)
target_link_libraries(gale_image PRIVATE gale_programs_pictures)

add_executable(gale_audio audio/wav.cpp)
gale_add_kernels(gale_audio audio/main.cpp)
target_link_libraries(gale_audio PRIVATE gale_programs_common PkgConfig::sndfile)
if(TARGET gale_providers)
  add_dependencies(gale_audio gale_providers)
endif()

add_executable(gale_path_tracer path_tracer/scene.cpp)
gale_add_kernels(gale_path_tracer path_tracer/main.cpp)
target_link_libraries(gale_path_tracer PRIVATE gale_programs_pictures)

add_executable(gale_cg cg/matrix_market.cpp)
gale_add_kernels(gale_cg cg/main.cpp)
target_link_libraries(gale_cg PRIVATE gale_programs_common)

add_subdirectory(tests)
