find_path(STB_INCLUDE_DIR stb_image_write.h PATH_SUFFIXES stb REQUIRED)
# The static library, so that the program needs nothing more on another machine.
find_library(STB_LIBRARY NAMES libstb.a stb REQUIRED)
find_package(fmt REQUIRED)

add_executable(gale_demo)
gale_add_kernels(gale_demo demo.cpp)
target_include_directories(gale_demo SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(gale_demo PRIVATE gale::gale gale_warnings fmt::fmt ${STB_LIBRARY})
