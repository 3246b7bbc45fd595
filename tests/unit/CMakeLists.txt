file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gale_test_unit ${sources})
target_compile_options(gale_test_unit PRIVATE -O1)
target_link_libraries(gale_test_unit PRIVATE gale::gale gale_internal GTest::gtest_main)
add_test(NAME unit COMMAND gale_test_unit)
# A parser that hangs must fail.
set_tests_properties(unit PROPERTIES TIMEOUT 120)
