# CPack runs this on the staged files. Its own search would make every optional module's library a dependency; here
# those are recommended. NVIDIA's libraries are not in the distribution, and are suggested by name.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(prefix ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(core bin/gale lib/libgale.so lib/gale/libgale_plugin.so lib/gale/libgale_cpu.so)
file(GLOB optional RELATIVE ${prefix} ${prefix}/lib/gale/*.so)
list(FILTER optional EXCLUDE REGEX "_(cu[a-z]+|nccl)\\.so$")
list(TRANSFORM core PREPEND ${prefix}/)
list(TRANSFORM optional PREPEND ${prefix}/)

# dpkg-shlibdeps runs only in a source package. GCC's libraries may have come from no package.
set(source ${CPACK_TOPLEVEL_DIRECTORY}/source)
file(WRITE ${source}/debian/control "")
execute_process(COMMAND dpkg-shlibdeps -O --warnings=0 --ignore-missing-info -S${CPACK_TEMPORARY_DIRECTORY}
                        -l${prefix}/lib -dDepends ${core} -dRecommends ${optional}
                WORKING_DIRECTORY ${source} OUTPUT_VARIABLE found ERROR_VARIABLE problem RESULT_VARIABLE status)
if(NOT status EQUAL 0)
  message(FATAL_ERROR "dpkg-shlibdeps, of the package dpkg-dev, failed: ${status}\n${problem}")
endif()
foreach(field IN ITEMS Depends Recommends)
  if(found MATCHES "shlibs:${field}=([^\n]+)")
    string(TOUPPER ${field} field)
    string(APPEND CPACK_DEBIAN_PACKAGE_${field} ", ${CMAKE_MATCH_1}")
  endif()
endforeach()
