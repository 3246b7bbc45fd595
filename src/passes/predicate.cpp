#include "passes/predicate.hpp"

namespace gale::passes {

void predicate(Block& block, Expr mask, const std::function<bool(const Stmt&)>& enters,
               const std::function<Expr(const Load&)>& load_mask) {
  const BufferSet own = declared_buffers(block);
  const std::function<void(Block&)> visit = [&](Block& statements) {
    for (Stmt& stmt : statements) {
      if (stmt.is<For, While, If>() && enters && enters(stmt)) {
        for (Block* inner : blocks_of(stmt)) visit(*inner);
      } else if (stmt.is<For, While, If>()) {
        if (!mask.is_constant(1)) stmt = {If{mask, {std::move(stmt)}, {}}};
      } else {
        const Expr needed = stmt.is<Load>() && load_mask ? load_mask(*stmt.as<Load>()) : mask;
        const bool is_joint = own_uses(stmt).size() > 1;
        for_each_access(stmt, [&](Access& access, Type) {
          if (!access.buffer->is_variable() || is_joint || (!stmt.is<Load>() && !own.contains(access.buffer)))
            access = masked(access, needed);
        });
      }
    }
  };
  visit(block);
}

}  // namespace gale::passes
