#include "frontend/embed.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace gale::frontend {
namespace {

/// A function with the kernel's own signature, which hands the runtime the address of each machine argument.
llvm::Function* capture_stub(llvm::Function& kernel) {
  llvm::Module& module = *kernel.getParent();
  llvm::LLVMContext& context = module.getContext();
  auto* stub =
      llvm::Function::Create(kernel.getFunctionType(), llvm::GlobalValue::InternalLinkage, "gale.capture", module);
  stub->setCallingConv(kernel.getCallingConv());
  stub->setAttributes(kernel.getAttributes().removeFnAttributes(context));
  stub->setUWTableKind(llvm::UWTableKind::Default);
  llvm::IRBuilder<> out(llvm::BasicBlock::Create(context, "", stub));
  llvm::Value* slots = out.CreateAlloca(out.getPtrTy(), out.getInt64(stub->arg_size() + 1));
  for (llvm::Argument& argument : stub->args()) {
    llvm::Value* value = argument.getType()->isIntegerTy(1) ? out.CreateZExt(&argument, out.getInt8Ty()) : &argument;
    llvm::Value* slot = out.CreateAlloca(value->getType());
    out.CreateStore(value, slot);
    out.CreateStore(slot, out.CreateConstGEP1_64(out.getPtrTy(), slots, argument.getArgNo()));
  }
  out.CreateCall(module.getOrInsertFunction("gale_capture_arguments", out.getVoidTy(), out.getPtrTy()), {slots});
  out.CreateRetVoid();
  return stub;
}

llvm::Constant* private_constant(llvm::Module& module, llvm::Constant* value) {
  return new llvm::GlobalVariable(module, value->getType(), true, llvm::GlobalValue::PrivateLinkage, value,
                                  "gale.data");
}

llvm::Constant* text_constant(llvm::Module& module, const std::string& text) {
  return private_constant(module, llvm::ConstantDataArray::getString(module.getContext(), text));
}

llvm::Function* function_calling(llvm::Module& module, const char* name, llvm::Constant* table, std::size_t count) {
  llvm::IRBuilder<> out(module.getContext());
  auto* function = llvm::Function::Create(llvm::FunctionType::get(out.getVoidTy(), false),
                                          llvm::GlobalValue::InternalLinkage, "gale.register", module);
  out.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  out.CreateCall(module.getOrInsertFunction(name, out.getVoidTy(), out.getPtrTy(), out.getInt64Ty()),
                 {table, out.getInt64(count)});
  out.CreateRetVoid();
  return function;
}

}  // namespace

void embed(llvm::Module& module, const std::vector<Outcome>& outcomes) {
  llvm::Constant* null = llvm::ConstantPointerNull::get(llvm::PointerType::get(module.getContext(), 0));
  std::vector<llvm::Constant*> fields;
  for (const Outcome& outcome : outcomes)
    fields.insert(fields.end(), {outcome.kernel, outcome.is_lifted ? capture_stub(*outcome.kernel) : null,
                                 text_constant(module, outcome.name), text_constant(module, outcome.text)});
  llvm::Constant* table =
      private_constant(module, llvm::ConstantArray::get(llvm::ArrayType::get(null->getType(), fields.size()), fields));
  // Before the program's own constructors, and after its destructors: either may build a graph.
  constexpr int priority = 101;
  llvm::appendToGlobalCtors(module, function_calling(module, "gale_register_kernels", table, outcomes.size()),
                            priority);
  llvm::appendToGlobalDtors(module, function_calling(module, "gale_forget_kernels", table, outcomes.size()), priority);
}

}  // namespace gale::frontend
