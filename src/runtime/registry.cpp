#include "runtime/registry.hpp"

#include "ir/support.hpp"

#include <cstring>
#include <map>
#include <mutex>

namespace gale::runtime {
namespace {

struct Registry {
  struct Entry {
    const KernelRecord* record;
    std::shared_ptr<VariantCache> variants{};
  };

  std::mutex mutex;
  /// Each file that has an inline function or a template instance registers it.
  std::multimap<detail::AnyFunction, Entry> kernels;
};

Registry& registry() {
  static auto& instance = *new Registry;  // Files unregister after static destructors have run.
  return instance;
}

}  // namespace

RegisteredKernel find_kernel(detail::AnyFunction address, bool has_grid) {
  const std::scoped_lock lock(registry().mutex);
  const auto [first, last] = registry().kernels.equal_range(address);
  if (first == last)
    fail(
        "this function was not compiled as a kernel: build the file that defines it with gale++, or list that file in "
        "gale_add_kernels(); a kernel returns void, and an inline one must be given to task() in such a file");
  const KernelRecord& record = *first->second.record;
  for (auto other = first; other != last; ++other)
    if (std::strcmp(other->second.record->name, record.name) != 0)
      fail("the linker merged the kernels {} and {} into one function: link with --icf=safe or none", record.name,
           other->second.record->name);
  if (record.stub == nullptr) fail("{}", record.text);
  if (!first->second.variants) first->second.variants = std::make_shared<VariantCache>(record.text, has_grid);
  return {record.stub, first->second.variants};
}

extern "C" void gale_register_kernels(const KernelRecord* records, std::size_t count) {
  const std::scoped_lock lock(registry().mutex);
  for (const KernelRecord& record : std::span(records, count))
    registry().kernels.emplace(record.kernel, Registry::Entry{&record});
}

extern "C" void gale_forget_kernels(const KernelRecord* records, std::size_t count) {
  // Compiled code is left to the end of the process, since drivers must not be called after main.
  static auto& retired = *new std::vector<std::shared_ptr<VariantCache>>;
  const std::scoped_lock lock(registry().mutex);
  for (const KernelRecord& record : std::span(records, count)) {
    auto entry = registry().kernels.lower_bound(record.kernel);
    while (entry->second.record != &record) ++entry;
    if (entry->second.variants) retired.push_back(std::move(entry->second.variants));
    registry().kernels.erase(entry);
  }
}

}  // namespace gale::runtime
