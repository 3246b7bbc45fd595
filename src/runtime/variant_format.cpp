#include "runtime/variant_format.hpp"

#include "ir/text.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

// Expressions and the host's statements go as IR text: a function whose values are the symbols, whose memories are the
// buffers, and whose first statement lists the guards and the effects' conditions. The rest is CBOR around it.

namespace gale::runtime {

std::string encode(const Variant& variant) {
  const passes::Program& program = variant.program;
  ir::Function function{variant.pool, {}, {}, {}, program.host};
  for (const ir::Expr symbol : variant.symbols)
    if (symbol.is(ir::Op::variable)) function.values.push_back({symbol, {0, {0}}});
  const auto number = [&](const ir::Buffer* buffer) {
    const auto index =
        std::ranges::find(function.memories, buffer, &ir::MemoryInput::buffer) - function.memories.begin();
    if (index == std::ssize(function.memories))
      function.memories.push_back({ir::MemoryInput::Kind::bytes, buffer, ir::Path{0, {0}}});
    return index;
  };

  nlohmann::json entry;
  for (const char* list : {"buffers", "scratch", "shadows", "effects", "kernels", "messages"})
    entry[list] = nlohmann::json::array();
  ir::Report conditions{ir::Report::Kind::print, {}, variant.guards};
  for (const ir::Buffer* buffer : variant.buffers) entry["buffers"].push_back(number(buffer));
  for (const ir::Buffer* buffer : program.scratch) entry["scratch"].push_back(number(buffer));
  for (const ir::Buffer* buffer : program.shadows) entry["shadows"].push_back(number(buffer));
  for (const auto& [buffer, effect] : program.effects) {
    entry["effects"].push_back({number(buffer), effect.writes});
    conditions.values.push_back(effect.overwrites);
  }
  for (const auto& [name, threads, writes, value_bytes] : program.kernels)
    entry["kernels"].push_back({name, threads, writes, value_bytes});
  for (const auto& [kind, text, where, values] : program.log.messages)
    entry["messages"].push_back({kind, text, where, values});
  entry["log"] = number(program.log.buffer);
  entry["choices"] = program.choices;
  entry["notes"] = program.notes;
  function.body.insert(function.body.begin(), {conditions});
  entry["host"] = print(function);
  const std::string binary = variant.executable ? variant.executable->binary() : "";
  entry["binary"] = nlohmann::json::binary({binary.begin(), binary.end()});
  std::string bytes;
  nlohmann::json::to_cbor(entry, bytes);
  return bytes;
}

void decode(std::string_view bytes, Variant& variant) {
  const nlohmann::json entry = nlohmann::json::from_cbor(bytes);
  ir::Function function = ir::parse(entry["host"].get_ref<const std::string&>());
  ir::Pool& pool = *(variant.pool = function.pool);
  const auto buffer = [&](const nlohmann::json& index) { return function.memories.at(index).buffer; };
  auto symbol = function.values.begin();
  for (const ir::Range range : variant.ranges)
    variant.symbols.push_back(range.low == range.high ? pool.index(range.low) : symbol++->symbol);

  passes::Program& program = variant.program;
  variant.guards = function.body[0].as<ir::Report>()->values;
  for (const nlohmann::json& index : entry["buffers"]) variant.buffers.push_back(buffer(index));
  for (const nlohmann::json& index : entry["scratch"]) program.scratch.push_back(buffer(index));
  for (const nlohmann::json& index : entry["shadows"]) program.shadows.push_back(buffer(index));
  for (auto effect = entry["effects"].rbegin(); effect != entry["effects"].rend(); ++effect) {
    program.effects.emplace(buffer((*effect)[0]), passes::Program::Effect{(*effect)[1], variant.guards.back()});
    variant.guards.pop_back();
  }
  for (const nlohmann::json& kernel : entry["kernels"])
    program.kernels.push_back({kernel[0], kernel[1], kernel[2], kernel[3]});
  for (const nlohmann::json& message : entry["messages"])
    program.log.messages.push_back(
        {message[0], pool.text(message[1].get<std::string>()), pool.text(message[2].get<std::string>()), message[3]});
  program.log.buffer = buffer(entry["log"]);
  entry["choices"].get_to(program.choices);
  program.notes = entry["notes"];
  program.host.assign(function.body.begin() + 1, function.body.end());
  const auto& binary = entry["binary"].get_binary();
  if (!program.kernels.empty())
    variant.executable = variant.device->load({binary.begin(), binary.end()}, program.kernels, variant.options);
}

}  // namespace gale::runtime
