#pragma once

#include "ir/function.hpp"
#include "runtime/variants.hpp"

#include <gale/detail/call.hpp>

#include <memory>

namespace gale::runtime {

/// One row of the table that the plugin embeds in each file (src/frontend/embed.cpp).
struct KernelRecord {
  detail::AnyFunction kernel;
  detail::AnyFunction stub;  ///< None if the function cannot be a kernel; `text` then says why.
  const char* name;
  const char* text;
};

struct RegisteredKernel {
  detail::AnyFunction stub;
  std::shared_ptr<VariantCache> variants;
};

/// Throws gale::Error, saying what to do, for a function that is not a kernel.
RegisteredKernel find_kernel(detail::AnyFunction address, bool has_grid);

}  // namespace gale::runtime
