#pragma once

#include "runtime/interpreter.hpp"
#include "runtime/kernel_task.hpp"

#include <optional>
#include <vector>

namespace gale::runtime {

class KernelRun : public Run {
 public:
  explicit KernelRun(const KernelTask& task);

  void set_arrays(std::vector<Region> arrays) override;
  bool prepare(Device& device, const passes::Options& options, Queue& queue) override;
  std::string listing() const override { return task_.kernel().listing(*variant_, situation_); }
  std::vector<std::string> notes() const override { return variant_->program.notes; }
  void reserve() override;
  void run(Queue& queue) override;

 private:
  void store_contents(std::size_t memory);
  void lay_out_buffers();
  /// Null for an array that the task turns out not to touch.
  const passes::Program::Effect* effect_on(std::size_t memory) const;

  const KernelTask& task_;
  std::vector<Region> regions_;
  /// Where each input's buffer starts in its storage: aligned, so perhaps a little before it.
  std::vector<std::int64_t> origins_;
  /// The value inputs that are an array's size, with that array.
  std::vector<std::pair<std::size_t, std::size_t>> sizes_;
  Situation situation_;
  bool is_stale_ = true;
  const Variant* variant_ = nullptr;
  std::optional<Interpreter> interpreter_;
};

}  // namespace gale::runtime
