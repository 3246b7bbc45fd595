# These files must not compile, so they have no target, and a name that tools do not take for source.
function(gale_add_diagnostics_test name file)
  add_test(NAME diagnostics.${name}
           COMMAND ${PROJECT_BINARY_DIR}/bin/gale++ -w -ferror-limit=0 -Xclang -verify ${ARGN}
                   -x c++ ${CMAKE_CURRENT_SOURCE_DIR}/${file} -o ${name}.ll -S -emit-llvm)
endfunction()

gale_add_diagnostics_test(kernels_debug kernels.cpp.in -O0 -g)
gale_add_diagnostics_test(kernels_optimised kernels.cpp.in -O2)
# Clang goes on after a failed static_assert, and what it says next is not Gale's.
gale_add_diagnostics_test(arguments arguments.cpp.in -fsyntax-only -Xclang -verify-ignore-unexpected=note,error)
