// The gale command.

#include "doctor.hpp"
#include "runtime/export.hpp"
#include "runtime/prebuilt_task.hpp"

#include <gale/device.hpp>
#include <gale/error.hpp>

#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>
#include <fstream>

namespace {

void list_devices() {
  for (const gale::Device& device : gale::devices())
    std::printf("%-10s %s, %.1f GiB\n", device.id().c_str(), device.name().c_str(),
                static_cast<double>(device.memory_bytes()) / (1 << 30));
  for (const auto& [backend, name] :
       {std::pair(gale::Backend::cpu, "cpu"), {gale::Backend::cuda, "cuda"}, {gale::Backend::opencl, "opencl"}})
    if (const std::string reason = gale::why_unavailable(backend); !reason.empty())
      std::printf("%-10s none: %s\n", name, reason.c_str());
  std::printf("The default is %s.\n", gale::default_device().id().c_str());
}

struct Request {
  std::string file, kernel, device, output;
  bool shows_ir = false;
};

void write_output(const Request& request, const std::string& contents) {
  if (request.output.empty())
    std::fwrite(contents.data(), 1, contents.size(), stdout);
  else if (!(std::ofstream(request.output, std::ios::binary) << contents << std::flush))
    gale::fail("cannot write '{}'", request.output);
}

std::vector<gale::runtime::EmbeddedKernel> chosen_kernels(const Request& request) {
  std::vector<gale::runtime::EmbeddedKernel> kernels = gale::runtime::kernels_in(request.file);
  if (kernels.empty()) gale::fail("'{}' has no kernels: is it a program built with gale++?", request.file);
  std::erase_if(kernels, [&](const auto& kernel) { return !kernel.name.contains(request.kernel); });
  if (kernels.empty())
    gale::fail("no kernel of '{}' has '{}' in its name: `gale kernels` lists them", request.file, request.kernel);
  return kernels;
}

void list_kernels(const Request& request) {
  for (const auto& [name, text] : chosen_kernels(request)) std::puts((request.shows_ir ? text : name).c_str());
}

void export_kernel(const Request& request) {
  const std::vector<gale::runtime::EmbeddedKernel> kernels = chosen_kernels(request);
  std::string names;
  for (const auto& kernel : kernels) names += "\n  " + kernel.name;
  if (kernels.size() > 1)
    gale::fail("several kernels have '{}' in their name; choose one with --kernel:{}", request.kernel, names);
  write_output(request, gale::runtime::export_opencl(kernels[0]));
}

void build_binary(const Request& request) {
  const gale::runtime::KernelFile file = gale::runtime::read_kernel_file(request.file, "");
  const gale::Device device = gale::device(request.device);
  if (file.form != gale::runtime::KernelFile::Form::opencl_source || device.backend() != gale::Backend::opencl)
    gale::fail("`gale build` takes a .cl file and an OpenCL device");
  write_output(request, device.implementation().load_file(file, {})->binary());
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Gale runs plain C++ loops on the CPU, CUDA and OpenCL.");
  app.set_version_flag("--version", GALE_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("devices", "List the devices found, and why a back end has none")->callback(list_devices);
  app.add_subcommand("doctor", "Say what is installed, what is missing, and how to fix it")->callback([] {
    if (!examine_installation()) gale::fail("something is broken: see above");
  });
  Request request{.device = "opencl"};
  CLI::App* kernels =
      app.add_subcommand("kernels", "List a program's kernels")->callback([&] { list_kernels(request); });
  CLI::App* exporter =
      app.add_subcommand("export", "Write one of a program's kernels as self-contained OpenCL C")->callback([&] {
        export_kernel(request);
      });
  CLI::App* builder =
      app.add_subcommand("build", "Build OpenCL C into a device's binary, for prebuilt_task")->callback([&] {
        build_binary(request);
      });
  for (CLI::App* command : {kernels, exporter, builder})
    command->add_option("file", request.file, command == builder ? "A .cl file" : "A program or library")->required();
  for (CLI::App* command : {kernels, exporter})
    command->add_option("--kernel", request.kernel, "Part of the kernel's name");
  kernels->add_flag("--ir", request.shows_ir, "Show their IR");
  exporter->add_option("-o,--output", request.output, "Standard output if left out");
  builder->add_option("-o,--output", request.output)->required();
  builder->add_option("--device", request.device);
  CLI11_PARSE(app, argc, argv);
  return 0;
} catch (const std::exception& error) {
  std::fflush(stdout);
  std::fprintf(stderr, "gale: %s\n", error.what());
  return 1;
}
