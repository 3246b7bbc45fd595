#pragma once

#include "passes/pipeline.hpp"

#include <gale/device.hpp>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

// What a back end implements. Work on one device runs in the order in which it was asked for, from whichever thread.

namespace gale::runtime {

/// A place in a device's memory.
struct Address {
  std::uintptr_t allocation = 0;  ///< A pointer, or a driver's handle.
  std::int64_t offset = 0;

  Address operator+(std::int64_t bytes) const { return {allocation, offset + bytes}; }
  std::uintptr_t pointer() const { return allocation + static_cast<std::uintptr_t>(offset); }
};

/// Owns something of a driver's, and gives it back.
using Resource = std::shared_ptr<void>;

struct Allocation {
  Resource owner;
  Address start;
};

struct LaunchArguments {
  std::size_t kernel;
  std::int64_t groups;
  std::int64_t work;  ///< Of one group.
  std::span<const Address> buffers;
  std::span<const ir::Bits> values;
};

class Executable {
 public:
  virtual ~Executable() = default;
  /// May return before the kernel has run.
  virtual void launch(const LaunchArguments& arguments) const = 0;
};

class Device {
 public:
  struct Description {
    Backend backend;
    std::string id, name;
    bool is_gpu = false;
    std::int64_t memory_bytes = 0;
    passes::Target target{};
  };

  explicit Device(Description description) : description_(std::move(description)) {}
  virtual ~Device() = default;

  const Description& description() const { return description_; }
  /// Such a device works on arrays in place.
  bool uses_host_memory() const { return description_.backend == Backend::cpu; }

  /// The generated code, for people.
  virtual std::string listing(std::span<const passes::LoweredKernel> kernels, Math math) = 0;
  virtual std::unique_ptr<Executable> compile(std::span<const passes::LoweredKernel> kernels, Math math) = 0;

  /// Aligned to at least ir::buffer_alignment.
  virtual Allocation allocate(std::int64_t bytes) = 0;
  /// The source must stay as it is until finish().
  virtual void upload(Address to, const void* from, std::int64_t bytes) = 0;
  /// Returns when the bytes are there.
  virtual void download(void* to, Address from, std::int64_t bytes) = 0;
  /// Makes transfers of this host memory faster while the result lives, if the device can.
  virtual Resource pin(void* /*memory*/, std::int64_t /*bytes*/) { return {}; }
  virtual void finish() = 0;

 private:
  Description description_;
};

using DeviceList = std::vector<std::unique_ptr<Device>>;

}  // namespace gale::runtime

/// The entry point of a back end's module. It throws gale::Error to say why it has no device.
extern "C" [[gnu::visibility("default")]] void gale_find_devices(gale::runtime::DeviceList& devices);
