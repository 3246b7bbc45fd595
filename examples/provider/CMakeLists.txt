# A provider of one's own, built against an installed Gale: cmake -B build -DCMAKE_PREFIX_PATH=~/.local
cmake_minimum_required(VERSION 4.4)
project(triangular LANGUAGES CXX)

find_package(gale REQUIRED)
find_package(BLAS REQUIRED)

gale_add_provider(triangular KERNELS triangular.cpp LIBRARIES BLAS::BLAS)

add_executable(solve main.cpp)
target_compile_definitions(solve PRIVATE TRIANGULAR_MODULE="$<TARGET_FILE:triangular>")
target_link_libraries(solve PRIVATE gale::gale)
add_dependencies(solve triangular)
