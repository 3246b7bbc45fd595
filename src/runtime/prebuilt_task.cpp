#include "runtime/prebuilt_task.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace gale::runtime {
namespace {

using PrebuiltKind = detail::PrebuiltArgument::Kind;

class PrebuiltRun : public Run {
 public:
  explicit PrebuiltRun(const PrebuiltTask& task) : task_(task) { inputs = task.inputs(); }

  void set_arrays(std::vector<Region> arrays) override { regions_ = std::move(arrays); }

  bool prepare(Device& device, const passes::Options& options, Queue& queue) override {
    if (kernel_ && device_ == &device && options_ == options) return false;
    if (!task_.runs_on(device))
      fail("'{}' is for {}, so {} cannot run it: give the task such a device", task_.file().path,
           task_.file().backend() == Backend::cuda ? "CUDA" : "OpenCL", device.description().id);
    kernel_.reset();
    std::unique_ptr<PrebuiltKernel> loaded;
    queue.timed(Profile::Event::Kind::compile, device, 0, [&] { loaded = device.load_file(task_.file(), options); });
    if (task_.file().form == KernelFile::Form::opencl_source || task_.file().form == KernelFile::Form::cuda_source)
      ++queue.profile.compilations;
    describe_arguments();
    loaded->check(arguments_);
    kernel_ = std::move(loaded);
    device_ = &device;
    options_ = options;
    return true;
  }

  std::string listing() const override { return fmt::format("// {} is prebuilt\n", task_.file().entry); }
  std::vector<std::string> notes() const override { return {task_.file().path + ": prebuilt, and run as it is"}; }

  void reserve() override {
    describe_arguments();
    for (std::size_t i = 0; i < regions_.size(); ++i)
      if (!regions_[i].range.empty())
        arguments_[i].address = regions_[i].storage().address_on(*device_) + regions_[i].range.begin;
  }

  void run(Queue& queue) override {
    if (std::ranges::contains(inputs.shape.global, 0)) return;
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      if (regions_[i].range.empty() || task_.kind_of(i) == PrebuiltKind::writes) continue;
      regions_[i].storage().require_intact(regions_[i].range);
      regions_[i].storage().make_current(*device_, regions_[i].range, queue);
    }
    const auto for_each_output = [&](auto visit) {
      for (std::size_t i = 0; i < regions_.size(); ++i)
        if (!regions_[i].range.empty() && arguments_[i].is_written) visit(regions_[i].storage(), regions_[i].range);
    };
    run_writing(*device_, queue, for_each_output, [&] {
      queue.direct(*device_);
      kernel_->launch(inputs.shape, arguments_);
      ++queue.profile.kernel_launches;
    });
  }

 private:
  void describe_arguments() {
    arguments_.clear();
    for (std::size_t i = 0; i < regions_.size(); ++i) {
      const PrebuiltKind kind = task_.kind_of(i);
      const bool is_array = kind != PrebuiltKind::value;
      arguments_.push_back({is_array,
                            is_array && kind != PrebuiltKind::reads,
                            {},
                            is_array ? regions_[i].range.size() : std::ssize(inputs.contents[i]),
                            inputs.contents[i].data()});
    }
  }

  const PrebuiltTask& task_;
  std::vector<Region> regions_;
  Device* device_ = nullptr;
  passes::Options options_;
  std::unique_ptr<PrebuiltKernel> kernel_;
  std::vector<PrebuiltKernel::Argument> arguments_;
};

}  // namespace

KernelFile read_kernel_file(const std::string& path, std::string entry) {
  using enum KernelFile::Form;
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
    fail("'{}' is a folder, not a kernel's file", path);
  const std::ifstream file(path, std::ios::binary);
  if (!file) fail("cannot read '{}': {}", path, std::strerror(errno));
  std::ostringstream bytes;
  bytes << file.rdbuf();
  std::string contents = std::move(bytes).str();

  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
  const bool is_text = extension == ".cl" || extension == ".cu" || extension == ".ptx";
  if (is_text && contents.starts_with("\xEF\xBB\xBF")) contents.erase(0, 3);
  if (contents.find_first_not_of(" \t\r\n") == std::string::npos) fail("'{}' is empty", path);
  if (is_text && contents.contains('\0')) fail("'{}' is not plain text, but perhaps UTF-16: save it as UTF-8", path);
  // A cubin is ELF for machine 190; a fat binary has a magic number of its own.
  const bool is_cubin = contents.starts_with(
                            "\x7F"
                            "ELF") &&
                        contents.size() > 20 && contents[18] == '\xBE';
  const bool is_module = extension == ".ptx" || is_cubin || contents.starts_with("\x50\xED\x55\xBA");
  return {path, std::move(contents), std::move(entry),
          extension == ".cl"   ? opencl_source
          : extension == ".cu" ? cuda_source
          : is_module          ? cuda_module
                               : opencl_binary};
}

PrebuiltTask::PrebuiltTask(std::string name, const std::string& path, std::string entry, const Grid& grid,
                           std::vector<detail::PrebuiltArgument> arguments)
    : Task(std::move(name)),
      file_(read_kernel_file(path, std::move(entry))),
      grid_(grid),
      arguments_(std::move(arguments)) {
  for (const detail::PrebuiltArgument& argument : arguments_) {
    arrays_.push_back(Region::of(argument.array));
    inputs_.contents.push_back(argument.bytes);
  }
  inputs_.shape = grid.shape();
}

bool PrebuiltTask::has_references() const {
  return grid_.changes() || std::ranges::any_of(arguments_, [](const detail::PrebuiltArgument& argument) {
           return argument.source != nullptr;
         });
}

void PrebuiltTask::refresh(Inputs& inputs) const {
  inputs.shape = grid_.shape();
  for (std::size_t i = 0; i < arguments_.size(); ++i)
    if (arguments_[i].source != nullptr)
      std::memcpy(inputs.contents[i].data(), arguments_[i].source, inputs.contents[i].size());
}

std::shared_ptr<const Task> PrebuiltTask::with_grid(const Grid& grid) const {
  auto changed = std::make_shared<PrebuiltTask>(*this);
  changed->grid_ = grid;
  changed->inputs_.shape = grid.shape();
  return changed;
}

std::unique_ptr<Run> PrebuiltTask::start() const { return std::make_unique<PrebuiltRun>(*this); }

}  // namespace gale::runtime
