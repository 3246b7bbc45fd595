#include "backends/cpu/translate.hpp"

#include "backends/cpu/expressions.hpp"

#include <llvm/IR/IntrinsicsX86.h>

#include <map>

namespace gale::cpu {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace): this file translates all statements

class Translator {
 public:
  Translator(const passes::LoweredKernel& kernel, const Machine& machine, Math math, llvm::Module& module)
      : kernel_(kernel), machine_(machine), module_(module), out_(module.getContext()), values_(out_, machine) {
    llvm::FastMathFlags flags;
    flags.setAllowContract(math != Math::strict);
    flags.setAllowReciprocal(math == Math::fast);
    out_.setFastMathFlags(flags);
    if (kernel.code.streams && machine.builder.getTargetTriple().isX86())
      streamed_ = write_only_buffers(kernel.code.body);
  }

  /// The work is in a function of its own, because only parameters can be declared not to alias.
  void run() {
    llvm::Function* entry =
        add_function(kernel_.name, {out_.getPtrTy(), out_.getInt64Ty(), out_.getInt64Ty(), out_.getPtrTy()});
    std::vector<llvm::Value*> arguments{entry->getArg(1), entry->getArg(2), entry->getArg(3)};
    const auto unpack = [&](llvm::Type* type) {
      arguments.push_back(
          out_.CreateLoad(type, out_.CreateConstGEP1_64(out_.getInt64Ty(), entry->getArg(0), arguments.size() - 3)));
    };
    for (std::size_t i = 0; i < kernel_.buffers.size(); ++i) unpack(out_.getPtrTy());
    for (const Expr value : kernel_.values) unpack(values_.type_of(value.type()));
    llvm::BasicBlock* caller = out_.GetInsertBlock();

    std::vector<llvm::Type*> types;
    for (const llvm::Value* argument : arguments) types.push_back(argument->getType());
    function_ = add_function(kernel_.name + "_groups", types);
    function_->setLinkage(llvm::GlobalValue::InternalLinkage);
    for (llvm::Argument& parameter : function_->args())
      if (parameter.getType()->isPointerTy()) parameter.addAttr(llvm::Attribute::NoAlias);
    llvm::Argument* next = function_->getArg(2);
    for (const auto& argument : kernel_.buffers) memory_[argument.buffer] = ++next;
    for (const Expr value : kernel_.values) values_.known.set(value, ++next);
    emit_loop(function_->getArg(0), function_->getArg(1), kernel_.code.group, kernel_.code.body, false);
    // Streaming stores are not ordered with those that tell other threads of the end.
    if (!streamed_.empty()) out_.CreateIntrinsic(llvm::Intrinsic::x86_sse_sfence, {});
    out_.CreateRetVoid();

    out_.SetInsertPoint(caller);
    out_.CreateCall(function_, arguments);
    out_.CreateRetVoid();
    auto* scratch =
        llvm::cast<llvm::GlobalVariable>(module_.getOrInsertGlobal(scratch_symbol(kernel_.name), out_.getInt64Ty()));
    scratch->setConstant(true);
    scratch->setInitializer(out_.getInt64(static_cast<std::uint64_t>(scratch_bytes_)));
  }

 private:
  llvm::Function* add_function(const std::string& name, const std::vector<llvm::Type*>& parameters) {
    auto* function = llvm::Function::Create(llvm::FunctionType::get(out_.getVoidTy(), parameters, false),
                                            llvm::GlobalValue::ExternalLinkage, name, module_);
    function->setDoesNotThrow();
    for (const char* attribute : {"prefer-vector-width", "min-legal-vector-width"})
      function->addFnAttr(attribute, std::to_string(machine_.vector_bits));
    out_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", function));
    return function;
  }

  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(module_.getContext(), "", function_); }

  void emit(const Block& block) {
    for (const Stmt& stmt : block) {
      if (!stmt.is<While>()) for_each_operand(stmt, [&](Expr operand) { values_(operand); });
      std::visit([&](const auto& node) { emit(node); }, stmt.node);
    }
  }

  template <class Other>
  void emit(const Other&) {
    internal_error("a statement that should have been lowered");
  }

  static bool is_on_stack(const Buffer& buffer) {
    return buffer.is_variable() || buffer.constant_bytes() <= (buffer.is_shared() ? 256 : 1024);
  }

  void emit(const Declare& declare) {
    const Buffer* buffer = declare.buffer;
    has_tiles_ = has_tiles_ || buffer->space == Space::group;
    if (!is_on_stack(*buffer)) {
      memory_[buffer] =
          out_.CreateConstGEP1_64(out_.getInt8Ty(), function_->getArg(2), static_cast<std::uint64_t>(scratch_bytes_));
      scratch_bytes_ += round_up(buffer->constant_bytes(), scratch_alignment);
      return;
    }
    llvm::Type* type =
        buffer->is_variable()
            ? values_.type_of(buffer->type)
            : llvm::ArrayType::get(out_.getInt8Ty(), static_cast<std::uint64_t>(buffer->constant_bytes()));
    llvm::AllocaInst* slot =
        llvm::IRBuilder<>(&function_->getEntryBlock(), function_->getEntryBlock().begin()).CreateAlloca(type);
    slot->setAlignment(llvm::Align(scratch_alignment));
    memory_[buffer] = slot;
    if (buffer->is_variable()) out_.CreateStore(llvm::Constant::getNullValue(type), slot);
  }

  llvm::Value* address(const Access& access, Type type) {
    return out_.CreateGEP(values_.type_of(type.element()), memory_.at(access.buffer), values_(access.index));
  }

  llvm::Value* mask_of(const Access& access, Type type) { return values_(broadcast(access.mask, type.lanes)); }

  static bool takes_all_lanes(const Access& access) {
    return access.is_unmasked() || access.mask == like(access.mask, 1);
  }
  static bool is_plain(const Access& access) { return !access.index.type().is_vector() && takes_all_lanes(access); }

  using Step = std::function<llvm::Value*()>;

  /// Runs one of two steps, and returns its value. A missing second one gives zero.
  llvm::Value* branch(llvm::Value* condition, const Step& then, const Step& otherwise = {}) {
    const std::array starts{new_block(), new_block()};
    llvm::BasicBlock* after = new_block();
    out_.CreateCondBr(condition, starts[0], starts[1]);
    const auto arm = [&](llvm::BasicBlock* start, const Step& step) {
      out_.SetInsertPoint(start);
      llvm::Value* value = step ? step() : nullptr;
      return std::pair(value, out_.CreateBr(after)->getParent());
    };
    const auto [first, first_end] = arm(starts[0], then);
    const auto [second, second_end] = arm(starts[1], otherwise);
    out_.SetInsertPoint(after);
    if (first == nullptr || first->getType()->isVoidTy()) return nullptr;
    llvm::PHINode* result = out_.CreatePHI(first->getType(), 2);
    result->addIncoming(first, first_end);
    result->addIncoming(second != nullptr ? second : llvm::Constant::getNullValue(first->getType()), second_end);
    return result;
  }

  /// A contiguous access under a mask. A staged tile has masks all over, yet most are full or empty, and both are slow:
  /// on Zen 5 masked loads stream from memory at half the speed, and one far outside its array takes hundreds of cycles
  /// to suppress the fault. Other borders are thin, and would only be delayed by the tests.
  llvm::Value* under_mask(const Access& access, Type type, const Step& whole, const Step& partial) {
    if (!has_tiles_ || !access.buffer->is_global()) return partial();
    llvm::Value* mask = mask_of(access, type);
    return branch(out_.CreateAndReduce(mask), whole, [&] { return branch(out_.CreateOrReduce(mask), partial); });
  }

  void prefetch(llvm::Value* place, Type type, const Buffer& buffer) {
    constexpr int line = 64, small_array = 1 << 20, to_read = 0, all_caches = 3, is_data = 1;
    if (kernel_.code.prefetch_bytes == 0 || !type.is_vector() || buffer.bytes.range().high <= small_array) return;
    for (int offset = 0; offset < type.lanes * type.bytes(); offset += line)
      out_.CreateIntrinsic(llvm::Intrinsic::prefetch, {out_.getPtrTy()},
                           {out_.CreateConstGEP1_64(out_.getInt8Ty(), place, kernel_.code.prefetch_bytes + offset),
                            out_.getInt32(to_read), out_.getInt32(all_caches), out_.getInt32(is_data)});
  }

  llvm::Value* gather(const Access& from, Type type) {
    const auto lanes = static_cast<unsigned>(type.lanes);
    const llvm::Align alignment(static_cast<std::uint64_t>(type.bytes()));
    llvm::Value *zero = llvm::Constant::getNullValue(values_.type_of(type)), *mask = mask_of(from, type);
    if (machine_.has_fast_gathers || lanes > 8)
      return out_.CreateMaskedGather(zero->getType(), address(from, type), alignment, mask, zero);

    const auto one_by_one = [&](const std::function<llvm::Value*(unsigned)>& index_at) {
      llvm::Type* scalar = values_.type_of(type.element());
      llvm::Value* result = zero;
      for (unsigned lane = 0; lane < lanes; ++lane) {
        llvm::Value* place = out_.CreateGEP(scalar, memory_.at(from.buffer), index_at(lane));
        result = out_.CreateInsertElement(result, out_.CreateAlignedLoad(scalar, place, alignment), lane);
      }
      return result;
    };
    if (takes_all_lanes(from))
      return one_by_one(
          [&](unsigned lane) { return values_(extract(from.index, from.index.pool().constant(i32, lane))); });

    // LLVM would branch for each lane. Here the idle ones repeat the load of the first that is not.
    llvm::Value *indices = values_(from.index), *bits = out_.CreateBitCast(mask, out_.getIntNTy(lanes));
    return branch(out_.CreateIsNotNull(bits), [&] {
      llvm::Value* first = out_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits, out_.getTrue());
      llvm::Value* valid =
          out_.CreateSelect(mask, indices, out_.CreateVectorSplat(lanes, out_.CreateExtractElement(indices, first)));
      return out_.CreateSelect(mask, one_by_one([&](unsigned lane) { return out_.CreateExtractElement(valid, lane); }),
                               zero);
    });
  }

  void emit(const Load& load) {
    const Type type = load.result.type();
    llvm::Type* loaded = values_.type_of(type);
    llvm::Value* place = address(load.from, type);
    const llvm::Align alignment(static_cast<std::uint64_t>(type.bytes()));
    llvm::Value* zero = llvm::Constant::getNullValue(loaded);
    if (is_plain(load.from) && load.from.buffer->is_global()) prefetch(place, type, *load.from.buffer);
    const auto plain = [&] { return out_.CreateAlignedLoad(loaded, place, alignment); };
    const auto partial = [&] {
      return out_.CreateMaskedLoad(loaded, place, alignment, mask_of(load.from, type), zero);
    };
    llvm::Value* value = is_plain(load.from)                  ? plain()
                         : !type.is_vector()                  ? branch(values_(load.from.mask), plain)
                         : load.from.index.type().is_vector() ? gather(load.from, type)
                                                              : under_mask(load.from, type, plain, partial);
    // Private arrays may be read before they are written, by idle lanes too. LLVM sees that only on the stack, and a
    // freeze would keep it from making a counter's update one instruction.
    const Buffer& buffer = *load.from.buffer;
    const bool may_be_undefined =
        !buffer.is_global() && !buffer.is_variable() && (type.is_vector() || is_on_stack(buffer));
    values_.known.set(load.result, may_be_undefined && !type.is_float() ? out_.CreateFreeze(value) : value);
  }

  /// Only a whole, aligned register can bypass the caches.
  void stream(llvm::Value* value, llvm::Value* place, const Step& otherwise) {
    const auto bytes = static_cast<std::uint64_t>(machine_.vector_bits / 8);
    llvm::Value* is_aligned =
        out_.CreateIsNull(out_.CreateAnd(out_.CreatePtrToInt(place, out_.getInt64Ty()), bytes - 1));
    const auto past_caches = [&] {
      llvm::StoreInst* store = out_.CreateAlignedStore(value, place, llvm::Align(bytes));
      store->setMetadata(llvm::LLVMContext::MD_nontemporal,
                         llvm::MDNode::get(module_.getContext(), llvm::ConstantAsMetadata::get(out_.getInt32(1))));
      return store;
    };
    branch(is_aligned, past_caches, otherwise);
  }

  void emit(const Store& store) {
    const Type type = store.value.type();
    llvm::Value* value = values_(store.value);
    llvm::Value* place = address(store.to, type);
    const llvm::Align alignment(static_cast<std::uint64_t>(type.bytes()));
    const auto plain = [&] { return out_.CreateAlignedStore(value, place, alignment); };
    if (is_plain(store.to) && type.lanes * type.bits() >= machine_.vector_bits && store.to.buffer->is_global() &&
        streamed_.contains(store.to.buffer))
      stream(value, place, plain);
    else if (is_plain(store.to))
      plain();
    else if (!type.is_vector())
      branch(values_(store.to.mask), plain);
    else if (store.to.index.type().is_vector())
      out_.CreateMaskedScatter(value, place, alignment, mask_of(store.to, type));
    else
      under_mask(store.to, type, plain,
                 [&] { return out_.CreateMaskedStore(value, place, alignment, mask_of(store.to, type)); });
  }

  void emit(const Atomic& atomic) {
    using Update = llvm::AtomicRMWInst;
    static const std::map<Op, Update::BinOp> updates = {
        {Op::add, Update::Add},   {Op::min, Update::Min},     {Op::max, Update::Max},   {Op::umin, Update::UMin},
        {Op::umax, Update::UMax}, {Op::bit_and, Update::And}, {Op::bit_or, Update::Or}, {Op::bit_xor, Update::Xor}};
    constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;
    llvm::Value* place = address(atomic.at, atomic.value.type());
    llvm::Value* value = values_(atomic.value);
    if (atomic.kind == Atomic::Kind::compare_exchange) {
      values_.known.set(atomic.result,
                        out_.CreateExtractValue(
                            out_.CreateAtomicCmpXchg(place, values_(atomic.expected), value, {}, relaxed, relaxed), 0));
      return;
    }
    const Update::BinOp update = atomic.kind == Atomic::Kind::exchange ? Update::Xchg
                                 : atomic.value.type().is_float()      ? Update::FAdd
                                                                       : updates.at(atomic.op);
    values_.known.set(atomic.result, out_.CreateAtomicRMW(update, place, value, {}, relaxed));
  }

  void emit_loop(llvm::Value* first, llvm::Value* last, Expr index, const Block& body, bool unrolls) {
    llvm::BasicBlock* before = out_.GetInsertBlock();
    llvm::BasicBlock* top = new_block();
    llvm::BasicBlock* after = new_block();
    out_.CreateCondBr(out_.CreateICmpSLT(first, last), top, after);
    out_.SetInsertPoint(top);
    llvm::PHINode* counter = out_.CreatePHI(first->getType(), 2);
    counter->addIncoming(first, before);
    const auto scope = values_.known.enter();
    if (index.is(Op::variable)) values_.known.set(index, out_.CreateTrunc(counter, values_.type_of(index.type())));
    emit(body);
    llvm::Value* next = out_.CreateAdd(counter, llvm::ConstantInt::get(first->getType(), 1), "", true, true);
    counter->addIncoming(next, out_.GetInsertBlock());
    llvm::BranchInst* back = out_.CreateCondBr(out_.CreateICmpSLT(next, last), top, after);
    if (unrolls) {
      llvm::LLVMContext& context = module_.getContext();
      llvm::MDNode* loop = llvm::MDNode::getDistinct(
          context, {nullptr, llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.full"))});
      loop->replaceOperandWith(0, loop);
      back->setMetadata(llvm::LLVMContext::MD_loop, loop);
    }
    out_.SetInsertPoint(after);
  }

  void emit(const For& loop) {
    emit_loop(values_(like(loop.extent, 0)), values_(loop.extent), loop.index, loop.body, loop.kind == Loop::unrolled);
  }

  void emit(const While& loop) {
    llvm::BasicBlock* top = new_block();
    llvm::BasicBlock* after = new_block();
    out_.CreateBr(top);
    out_.SetInsertPoint(top);
    const auto scope = values_.known.enter();
    emit(loop.body);
    out_.CreateCondBr(values_(loop.again), top, after);
    out_.SetInsertPoint(after);
  }

  void emit(const If& choice) {
    const std::array arms = {std::pair(new_block(), &choice.then), std::pair(new_block(), &choice.otherwise)};
    llvm::BasicBlock* after = new_block();
    out_.CreateCondBr(values_(choice.condition), arms[0].first, arms[1].first);
    for (const auto& [start, block] : arms) {
      const auto scope = values_.known.enter();
      out_.SetInsertPoint(start);
      emit(*block);
      out_.CreateBr(after);
    }
    out_.SetInsertPoint(after);
  }

  const passes::LoweredKernel& kernel_;
  const Machine& machine_;
  llvm::Module& module_;
  llvm::IRBuilder<> out_;
  Expressions values_;
  llvm::Function* function_ = nullptr;
  std::unordered_map<const Buffer*, llvm::Value*> memory_;
  BufferSet streamed_;
  std::int64_t scratch_bytes_ = 0;
  bool has_tiles_ = false;
};

}  // namespace

void translate(const passes::LoweredKernel& kernel, const Machine& machine, Math math, llvm::Module& module) {
  Translator(kernel, machine, math, module).run();
}

}  // namespace gale::cpu
