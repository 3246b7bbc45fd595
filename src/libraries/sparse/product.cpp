// The product of a sparse matrix and a dense one, of which a vector is the narrowest.

#include "../task_arrays.hpp"

#include <gale/parallel.hpp>

namespace gale::sparse {
namespace {

using namespace provider;

void check(const Arguments& arguments) {
  arguments.require_type("values", {Type::f32, Type::f64});
  arguments.require_size("values", arguments.size("column_indices"));
  require_like(arguments, "x", "values", product({arguments.count("columns"), arguments.count("n")}));
  require_like(arguments, "y", "values", product({arguments.count("rows"), arguments.count("n")}));
  arguments.require_apart("values", "y");
  arguments.require_apart("x", "y");
}

/// A vector has a kernel of its own, since `n` does not stay a constant in a program of many sizes.
template <class T, bool is_vector, bool adds>
void multiply(const IntArray& offsets, const IntArray& indices, const Array<T>& values, const Array<T>& x, Array<T>& y,
              std::int64_t columns, T alpha, T beta) {
  const std::int64_t n = is_vector ? 1 : columns;
  for (std::int64_t row : parallel(offsets.size() - 1))
    for (std::int64_t j : parallel(n)) {
      T sum = 0;
      for (int k = offsets[row]; k < offsets[row + 1]; ++k) sum += values[k] * x[indices[k] * n + j];
      y[row * n + j] = adds ? alpha * sum + beta * y[row * n + j] : alpha * sum;
    }
}

template <class T, bool adds>
auto kernel_for(std::int64_t n) {
  return n == 1 ? multiply<T, true, adds> : multiply<T, false, adds>;
}

void prepare(const Arguments& arguments, Builder& builder) {
  const std::int64_t n = arguments.count("n"), rows = arguments.count("rows"),
                     entries = arguments.size("column_indices");
  if (rows * n == 0) return;
  if (builder.device().backend() == Backend::cuda && builder.math() != Math::strict && entries > 0)
    return load<void(const Arguments&, Builder&)>("sparse_cusparse", "gale_add_product",
                                                  "libcusparse-dev, of CUDA 12.4 or later")(arguments, builder);
  with_type<float, double>(arguments.type("values"), [&]<class T>(T) {
    const auto alpha = static_cast<T>(arguments.real("alpha")), beta = static_cast<T>(arguments.real("beta"));
    const auto kernel = beta == 0 ? kernel_for<T, false>(n) : kernel_for<T, true>(n);
    builder.task(kernel, arguments.array<std::int32_t>("row_offsets"), arguments.array<std::int32_t>("column_indices"),
                 leading<T>(arguments, "values", entries), leading<T>(arguments, "x", arguments.count("columns") * n),
                 leading<T>(arguments, "y", rows * n), n, alpha, beta);
  });
}

}  // namespace

GALE_EXPORT const Operation gale_sparse_product{"sparse product", check, prepare};

}  // namespace gale::sparse
