#pragma once

#include "runtime/variants.hpp"

#include <vector>

namespace gale::runtime {

/// Runs the host's part of one variant for one task: its loops, branches and launches. Once warm, it allocates nothing.
class Interpreter {
 public:
  /// Allocates the program's scratch memory.
  explicit Interpreter(const Variant& variant);

  const Variant& variant() const { return variant_; }
  /// Also takes the situation's numbers for the next run.
  bool fits(const Situation& situation) { return variant_.fits(situation, evaluator_); }
  void bind(const ir::Buffer* buffer, Address address);

  void run(Profile& profile) { run(variant_.program.host, profile); }

 private:
  void run(const ir::Block& block, Profile& profile);
  ir::Bits load(const ir::Load& load);
  ir::Bits& variable(const ir::Buffer* buffer);
  void launch(std::size_t index, Profile& profile);
  void clear_log();
  void drain_log();

  const Variant& variant_;
  Device& device_;
  ir::Evaluator evaluator_;
  Allocation scratch_;
  std::vector<Address> addresses_;   ///< By buffer.
  std::vector<ir::Bits> variables_;  ///< By buffer.
  std::vector<Address> launch_buffers_;
  std::vector<ir::Bits> launch_values_;
};

}  // namespace gale::runtime
