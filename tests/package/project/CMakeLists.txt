cmake_minimum_required(VERSION 4.4)
project(user LANGUAGES CXX)

if(URL)
  include(FetchContent)
  FetchContent_Declare(gale GIT_REPOSITORY ${URL} GIT_TAG main SOURCE_DIR ${PLACE} BINARY_DIR ${PLACE})
  FetchContent_MakeAvailable(gale)
else()
  find_package(gale REQUIRED)
endif()

add_executable(app main.cpp)
gale_add_kernels(app count_up.cpp)
target_compile_definitions(app PRIVATE $<$<COMPILE_LANGUAGE:CXX>:STEP=1>)
target_link_libraries(app PRIVATE gale::gale powers)

add_library(powers SHARED)
gale_add_kernels(powers power.cpp)
target_link_libraries(powers PUBLIC gale::gale)
