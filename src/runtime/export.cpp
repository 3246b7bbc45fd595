#include "runtime/export.hpp"

#include "codegen/c_source.hpp"
#include "ir/text.hpp"
#include "runtime/prebuilt_task.hpp"

#include <gale/detail/markers.hpp>

#include <algorithm>

namespace gale::runtime {
namespace {

using Standalone = passes::Options::Standalone;

passes::Compilation compile(const ir::Function& function, Standalone shape) {
  ir::Facts nothing_known;
  const passes::Target target{.max_threads = 64, .group_bytes = 0};
  return passes::compile(ir::Cloner(*function.pool)(function.body), std::nullopt,
                         {*function.pool, nothing_known, target, {.standalone = shape}});
}

bool is_one_launch(const passes::Program& program) {
  return program.host.size() == 1 && program.host[0].is<ir::Launch>() && program.scratch.empty();
}

std::string describe(const ir::Function& function, const ir::ValueInput& input) {
  const bool is_size = std::ranges::any_of(
      function.memories, [&](const ir::MemoryInput& memory) { return memory.has_size_at(input.path); });
  const std::string part = is_size                          ? "the size of "
                           : input.path.offsets.back() != 0 ? fmt::format("byte {} of ", input.path.offsets.back())
                                                            : "";
  return fmt::format("{}argument {}", part, input.path.argument);
}

}  // namespace

std::vector<EmbeddedKernel> kernels_in(const std::string& path) {
  const std::string file = read_kernel_file(path, "").contents, opening = fmt::format("gale {} \"", ir::text_version);
  std::vector<EmbeddedKernel> kernels;
  for (std::size_t at = file.find(opening); at != std::string::npos; at = file.find(opening, at + 1)) {
    std::string text = file.c_str() + at;
    if (!std::ranges::contains(kernels, text, &EmbeddedKernel::text) && text.ends_with('\n'))
      kernels.push_back({ir::parse(text).name, std::move(text)});
  }
  return kernels;
}

std::string export_opencl(const EmbeddedKernel& kernel) {
  ir::Function function = ir::parse(kernel.text);
  if (kernel.name.contains("gale::KernelContext") ||
      ir::has<ir::Barrier, ir::Shuffle, ir::Collective, ir::Report>(function.body))
    fail("'{}' cannot stand alone: it has a KernelContext, prints, or has a check that may fail", kernel.name);
  if (std::ranges::any_of(function.memories,
                          [](const ir::MemoryInput& input) { return input.kind != ir::MemoryInput::Kind::array; }))
    fail("'{}' cannot stand alone: it indexes a constant table or a struct argument, which must become an array",
         kernel.name);
  // One nest without reductions can run on a fixed grid. Anything else needs a host between launches, or one thread.
  std::optional<passes::Compilation> compilation;
  try {
    compilation = compile(function, Standalone::fixed_grid);
  } catch (const Error&) {
    compilation.reset();  // It needs group memory.
  }
  if (!compilation || !is_one_launch(compilation->program)) compilation = compile(function, Standalone::one_thread);
  passes::LoweredKernel& lowered = compilation->kernels.at(0);

  std::string text = codegen::as_comment(kernel.name) + '\n';
  text += fmt::format("// Grid({{{}}}, {{{}}})\n", lowered.code.groups.range().high * lowered.code.threads,
                      lowered.code.threads);
  text += "// Written arrays must not overlap others. The parameters, with C++ arguments counted from 0:\n";
  const ir::BufferSet written = written_buffers(lowered.code.body);
  const std::vector<ir::Expr> read = std::exchange(lowered.values, {});
  lowered.buffers.clear();
  std::ranges::sort(function.memories, {}, &ir::MemoryInput::path);
  std::ranges::sort(function.values, {}, &ir::ValueInput::path);
  for (const ir::MemoryInput& input : function.memories) {
    lowered.buffers.push_back({input.buffer, written.contains(input.buffer)});
    text += fmt::format("//   the array in argument {}{}\n", input.path.argument,
                        written.contains(input.buffer) ? ", written" : "");
  }
  for (const ir::ValueInput& input : function.values) {
    if (!std::ranges::contains(read, input.symbol)) continue;
    lowered.values.push_back(input.symbol);
    text += fmt::format("//   {}\n", describe(function, input));
  }
  require(lowered.values.size() == read.size(), "an exported kernel needs a value that is no input");
  codegen::Dialect dialect = codegen::opencl_dialect();
  dialect.buffer_parameter = "__global {1}char* {2}{0}";
  dialect.buffer_setup = "";
  return text + c_source({&lowered, 1}, dialect, Math::standard);
}

}  // namespace gale::runtime
