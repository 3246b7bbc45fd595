#pragma once

#include "ir/build.hpp"

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <span>
#include <vector>

// The functions of the C library and the compiler's support library that a kernel may call.

namespace gale::frontend {

bool is_library_function(llvm::StringRef name);
/// Its result depends on its operands alone; errno is not kept.
bool is_pure_library_function(llvm::StringRef name);

/// What assert, or libstdc++'s own, calls.
inline bool is_assertion_failure(llvm::StringRef name) {
  return name == "__assert_fail" || name.contains("__glibcxx_assert_fail");
}

/// The name without the "f" of its float version.
llvm::StringRef generic_name(llvm::StringRef name);

/// The results of a function of <cmath> or <complex>, by its generic name. A complex number is two values, and so are
/// the results of frexp, modf and sincos.
std::optional<std::vector<ir::Expr>> expand_library_call(llvm::StringRef name, std::span<const ir::Expr> operands);

}  // namespace gale::frontend
