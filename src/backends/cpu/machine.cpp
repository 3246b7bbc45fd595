#include "backends/cpu/machine.hpp"

#include "ir/support.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

namespace gale::cpu {

Machine find_machine(const std::string& model) {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  llvm::orc::JITTargetMachineBuilder builder = llvm::cantFail(llvm::orc::JITTargetMachineBuilder::detectHost());
  builder.setCodeModel(llvm::CodeModel::Small).setRelocationModel(llvm::Reloc::PIC_);
  std::unique_ptr<llvm::TargetMachine> target = llvm::cantFail(builder.createTargetMachine());
  if (!model.empty()) {
    if (!target->getMCSubtargetInfo()->isCPUStringValid(model))
      fail("GALE_CPU_MODEL={} is not a processor that LLVM knows", model);
    builder.setCPU(model).setFeatures("");
    target = llvm::cantFail(builder.createTargetMachine());
  }
  const bool is_x86 = builder.getTargetTriple().isX86();
  const auto has = [&](const char* feature) {
    if (!is_x86 || !target->getMCSubtargetInfo()->checkFeatures(std::string("+") + feature)) return false;
    if (!llvm::sys::getHostCPUFeatures().lookup(feature))
      fail("GALE_CPU_MODEL={} needs {}, which this processor lacks", model, feature);
    return true;
  };
  const int bits = has("avx512vl") ? 512 : has("avx2") ? 256 : 128;
  return {std::move(builder), bits, is_x86 && bits < 512 ? 16 : 32, is_x86,
          !is_x86 || target->getMCSubtargetInfo()->checkFeatures("+fast-gather")};
}

}  // namespace gale::cpu
