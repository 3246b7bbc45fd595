// The gale command.

#include <gale/device.hpp>
#include <gale/error.hpp>

#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>

namespace {

void list_devices() {
  for (const gale::Device& device : gale::devices())
    std::printf("%-10s %s, %.1f GiB\n", device.id().c_str(), device.name().c_str(), static_cast<double>(device.memory_bytes()) / (1 << 30));
  for (const auto& [backend, name] : {std::pair(gale::Backend::cpu, "cpu"), {gale::Backend::cuda, "cuda"}, {gale::Backend::opencl, "opencl"}})
    if (const std::string reason = gale::why_unavailable(backend); !reason.empty()) std::printf("%-10s none: %s\n", name, reason.c_str());
  std::printf("The default is %s.\n", gale::default_device().id().c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  CLI::App app("Gale runs plain C++ loops on the CPU, CUDA and OpenCL.");
  app.set_version_flag("--version", GALE_VERSION);
  app.require_subcommand(1);
  app.add_subcommand("devices", "List the devices found, and why a back end has none")->callback(list_devices);
  CLI11_PARSE(app, argc, argv);
  return 0;
} catch (const std::exception& error) {
  std::fflush(stdout);
  std::fprintf(stderr, "gale: %s\n", error.what());
  return 1;
}
