# `cpack` in the build folder makes a .deb and a tarball.

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_FILE_NAME gale-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The Gale project" CACHE STRING "The maintainer that the .deb names")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "A Clang plugin and a runtime that compile C++ functions with parallel loops
for the device at hand, and run them in task graphs.")
# The libraries that Gale links are added to the first two once the files are staged.
set(CPACK_DEBIAN_PACKAGE_DEPENDS clang-22)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake (>= 4.4)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pocl-opencl-icd | opencl-icd")
find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND)
  set(cuda ${CUDAToolkit_VERSION_MAJOR})
  string(APPEND CPACK_DEBIAN_PACKAGE_SUGGESTS
         ", cuda-libraries-${cuda}-${CUDAToolkit_VERSION_MINOR}, libcudnn9-cuda-${cuda}, libnccl2")
endif()
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian-dependencies.cmake)

include(CPack)
