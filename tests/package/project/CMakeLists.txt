cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

find_package(gale REQUIRED)

add_executable(app main.cpp)
gale_add_kernels(app count_up.cpp)
target_link_libraries(app PRIVATE gale::gale squares)

add_library(squares SHARED)
gale_add_kernels(squares square.cpp)
target_link_libraries(squares PUBLIC gale::gale)
