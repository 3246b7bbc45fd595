#include "frontend/markers.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/Function.h>

namespace gale::frontend {

Marker marker_of(const llvm::Function& function) {
  llvm::StringRef name = function.getName();
  if (!name.consume_front("gale_marker_") && !name.consume_front("_ZN4gale6detail22gale_marker_")) return Marker::none;
  return llvm::StringSwitch<Marker>(name)
      .Case("parallel", Marker::parallel)
      .Case("elements", Marker::elements)
      .Case("size", Marker::size)
      .Cases({"retain", "release", "view", "discard"}, Marker::bookkeeping)
      .Case("fail", Marker::fail)
      .Case("group_id", Marker::group_id)
      .Case("local_id", Marker::local_id)
      .Case("global_id", Marker::global_id)
      .Case("barrier", Marker::barrier)
      .Case("local_array", Marker::local_array)
      .Case("shuffle", Marker::shuffle)
      .Case("agree", Marker::agree)
      .Case("multiply_add", Marker::multiply_add)
      .StartsWith("atomic_min", Marker::atomic_min)
      .StartsWith("atomic_max", Marker::atomic_max)
      .Case("half_to_float", Marker::half_to_float)
      .Case("float_to_half", Marker::float_to_half)
      .Default(Marker::none);
}

Marker marker_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(&value);
  const llvm::Function* callee = call != nullptr ? callee_of(*call) : nullptr;
  return callee != nullptr ? marker_of(*callee) : Marker::none;
}

llvm::Function* callee_of(const llvm::CallBase& call) {
  return llvm::dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
}

}  // namespace gale::frontend
