// Arrays as DLPack's tensors, and back.

#include "ir/support.hpp"
#include "runtime/shared_memory.hpp"
#include "runtime/storage.hpp"

#include <dlpack/dlpack.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

namespace gale::detail {
namespace {

using Shape = std::span<const std::int64_t>;

DLDataType data_type_of(TensorElement element) {
  using enum provider::Type;
  const DLDataTypeCode code = element.type <= i64    ? kDLInt
                              : element.type <= u64  ? kDLUInt
                              : element.type == bf16 ? kDLBfloat
                              : element.type <= f64  ? kDLFloat
                                                     : kDLComplex;
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * element.layout.bytes / element.components), 1};
}

/// As NumPy spells it: "float32".
std::string name_of(DLDataType type) {
  constexpr std::array kinds{"int", "uint", "float", "handle", "bfloat", "complex"};
  const std::string name = type.code < kinds.size() ? fmt::format("{}{}", kinds[type.code], type.bits)
                                                    : fmt::format("of type code {} with {} bits", type.code, type.bits);
  return type.lanes == 1 ? name : fmt::format("{} x {}", name, type.lanes);
}

std::vector<std::int64_t> compact_strides(Shape shape) {
  std::vector<std::int64_t> strides(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::int64_t count_of(Shape shape) {
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    fail("the tensor's shape {} has a negative extent", shape);
  if (std::ranges::contains(shape, 0)) return 0;
  std::int64_t count = 1;
  for (const std::int64_t extent : shape)
    if (__builtin_mul_overflow(count, extent, &count)) fail("the tensor's shape {} is too large", shape);
  return count;
}

/// Checks the tensor's type and layout, and returns its shape in whole elements.
Shape shape_of(const DLTensor& tensor, TensorElement element) {
  constexpr int most_axes = 64;
  if (tensor.ndim < 0 || tensor.ndim > most_axes)
    fail("the tensor has {} axes, and may have 0 to {}", tensor.ndim, most_axes);
  if (tensor.ndim > 0 && tensor.shape == nullptr) fail("the tensor has {} axes and no shape", tensor.ndim);
  const DLDataType wanted = data_type_of(element);
  const bool has_lanes = element.components > 1 && tensor.dtype.lanes == element.components;
  if (tensor.dtype.code != wanted.code || tensor.dtype.bits != wanted.bits || (tensor.dtype.lanes != 1 && !has_lanes))
    fail("the tensor's elements are {}, and the array needs {}", name_of(tensor.dtype), name_of(wanted));
  const Shape shape(tensor.shape, static_cast<std::size_t>(tensor.ndim));
  if (count_of(shape) > 0 && tensor.strides != nullptr) {
    const std::vector<std::int64_t> compact = compact_strides(shape);
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      if (shape[axis] > 1 && tensor.strides[axis] != compact[axis])
        fail("the tensor of shape {} has strides {}, and an array needs {}: make it contiguous first", shape,
             Shape(tensor.strides, shape.size()), compact);
  }
  if (element.components == 1 || has_lanes) return shape;
  if (shape.empty() || shape.back() != element.components)
    fail("the tensor's shape is {}, and vectors need a last axis of {}", shape, element.components);
  return shape.first(shape.size() - 1);
}

ArrayBase borrow_host_memory(void* start, std::int64_t size, ElementLayout layout, std::function<void()> give_back) {
  struct Lender {
    std::function<void()> give_back;
    ~Lender() { give_back(); }
  };
  runtime::check_elements(start, size, layout);
  const runtime::Region region = runtime::Region::wrap(start, size, layout.bytes);
  region.storage().lender = std::make_shared<Lender>(std::move(give_back));
  return region.keeper;
}

/// All that a tensor from Gale points to.
struct Export {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the device is set before it is handed out
  DLManagedTensor tensor{};
  std::vector<std::int64_t> shape, strides;
  std::optional<Span<std::byte>> on_host;
  std::shared_ptr<void> on_device;
};

}  // namespace

ArrayBase import_tensor(DLManagedTensor* managed, TensorElement element, std::span<std::int64_t> extents) {
  if (managed == nullptr) fail("the tensor is null");
  const DLTensor& tensor = managed->dl_tensor;
  const Shape shape = shape_of(tensor, element);
  const std::int64_t size = count_of(shape);
  if (extents.size() > 1) {
    if (shape.size() != extents.size())
      fail("the tensor's shape is {}, and the matrix has {} axes", shape, extents.size());
    std::ranges::copy(shape, extents.begin());
    if (size == 0 && extents.size() == 3) count_of(shape.first(2));  // The matrix multiplies these first.
  }
  void* const start = tensor.data == nullptr ? nullptr : static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
  const auto give_back = [managed] {
    if (managed->deleter != nullptr) managed->deleter(managed);
  };
  // Later versions of DLPack have more kinds than the enumeration here.
  std::underlying_type_t<DLDeviceType> kind = 0;
  std::memcpy(&kind, &tensor.device.device_type, sizeof kind);
  if (kind == kDLCPU || kind == kDLCUDAHost) return borrow_host_memory(start, size, element.layout, give_back);
  if (kind != kDLCUDA && kind != kDLCUDAManaged)
    fail("the tensor is on a device of DLPack's type {}, and Gale takes only the host's memory and CUDA's", kind);
  return runtime::borrow_device_memory(start, size, element.layout, device(Backend::cuda, tensor.device.device_id),
                                       give_back);
}

DLManagedTensor* export_tensor(const AnyArray& array, TensorElement element, Shape extents, Device place) {
  auto exported = std::make_unique<Export>();
  exported->shape.assign(extents.begin(), extents.end());
  if (element.components > 1) exported->shape.push_back(element.components);
  exported->strides = compact_strides(exported->shape);
  DLTensor& tensor = exported->tensor.dl_tensor;
  if (place.backend() == Backend::cpu) {
    const Handle& handle = array.array.handle();
    tensor.data = gale_marker_elements(handle.data, handle.gate, write_value, nullptr);
    tensor.device = {kDLCPU, 0};
    exported->on_host.emplace(array.array, nullptr);
  } else {
    exported->on_device = share(array, place);
    tensor.data = exported->on_device.get();
    tensor.device = {kDLCUDA, std::stoi(place.id().substr(place.id().find(':') + 1))};
  }
  tensor.ndim = static_cast<int>(exported->shape.size());
  tensor.dtype = data_type_of(element);
  tensor.shape = exported->shape.data();
  tensor.strides = exported->strides.data();
  exported->tensor.manager_ctx = exported.get();
  exported->tensor.deleter = [](DLManagedTensor* self) { delete static_cast<Export*>(self->manager_ctx); };
  return &exported.release()->tensor;
}

}  // namespace gale::detail
