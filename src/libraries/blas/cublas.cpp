// Plain products run on cuBLAS, and those with a bias or an activation on cuBLASLt.

#include "blas/engine.hpp"

#include <cublasLt.h>
#include <cublas_v2.h>

namespace gale::blas {
namespace {

/// What NVIDIA recommends for Hopper, and more than it does for earlier GPUs.
constexpr std::size_t work_bytes = 32 << 20;

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) refuse("cuBLAS reports: {}", cublasGetStatusString(status));
}

cublasOperation_t transposition(bool is_transposed) { return is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

cudaDataType data_type(Type type) {
  return type == Type::f16    ? CUDA_R_16F
         : type == Type::bf16 ? CUDA_R_16BF
         : type == Type::f32  ? CUDA_R_32F
                              : CUDA_R_64F;
}

cublasComputeType_t compute_type(const Product& product) {
  if (product.a.type == Type::f64) return CUBLAS_COMPUTE_64F;
  return product.tf32 && product.a.type == Type::f32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// Alpha and beta in the type of the sums.
class Factors {
 public:
  explicit Factors(const Product& product)
      : is_double_(product.a.type == Type::f64),
        doubles_{product.alpha, product.beta},
        floats_{static_cast<float>(product.alpha), static_cast<float>(product.beta)} {}

  const void* alpha() const { return at(0); }
  const void* beta() const { return at(1); }

 private:
  const void* at(std::size_t i) const { return is_double_ ? static_cast<const void*>(&doubles_[i]) : &floats_[i]; }

  bool is_double_;
  std::array<double, 2> doubles_;
  std::array<float, 2> floats_;
};

std::shared_ptr<cublasContext> handle_for(Builder& builder) {
  return builder.cached<cublasContext>("cuBLAS", [] {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle));
    std::shared_ptr<cublasContext> owner(handle, cublasDestroy);
    check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
    return owner;
  });
}

/// a, b, c, the work area, and any bias.
std::vector<Access> accesses_of(const Product& product, Builder& builder) {
  std::vector<Access> accesses = product.accesses();
  accesses.push_back(writes(builder.scratch(work_bytes)));
  if (product.bias) accesses.push_back(product.bias->read());
  return accesses;
}

template <class T, auto call>
void multiply_vector(cublasHandle_t handle, const Product& p, const Dispatch& dispatch) {
  const auto alpha = static_cast<T>(p.alpha), beta = static_cast<T>(p.beta);
  check(call(handle, transposition(!p.b.is_transposed), p.b.rows(), p.b.columns(), &alpha, dispatch.pointer<T>(1),
             p.b.leading(), dispatch.pointer<T>(0), p.a.leading(), &beta, dispatch.pointer<T>(2), p.c.leading()));
}

void multiply(cublasHandle_t handle, const Product& p, const Dispatch& dispatch) {
  check(cublasSetStream(handle, static_cast<cudaStream_t>(dispatch.stream)));
  // Setting the stream drops the work area.
  check(cublasSetWorkspace(handle, dispatch.pointer(3), work_bytes));
  if (p.is_gemv() && p.a.type == Type::f32) return multiply_vector<float, cublasSgemv_v2_64>(handle, p, dispatch);
  if (p.is_gemv() && p.a.type == Type::f64) return multiply_vector<double, cublasDgemv_v2_64>(handle, p, dispatch);
  const Factors factors(p);
  const cudaDataType input = data_type(p.a.type), output = data_type(p.c.type);
  const cublasOperation_t op_a = transposition(p.a.is_transposed), op_b = transposition(p.b.is_transposed);
  void *a = dispatch.pointer(0), *b = dispatch.pointer(1), *c = dispatch.pointer(2);
  if (p.batch() == 1)
    return check(cublasGemmEx_64(handle, op_a, op_b, p.m(), p.n(), p.k(), factors.alpha(), a, input, p.a.leading(), b,
                                 input, p.b.leading(), factors.beta(), c, output, p.c.leading(), compute_type(p),
                                 CUBLAS_GEMM_DEFAULT));
  check(cublasGemmStridedBatchedEx_64(handle, op_a, op_b, p.m(), p.n(), p.k(), factors.alpha(), a, input, p.a.leading(),
                                      p.a.stride(), b, input, p.b.leading(), p.b.stride(), factors.beta(), c, output,
                                      p.c.leading(), p.c.stride(), p.batch(), compute_type(p), CUBLAS_GEMM_DEFAULT));
}

void add_plain(const Product& product, Builder& builder) {
  builder.call(accesses_of(product, builder), [product, handle = handle_for(builder)](const Dispatch& dispatch) {
    multiply(handle.get(), product, dispatch);
  });
}

template <class Set, class Object, class Attribute, class Value>
void set(Set setter, Object& object, Attribute attribute, Value value) {
  check(setter(&object, attribute, static_cast<const void*>(&value), sizeof(Value)));
}

/// A product with its epilogue, as cuBLASLt describes it.
class Fused {
 public:
  explicit Fused(const Product& product)
      : factors_(product),
        a_(layout(product.a, product)),
        b_(layout(product.b, product)),
        c_(layout(product.c, product)) {
    check(cublasLtMatmulDescInit(&operation_, compute_type(product),
                                 product.a.type == Type::f64 ? CUDA_R_64F : CUDA_R_32F));
    const std::uint32_t activation = product.activation == Activation::relu   ? CUBLASLT_EPILOGUE_RELU
                                     : product.activation == Activation::gelu ? CUBLASLT_EPILOGUE_GELU
                                                                              : 0;
    set(cublasLtMatmulDescSetAttribute, operation_, CUBLASLT_MATMUL_DESC_TRANSA,
        transposition(product.a.is_transposed));
    set(cublasLtMatmulDescSetAttribute, operation_, CUBLASLT_MATMUL_DESC_TRANSB,
        transposition(product.b.is_transposed));
    set(cublasLtMatmulDescSetAttribute, operation_, CUBLASLT_MATMUL_DESC_EPILOGUE,
        activation | (product.bias ? unsigned{CUBLASLT_EPILOGUE_BIAS} : 0U));
  }

  bool find_algorithm(cublasLtHandle_t handle, const Product& product) {
    cublasLtMatmulPreferenceOpaque_t wishes;
    check(cublasLtMatmulPreferenceInit(&wishes));
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      set(cublasLtMatmulPreferenceSetAttribute, wishes, attribute, value);
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{work_bytes});
    wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, static_cast<std::uint32_t>(product.a.alignment));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, static_cast<std::uint32_t>(product.b.alignment));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, static_cast<std::uint32_t>(product.c.alignment));
    wish(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, static_cast<std::uint32_t>(product.c.alignment));
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, &operation_, &a_, &b_, &c_, &c_, &wishes, 1, &choice_, &found);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
    return status == CUBLAS_STATUS_SUCCESS && found > 0;
  }

  void run(cublasLtHandle_t handle, const Dispatch& dispatch) {
    if (dispatch.buffers.size() > 4)
      set(cublasLtMatmulDescSetAttribute, operation_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, dispatch.pointer(4));
    check(cublasLtMatmul(handle, &operation_, factors_.alpha(), dispatch.pointer(0), &a_, dispatch.pointer(1), &b_,
                         factors_.beta(), dispatch.pointer(2), &c_, dispatch.pointer(2), &c_, &choice_.algo,
                         dispatch.pointer(3), work_bytes, static_cast<cudaStream_t>(dispatch.stream)));
  }

 private:
  static cublasLtMatrixLayoutOpaque_t layout(const Matrices& matrices, const Product& product) {
    cublasLtMatrixLayoutOpaque_t result;
    check(cublasLtMatrixLayoutInit(&result, data_type(matrices.type), matrices.rows(), matrices.columns(),
                                   matrices.leading()));
    set(cublasLtMatrixLayoutSetAttribute, result, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
        static_cast<std::int32_t>(product.batch()));
    set(cublasLtMatrixLayoutSetAttribute, result, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrices.stride());
    return result;
  }

  Factors factors_;
  cublasLtMatrixLayoutOpaque_t a_, b_, c_;
  cublasLtMatmulDescOpaque_t operation_{};
  cublasLtMatmulHeuristicResult_t choice_{};
};

bool try_whole(const Product& product, Builder& builder) {
  if (!product.has_epilogue()) {
    add_plain(product, builder);
    return true;
  }
  // cuBLASLt's GELU is good to about five digits.
  if (product.activation == Activation::gelu && !is_narrow(product.a.type) &&
      compute_type(product) != CUBLAS_COMPUTE_32F_FAST_TF32)
    return false;
  // The search for an algorithm cannot be told how the bias is aligned.
  constexpr std::int64_t bias_alignment = 16;
  if ((product.bias && product.bias->alignment < bias_alignment) || product.batch() > std::numeric_limits<int>::max())
    return false;
  // A cuBLAS handle is also one of cuBLASLt.
  const std::shared_ptr<cublasContext> owner = handle_for(builder);
  auto* const handle = reinterpret_cast<cublasLtHandle_t>(owner.get());
  const auto fused = std::make_shared<Fused>(product);
  if (!fused->find_algorithm(handle, product)) return false;
  builder.note("with its epilogue fused by cuBLASLt");
  builder.call(accesses_of(product, builder),
               [owner, handle, fused](const Dispatch& dispatch) { fused->run(handle, dispatch); });
  return true;
}

}  // namespace

GALE_EXPORT const Engine gale_engine{"cuBLAS", add_plain, try_whole};

}  // namespace gale::blas
