#pragma once

#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>

#include <string>

namespace gale::cpu {

/// The processor that code is generated for.
struct Machine {
  llvm::orc::JITTargetMachineBuilder builder;
  int vector_bits;
  int vector_registers;
  bool has_vector_math;   ///< glibc's libmvec, with the x86 vector calling convention.
  bool has_fast_gathers;  ///< If not, as on AMD's, up to eight loads are quicker than the instruction.
};

/// The host; or, if `model` names one as LLVM does, a processor whose features the host has. Throws gale::Error.
Machine find_machine(const std::string& model);

}  // namespace gale::cpu
