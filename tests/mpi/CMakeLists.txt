# Each test starts its ranks on this machine alone, with more of them than it may have cores, and perhaps as root.
# PoCL's cache is not safe for processes that compile the same kernel at once (its issue 1480).
set(environment GALE_CACHE_DIR=off OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1
                OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo NCCL_SOCKET_IFNAME=lo
                "POCL_DEVICES=pthread pthread" POCL_KERNEL_CACHE=0)
set(mpirun ${MPIEXEC_EXECUTABLE} --oversubscribe --bind-to none -n)

add_executable(gale_test_mpi)
gale_add_kernels(gale_test_mpi mpi_test.cpp)
target_compile_options(gale_test_mpi PRIVATE -O1)
target_link_libraries(gale_test_mpi PRIVATE gale_test_support MPI::MPI_C)
add_dependencies(gale_test_mpi gale_mpi)

add_executable(gale_test_mpi_failure failing_rank.cpp)
target_link_libraries(gale_test_mpi_failure PRIVATE gale::gale gale_warnings)
add_dependencies(gale_test_mpi_failure gale_mpi)

function(gale_add_mpi_test name device)
  add_test(NAME ${name}.${device} COMMAND ${ARGN})
  set_tests_properties(${name}.${device} PROPERTIES ENVIRONMENT "${environment};GALE_DEVICE=${device}"
                                                   SKIP_RETURN_CODE 77 LABELS ${device} TIMEOUT 300)
endfunction()

foreach(device IN ITEMS cpu opencl cuda)
  gale_add_mpi_test(gale_test_mpi ${device} ${mpirun} 3 $<TARGET_FILE:gale_test_mpi> --gtest_brief=1)
  gale_add_mpi_test(example.heat ${device} ${CMAKE_CURRENT_SOURCE_DIR}/same_grid.sh
                    $<TARGET_FILE_DIR:gale_example_heat> ${mpirun})
endforeach()
# With one GPU, only a single rank uses NCCL.
gale_add_mpi_test(gale_test_mpi.alone cuda ${mpirun} 1 $<TARGET_FILE:gale_test_mpi> --gtest_brief=1)

gale_add_mpi_test(gale_test_mpi_failure cpu ${mpirun} 2 $<TARGET_FILE:gale_test_mpi_failure>)
set_tests_properties(gale_test_mpi_failure.cpu PROPERTIES PASS_REGULAR_EXPRESSION "Exit code: +3" TIMEOUT 60)
