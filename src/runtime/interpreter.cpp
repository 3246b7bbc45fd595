#include "runtime/interpreter.hpp"

#include "ir/format.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

namespace gale::runtime {

using passes::Log;

bool Interpreter::fits(const Situation& situation) {
  if (!variant_.program.shadows.empty()) is_reserved_ = false;
  return variant_.fits(situation, evaluator_);
}

void Interpreter::reserve() {
  if (is_reserved_) return;
  const auto padded = [&](const ir::Buffer* buffer) { return round_up(evaluator_(buffer->bytes), 64); };
  std::int64_t bytes = 0;
  for (const ir::Buffer* buffer : variant_.program.scratch) bytes += padded(buffer);
  if (bytes > scratch_bytes_) {
    scratch_ = {};
    scratch_bytes_ = 0;
    scratch_ = device_.allocate(bytes);
    scratch_bytes_ = bytes;
  }
  Address next = scratch_.start;
  for (const ir::Buffer* buffer : variant_.program.scratch) bind(buffer, std::exchange(next, next + padded(buffer)));
  if (!variant_.program.log.messages.empty()) clear_log();
  is_reserved_ = true;
}

void Interpreter::run(Queue& queue) {
  reserve();
  for (const ir::Buffer* shadow : variant_.program.shadows)
    if (const std::int64_t bytes = evaluator_(shadow->bytes); bytes > 0)
      queue.clear(device_, addresses_[shadow->id], bytes);
  run(variant_.program.host, queue);
}

void Interpreter::report(const Log::Message& message, std::span<const ir::Bits> values, Queue& queue) const {
  queue.spoil_tape();
  switch (message.kind) {
    case ir::Report::Kind::failure: fail("{} (at {})", message.text, message.where);
    case ir::Report::Kind::fault: throw Error(ir::apply_format(message.text, values));
    case ir::Report::Kind::clash: {
      const Log::Message& other = variant_.program.log.messages.at(static_cast<std::size_t>(values.back() - 1));
      fail("{} {} (at {})", ir::apply_format(message.text, values.first(values.size() - 1)), other.text, other.where);
    }
    case ir::Report::Kind::print:
      if (queue.is_quiet) return;
      const std::string line = ir::apply_format(message.text, values);
      std::fwrite(line.data(), 1, line.size(), stdout);
  }
}

void Interpreter::bind(const ir::Buffer* buffer, Address address) {
  if (buffer->id >= addresses_.size()) addresses_.resize(buffer->id + 1);
  addresses_[buffer->id] = address;
}

ir::Bits& Interpreter::variable(const ir::Buffer* buffer) {
  if (buffer->id >= variables_.size()) variables_.resize(buffer->id + 1);
  return variables_[buffer->id];
}

ir::Bits Interpreter::load(const ir::Load& load, Queue& queue) {
  const auto& [buffer, index, mask] = load.from;
  if (evaluator_(mask) == 0) return 0;
  if (buffer->is_variable()) return variable(buffer);
  const ir::Type type = load.result.type();
  const std::int64_t offset = evaluator_(index) * type.bytes();
  if (offset < 0 || offset + type.bytes() > evaluator_(buffer->bytes)) fail("an index is outside its array");
  std::uint64_t bits = 0;
  read(&bits, buffer, {offset, offset + type.bytes()}, queue);
  return wrap(bits, type);
}

void Interpreter::read(void* to, const ir::Buffer* buffer, ByteRange range, Queue& queue) {
  queue.read(device_, to, addresses_[buffer->id] + range.begin, range.size());
}

void Interpreter::run(const ir::Block& block, Queue& queue) {
  for (const ir::Stmt& stmt : block) {
    std::visit(Overloaded{[&](const ir::Launch& start) { launch(start, queue); },
                          [&](const ir::Declare& declare) { variable(declare.buffer) = 0; },
                          [&](const ir::Load& read) { evaluator_.set(read.result, load(read, queue)); },
                          [&](const ir::Store& store) {
                            if (evaluator_(store.to.mask) != 0) variable(store.to.buffer) = evaluator_(store.value);
                          },
                          [&](const ir::If& branch) {
                            run(evaluator_(branch.condition) != 0 ? branch.then : branch.otherwise, queue);
                          },
                          [&](const ir::For& loop) {
                            for (std::int64_t i = 0, extent = evaluator_(loop.extent); i < extent; ++i) {
                              evaluator_.set(loop.index, i);
                              run(loop.body, queue);
                            }
                          },
                          [&](const ir::While& loop) {
                            do run(loop.body, queue);
                            while (evaluator_(loop.again) != 0);
                          },
                          [&](const ir::Report& message) {
                            std::vector<ir::Bits> values;
                            for (const ir::Expr value : message.values) values.push_back(evaluator_(value));
                            report({message.kind, message.text, stmt.where, values.size()}, values, queue);
                          },
                          [](const auto&) { internal_error("a statement that the host cannot run"); }},
               stmt.node);
  }
}

void Interpreter::launch(const ir::Launch& start, Queue& queue) {
  const std::int64_t groups = evaluator_(start.groups), most = device_.description().target.max_groups;
  if (groups <= 0) return;
  if (groups > most)
    fail("a parallel loop needs {} groups, and this device can launch {}: put a plain loop around it", groups, most);
  launch_buffers_.clear();
  launch_values_.clear();
  for (const ir::Buffer* buffer : start.buffers) launch_buffers_.push_back(addresses_[buffer->id]);
  for (const ir::Expr value : start.values) launch_values_.push_back(evaluator_(value));
  queue.launch(device_, *variant_.executable,
               {static_cast<std::size_t>(start.kernel), groups, groups > 1 ? evaluator_(start.work) : 0,
                launch_buffers_, launch_values_});
  if (std::ranges::contains(start.buffers, variant_.program.log.buffer)) drain_log(queue);
}

void Interpreter::clear_log() {
  device_.clear(addresses_[variant_.program.log.buffer->id], 8 * Log::header_words);
  device_.finish();
}

void Interpreter::drain_log(Queue& queue) {
  const Log& log = variant_.program.log;
  const Address start = addresses_[log.buffer->id];
  std::array<ir::Bits, Log::header_words> header{};
  queue.read(device_, header.data(), start, sizeof header);
  const ir::Bits failure = header[0], printed = header[1], fault = header[Log::fault_word];
  if (failure == 0 && printed == 0 && fault == 0) return;
  clear_log();
  if (printed > Log::print_words)
    fail("one loop printed {} values and lines, and the limit is {}: print from fewer iterations", printed,
         Log::print_words);
  std::vector<ir::Bits> words(static_cast<std::size_t>(printed));
  if (printed > 0) queue.read(device_, words.data(), start + sizeof header, printed * 8);
  // A failure may follow from a fault.
  if (fault != 0) words.insert(words.end(), header.begin() + Log::fault_word, header.end());
  if (failure != 0) words.push_back(failure);
  for (std::span<const ir::Bits> rest = words; !rest.empty();) {
    const Log::Message& message = log.messages.at(static_cast<std::size_t>(rest[0] - 1));
    report(message, rest.subspan(1, message.values), queue);
    rest = rest.subspan(1 + message.values);
  }
}

}  // namespace gale::runtime
