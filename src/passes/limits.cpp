#include "passes/limits.hpp"

namespace gale::passes {

void check_floats(const Block& body, const Context& context) {
  const bool float_is_inexact = !context.target.has_exact_float && context.options.math != Math::fast;
  if (context.target.has_double && !float_is_inexact) return;
  walk(body, [&](const Stmt& stmt) {
    for_each_operand(stmt, [&](Expr operand) {
      if (!context.target.has_double && contains(operand, [](Expr node) { return node.type() == f64; }))
        fail("this device has no double precision, which {} needs: use float, with literals such as 0.5f", stmt.where);
      if (float_is_inexact &&
          contains(operand, [](Expr node) { return node.type() == f32 && !node->operands.empty(); }))
        fail("this device cannot keep denormals or round / and sqrt correctly: allow that with with_math(Math::fast)");
    });
  });
}

void check_iterations(const Nest& nest, Context& context, Emitter& host) {
  constexpr std::string_view message = "a nest of parallel loops cannot have more than 2^52 iterations";
  constexpr double most = 0x1p52;
  // In floating point, where the product cannot wrap.
  double at_most = 1;
  Expr count = context.pool.real(f64, 1);
  for (const Axis& axis : nest.axes) {
    at_most *= static_cast<double>(axis.extent.range().high);
    count = count * convert(Op::signed_to_float, maximum(axis.extent, like(axis.extent, 0)), f64);
  }
  if (at_most <= most || context.options.standalone != Options::Standalone::no) return;
  const Expr is_too_long = less(context.pool.real(f64, most), count);
  if (!context.facts.peek(is_too_long))
    host.when(is_too_long, [&](Emitter& refusal) { refusal.add(Report{Report::Kind::failure, message}); });
  else if (!context.facts.assume(~is_too_long))
    fail("{} (at {})", message, nest.where);
}

std::int64_t declared_bytes(const Block& body, Space space) {
  std::int64_t bytes = 0;
  for (const Buffer* buffer : declared_buffers(body))
    if (buffer->space == space) bytes += round_up(buffer->constant_bytes(), buffer_alignment);
  return bytes;
}

void check_own_arrays(const Block& body) {
  if (const std::int64_t bytes = declared_bytes(body, Space::local); bytes > largest_local_bytes)
    fail("the arrays that one iteration declares take {} bytes, and the limit is {}: pass a gale::Array instead", bytes,
         largest_local_bytes);
}

void check_group_memory(const Kernel& kernel, const Context& context) {
  if (const std::int64_t bytes = declared_bytes(kernel.body, Space::group); bytes > context.target.group_bytes)
    fail("the local arrays of a group take {} bytes, and this device has {}", bytes, context.target.group_bytes);
}

}  // namespace gale::passes
