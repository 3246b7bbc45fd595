// The Clang plugin: finds kernels, lifts them to Gale IR and embeds it. The program's own code is left as it is.

#include "frontend/candidates.hpp"
#include "frontend/clean.hpp"
#include "frontend/diagnostics.hpp"
#include "frontend/embed.hpp"
#include "frontend/lift.hpp"
#include "frontend/markers.hpp"
#include "ir/support.hpp"
#include "ir/text.hpp"
#include "ir/verify.hpp"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

namespace gale::frontend {
namespace {

class Extraction {
 public:
  explicit Extraction(llvm::Module& module) : module_(module) {}

  bool run() {
    std::vector<Candidate> plausible;
    llvm::SetVector<const llvm::Function*> reached;
    for (const Candidate& candidate : find_candidates(module_)) {
      attempt(candidate, [&] {
        reached.set_union(functions_reached(*candidate.function));
        plausible.push_back(candidate);
      });
    }
    if (!plausible.empty()) {
      Workshop workshop(module_, reached);
      for (const Candidate& candidate : plausible) attempt(candidate, [&] { lift_one(*candidate.function, workshop); });
    }
    if (!outcomes_.empty()) embed(module_, outcomes_);
    return !outcomes_.empty();
  }

 private:
  static std::string name_of(const llvm::Function& kernel) {
    return closure_argument(kernel) >= 0 ? "a lambda" : llvm::demangle(kernel.getName());
  }

  void lift_one(llvm::Function& kernel, Workshop& workshop) {
    const ir::Function function = lift(workshop.flatten(kernel), name_of(kernel), closure_argument(kernel));
    const std::string fault = find_fault(function);
    require(fault.empty(), fault);
    outcomes_.push_back({&kernel, kernel.getName().str(), print(function), true});
  }

  /// What is wrong with a function that this file does not give to task() is kept for task() to throw.
  template <class Step>
  void attempt(const Candidate& candidate, Step step) {
    Unsupported problem;
    try {
      return step();
    } catch (Unsupported& thrown) {
      problem = std::move(thrown);
    } catch (const Error& error) {
      problem.message = error.what();
    }
    llvm::Function& kernel = *candidate.function;
    const std::string text =
        fmt::format("{} (in kernel '{}' at {})", problem.message, name_of(kernel), describe(problem.chain));
    if (candidate.is_task)
      module_.getContext().diagnose(llvm::DiagnosticInfoUnsupported(kernel, text, problem.users_line()));
    else
      outcomes_.push_back({&kernel, kernel.getName().str(), text, false});
  }

  llvm::Module& module_;
  std::vector<Outcome> outcomes_;
};

struct ExtractKernels : llvm::PassInfoMixin<ExtractKernels> {
  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager&) {
    const auto is_gales = [](const llvm::Function& function) {
      return marker_of(function) != Marker::none || function.getName().starts_with("_ZN4gale");
    };
    return llvm::any_of(module, is_gales) && Extraction(module).run() ? llvm::PreservedAnalyses::none()
                                                                      : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }  // NOLINT(readability-identifier-naming): LLVM's name
};

}  // namespace
}  // namespace gale::frontend

// NOLINTNEXTLINE(readability-identifier-naming): LLVM's name
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "gale", GALE_VERSION, [](llvm::PassBuilder& builder) {
            builder.registerPipelineStartEPCallback([](llvm::ModulePassManager& passes, llvm::OptimizationLevel) {
              passes.addPass(gale::frontend::ExtractKernels());
            });
          }};
}
