#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gale {

namespace runtime {
class Device;
}

enum class Backend : std::uint8_t { cpu, cuda, opencl };

/// Something that runs tasks. A Device is a handle that stays valid until the process ends; any thread may use it.
class Device {
 public:
  explicit Device(runtime::Device& implementation) noexcept : implementation_(&implementation) {}

  /// What device() and GALE_DEVICE accept: "cpu", "cuda:0", "opencl:1".
  const std::string& id() const noexcept;
  /// The maker's name for it.
  const std::string& name() const noexcept;
  Backend backend() const noexcept;
  bool is_gpu() const noexcept;
  std::int64_t memory_bytes() const noexcept;

  runtime::Device& implementation() const noexcept { return *implementation_; }
  bool operator==(const Device&) const = default;

 private:
  runtime::Device* implementation_;
};

/// Every device found: the CPU, then CUDA's, then OpenCL's.
std::vector<Device> devices();

/// "cpu", "cuda", "cuda:0", "opencl:1". An unknown or missing device is an Error that lists those found.
Device device(std::string_view id);
Device device(Backend backend, int index = 0);

/// The device that GALE_DEVICE names; else the best GPU; else the CPU.
Device default_device();

/// Why a back end offers no device, or nothing if it offers some.
std::string why_unavailable(Backend backend);

}  // namespace gale
