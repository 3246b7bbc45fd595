#pragma once

#include "passes/grid.hpp"
#include "passes/nest.hpp"
#include "passes/reports.hpp"

#include <optional>
#include <string>
#include <vector>

namespace gale::passes {

/// A kernel that a back end has only to translate. On a CPU it has one thread, and vector types instead of lanes.
struct LoweredKernel {
  struct Argument {
    const Buffer* buffer;
    bool is_written;
  };

  Kernel code;
  std::string name;
  std::string origin;  ///< Its source line and schedule, for people.
  std::vector<Argument> buffers{};
  std::vector<Expr> values{};
  Expr work{};  ///< Roughly how many operations one group does.
};

struct Program {
  Block host;
  std::vector<LoweredKernel> kernels;
  std::vector<const Buffer*> scratch;
  Log log;
  BufferSet used, written;
  BufferSet overwritten;  ///< Their old contents do not matter.
};

/// Takes a specialised task, whose buffers are distinct, all the way to launches. Throws gale::Error for what the
/// target cannot run.
Program compile(Block body, const std::optional<GridSymbols>& grid, Context context);

}  // namespace gale::passes
