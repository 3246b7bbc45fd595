#include "backends/cuda/copier.hpp"

#include <algorithm>
#include <array>

namespace gale::cuda {
namespace {

constexpr unsigned piece = 16, block = 128;

/// The threads take turns on the whole pieces, and the first few take a byte each of the rest. It is PTX so that a
/// program whose kernels come from the cache need not start NVRTC.
constexpr const char* copier_source = R"(
.version 6.0
.target sm_50
.address_size 64

.visible .entry gale_copy(.param .u64 to, .param .u64 from, .param .u32 bytes) {
  .reg .pred %done;
  .reg .u32 %bytes, %whole, %group, %groups, %width, %thread, %threads, %at, %word<4>;
  .reg .u64 %to, %from, %source, %target;

  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  ld.param.u32 %bytes, [bytes];
  and.b32 %whole, %bytes, -16;
  mov.u32 %group, %ctaid.x;
  mov.u32 %groups, %nctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %group, %width, %thread;
  mul.lo.u32 %threads, %groups, %width;
  mul.lo.u32 %at, %thread, 16;
pieces:
  setp.ge.u32 %done, %at, %whole;
  @%done bra rest;
  mad.wide.u32 %source, %at, 1, %from;
  mad.wide.u32 %target, %at, 1, %to;
  ld.global.v4.u32 {%word0, %word1, %word2, %word3}, [%source];
  st.global.v4.u32 [%target], {%word0, %word1, %word2, %word3};
  mad.lo.u32 %at, %threads, 16, %at;
  bra pieces;
rest:
  add.u32 %at, %whole, %thread;
  setp.ge.u32 %done, %at, %bytes;
  @%done ret;
  mad.wide.u32 %source, %at, 1, %from;
  mad.wide.u32 %target, %at, 1, %to;
  ld.global.u8 %word0, [%source];
  st.global.u8 [%target], %word0;
  ret;
}
)";

}  // namespace

Handle Copier::kernel() {
  std::call_once(loaded_, [&] {
    Handle module = nullptr;
    driver().load_module(&module, copier_source, 0, nullptr, nullptr);
    driver().module_function(&kernel_, module, "gale_copy");
  });
  return kernel_;
}

Handle Copier::add_node(const Context::Use& use, Handle graph, std::span<const Handle> before,
                        const runtime::CommandList::Command& copy, runtime::Address on_device) {
  // So many groups keep the bus busy, and leave most of the GPU to other nodes.
  constexpr std::uint64_t largest_by_kernel = 2 << 20, most_groups = 256;
  const bool uploads = copy.kind == runtime::CommandList::Command::Kind::upload;
  const std::uint64_t bytes = copy.size;
  DevicePointer device = on_device.pointer(), host = 0;
  Handle node = nullptr;
  // A device's copy is misaligned as the host's memory is.
  if (bytes > largest_by_kernel || device % piece != 0) {
    const CopyNode::Side near{.memory = CopyNode::on_host, .host = copy.host},
        far{.memory = CopyNode::on_device, .device = device};
    const CopyNode by_engine{uploads ? near : far, uploads ? far : near, bytes, 1, 1};
    driver().add_copy_node(&node, graph, before.data(), before.size(), &by_engine, use.context);
    return node;
  }
  driver().pinned_address(&host, copy.host, 0);
  auto count = static_cast<std::uint32_t>(bytes);
  std::array<void*, 3> parameters{uploads ? &device : &host, uploads ? &host : &device, &count};
  const KernelNode by_kernel{.function = kernel(),
                             .groups = {static_cast<unsigned>(std::min(bytes / piece / block + 1, most_groups)), 1, 1},
                             .threads = {block, 1, 1},
                             .parameters = parameters.data()};
  driver().add_kernel_node(&node, graph, before.data(), before.size(), &by_kernel);
  return node;
}

}  // namespace gale::cuda
