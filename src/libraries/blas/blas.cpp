// Checks a product's arguments, and fits it to the device's library.

#include "blas/epilogue.hpp"

namespace gale::blas {
namespace {

/// An argument as column-major matrices.
struct Operand {
  std::string name;
  Walk walk;
  bool is_transposed = false;
};

/// c = a * b
struct Shape {
  Operand a, b, c;
};

bool is_row_major(const Arguments& arguments) {
  return static_cast<Order>(arguments.integer("order")) == Order::row_major;
}

/// `count` stored rows or columns of `length` elements, which are the argument `step` apart.
Walk lines(const Arguments& arguments, const std::string& step, std::int64_t count, std::int64_t length) {
  const std::int64_t least = std::max<std::int64_t>(length, 1), given = arguments.integer(step);
  if (given != packed && given < least) refuse("'{}' is {}, and must be at least {}", step, given, least);
  return {{1, 1, count, length}, {0, 0, given == packed ? least : given, 1}};
}

Walk stored(const Arguments& arguments, const std::string& name, std::int64_t rows, std::int64_t columns) {
  return is_row_major(arguments) ? lines(arguments, "ld" + name, rows, columns)
                                 : lines(arguments, "ld" + name, columns, rows);
}

Shape gemm_shape(const Arguments& arguments) {
  const auto operand = [&](const std::string& name, const char* rows, const char* columns) {
    const bool is_transposed = name != "c" && arguments.integer("transpose_" + name) != 0;
    if (is_transposed) std::swap(rows, columns);
    Walk walk = stored(arguments, name, arguments.count(rows), arguments.count(columns));
    const std::string stride = "stride_" + name;
    walk.steps[1] = arguments.integer(stride) == packed ? provider::product({walk.sizes[2], walk.steps[2]})
                                                        : arguments.count(stride);
    const std::int64_t batch = arguments.count("batch");
    walk.sizes[1] = name != "c" && walk.steps[1] == 0 ? std::min<std::int64_t>(batch, 1) : batch;
    return Operand{name, walk, is_transposed};
  };
  Shape shape{operand("a", "m", "k"), operand("b", "k", "n"), operand("c", "m", "n")};
  // Row-major matrices are the transposes of column-major ones.
  if (is_row_major(arguments)) std::swap(shape.a, shape.b);
  return shape;
}

/// The vectors are single rows.
Shape gemv_shape(const Arguments& arguments) {
  const std::int64_t m = arguments.count("m"), n = arguments.count("n");
  const bool is_transposed = arguments.integer("transpose_a") != 0;
  for (const char* increment : {"incx", "incy"}) arguments.count(increment);
  return {Operand{"x", lines(arguments, "incx", is_transposed ? m : n, 1)},
          Operand{"a", stored(arguments, "a", m, n), is_transposed == is_row_major(arguments)},
          Operand{"y", lines(arguments, "incy", is_transposed ? n : m, 1)}};
}

Walk bias_of(const Shape& shape) { return Walk::packed({1, 1, 1, shape.c.walk.sizes[3]}, 1); }

template <Shape (*shape_of)(const Arguments&)>
void check(const Arguments& arguments) {
  using enum Type;
  const Shape shape = shape_of(arguments);
  arguments.require_type("a", {f32, f64, f16, bf16});
  const Type type = arguments.type("a");
  for (const Operand* input : {&shape.a, &shape.b}) arguments.require_type(input->name, {type});
  is_narrow(type) ? arguments.require_type(shape.c.name, {type, f32}) : arguments.require_type(shape.c.name, {type});
  for (const Operand* each : {&shape.a, &shape.b, &shape.c}) require_reach(arguments, each->name, each->walk);
  if (!shape.c.walk.is_nested()) refuse("'stride_c' is so short that the matrices of 'c' run into each other");
  if (!arguments.has("bias")) return;
  arguments.require_type("bias", {arguments.type("c")});
  require_reach(arguments, "bias", bias_of(shape));
}

const Engine& engine_for(Backend backend) {
  if (backend == Backend::cuda) return provider::load<Engine>("cublas", "gale_engine", "the CUDA Toolkit's libcublas");
  if (backend == Backend::opencl) return provider::load<Engine>("clblast", "gale_engine", "libclblast-dev");
  return provider::load<Engine>("openblas", "gale_engine", "libopenblas-dev");
}

/// The library multiplies in float or double, between kernels that convert and finish.
void add_in_parts(const Engine& engine, const Product& product, Builder& builder) {
  Product plain{product.a, product.b, product.c, product.alpha, product.beta, {}, Activation::none, product.tf32};
  for (Matrices* input : {&plain.a, &plain.b})
    if (is_narrow(input->type)) *input = {staged(builder, *input, Type::f32), input->is_transposed};
  if (is_narrow(product.c.type))
    plain.c = {product.beta == 0 ? scratch(builder, Type::f32, product.c.sizes)
                                 : staged(builder, product.c, Type::f32)};
  engine.add_plain(plain, builder);
  if (product.has_epilogue() || is_narrow(product.c.type)) add_epilogue(builder, product, plain.c, 1);
}

template <Shape (*shape_of)(const Arguments&)>
void prepare(const Arguments& arguments, Builder& builder) {
  const Shape shape = shape_of(arguments);
  if (shape.c.walk.count() == 0) return;
  const auto input = [&](const std::string& name, const Walk& walk) {
    const Strided given = strided(arguments, name, walk);
    return walk.count() > 0 && arguments.overlap(name, shape.c.name) ? staged(builder, given, given.type) : given;
  };
  Product product{.a = Matrices{input(shape.a.name, shape.a.walk), shape.a.is_transposed},
                  .b = Matrices{input(shape.b.name, shape.b.walk), shape.b.is_transposed},
                  .c = Matrices{strided(arguments, shape.c.name, shape.c.walk)},
                  .alpha = arguments.real("alpha"),
                  .beta = arguments.real("beta"),
                  .tf32 = builder.math() == Math::fast || (arguments.has("tf32") && arguments.integer("tf32") != 0)};
  if (product.c.type != Type::f64) {
    product.alpha = static_cast<float>(product.alpha);
    product.beta = static_cast<float>(product.beta);
  }
  if (arguments.has("bias")) product.bias = input("bias", bias_of(shape));
  if (arguments.has("activation")) product.activation = static_cast<Activation>(arguments.integer("activation"));
  // Libraries differ in whether they then read a and b, or do anything at all.
  if (product.k() == 0 || product.alpha == 0) return add_epilogue(builder, product, product.c, product.beta);
  const Engine& engine = engine_for(builder.device().backend());
  builder.note(fmt::format("on {}", engine.name));
  const bool is_plain = !is_narrow(product.a.type) && !product.has_epilogue();
  if (is_plain || engine.try_whole == nullptr || !engine.try_whole(product, builder))
    add_in_parts(engine, product, builder);
}

}  // namespace

GALE_EXPORT const provider::Operation gale_gemm{"gemm", check<gemm_shape>, prepare<gemm_shape>};
GALE_EXPORT const provider::Operation gale_gemv{"gemv", check<gemv_shape>, prepare<gemv_shape>};

}  // namespace gale::blas
