#include "backends/cpu/jit.hpp"

#include "backends/cpu/translate.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>

#include <atomic>

namespace gale::cpu {
namespace {

// The code is already vectorised and scheduled: what is left is to clean it, and to hoist and simplify addresses.
constexpr const char* passes =
    "function(sroa,jump-threading,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(licm),loop(indvars),loop-unroll<O2;no-partial;no-peeling;no-runtime>,"
    "sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";

template <class T>
T checked(llvm::Expected<T> result) {
  if (!result) internal_error(llvm::toString(result.takeError()));
  return std::forward<T>(*result);
}

void optimise(llvm::Module& module, llvm::TargetMachine& target) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&target);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, graph, modules);
  llvm::ModulePassManager pipeline;
  llvm::cantFail(builder.parsePassPipeline(pipeline, passes));
  pipeline.run(module, modules);
}

std::string generate(std::span<const passes::LoweredKernel> kernels, Machine machine, Math math,
                     llvm::CodeGenFileType form) {
  const std::unique_ptr<llvm::TargetMachine> target = checked(machine.builder.createTargetMachine());
  llvm::LLVMContext context;
  llvm::Module module("gale", context);
  module.setDataLayout(target->createDataLayout());
  module.setTargetTriple(target->getTargetTriple());
  for (const passes::LoweredKernel& kernel : kernels) translate(kernel, machine, math, module);
  std::string fault;
  llvm::raw_string_ostream faults(fault);
  if (llvm::verifyModule(module, &faults)) internal_error(fault);
  optimise(module, *target);
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager emitter;
  require(!target->addPassesToEmitFile(emitter, stream, nullptr, form), "LLVM cannot emit code for this processor");
  emitter.run(module);
  return code.str().str();
}

}  // namespace

struct Jit::State {
  Machine machine;
  std::unique_ptr<llvm::orc::LLJIT> linker;
  std::atomic<int> libraries = 0;
};

Jit::Jit(const std::string& model) : state_(new State{find_machine(model), nullptr}) {
  state_->linker = checked(llvm::orc::LLJITBuilder()
                               .setJITTargetMachineBuilder(state_->machine.builder)
                               .setPlatformSetUp(llvm::orc::setUpInactivePlatform)
                               .create());
  if (state_->machine.has_vector_math)
    state_->linker->getProcessSymbolsJITDylib()->addGenerator(
        checked(llvm::orc::DynamicLibrarySearchGenerator::Load("libmvec.so.1", '\0')));
}

Jit::~Jit() = default;

std::string Jit::processor() const { return state_->machine.builder.getCPU(); }
int Jit::vector_bits() const { return state_->machine.vector_bits; }
int Jit::vector_registers() const { return state_->machine.vector_registers; }

std::string Jit::identity() const {
  std::vector<std::string> features = state_->machine.builder.getFeatures().getFeatures();
  llvm::sort(features);
  return "LLVM " LLVM_VERSION_STRING " " + llvm::join(features, ",");
}

std::string Jit::compile(std::span<const passes::LoweredKernel> kernels, Math math) const {
  return generate(kernels, state_->machine, math, llvm::CodeGenFileType::ObjectFile);
}

std::vector<CompiledKernel> Jit::link(const std::string& object, std::span<const passes::KernelInterface> kernels) {
  llvm::orc::LLJIT& linker = *state_->linker;
  auto& library = checked<llvm::orc::JITDylib&>(linker.createJITDylib(std::to_string(state_->libraries++)));
  if (llvm::Error error = linker.addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)))
    internal_error(llvm::toString(std::move(error)));
  std::vector<CompiledKernel> compiled;
  for (const passes::KernelInterface& kernel : kernels)
    compiled.push_back({checked(linker.lookup(library, kernel.name)).toPtr<KernelFunction*>(),
                        *checked(linker.lookup(library, scratch_symbol(kernel.name))).toPtr<const std::int64_t*>()});
  return compiled;
}

std::string Jit::assembly(std::span<const passes::LoweredKernel> kernels, Math math) const {
  return generate(kernels, state_->machine, math, llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace gale::cpu
