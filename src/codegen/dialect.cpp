#include "codegen/dialect.hpp"

namespace gale::codegen {

using ir::Op;

// Both dialects shuffle with PTX: a Shuffle is left to them only on NVIDIA's devices. Its last operand packs the
// lanes' segment mask with the highest lane, and the member mask names the `present` threads that are certain to
// arrive.
#define GALE_SHUFFLE_BODY(thread)                                                                 \
  "  int result;\n"                                                                               \
  "  const unsigned members = (0xffffffffu >> (32 - present)) << (" thread                        \
  " & 31 & -present);\n"                                                                          \
  "  asm volatile(\"shfl.sync.idx.b32 %0, %1, %2, %3, %4;\" : \"=r\"(result)\n"                   \
  "               : \"r\"(value), \"r\"(lane), \"r\"((32 - width) << 8 | 31), \"r\"(members));\n" \
  "  return result;\n}\n"

const Dialect& cuda_dialect() {
  static const Dialect dialect{
      .prelude =
          "__device__ inline float gale_from_half(short h) { float f; asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(f) : "
          "\"h\"(h)); return f; }\n"
          "__device__ inline short gale_to_half(float f) { short h; asm(\"cvt.rn.f16.f32 %0, %1;\" : \"=h\"(h) : "
          "\"f\"(f)); return h; }\n",
      .strict_prelude = "",
      .shuffle_prelude =
          "__device__ inline int gale_shuffle(int value, int lane, int width, int present) {\n" GALE_SHUFFLE_BODY(
              "threadIdx.x"),
      .types = {"bool", "signed char", "short", "int", "long long", "float", "double"},
      .unsigned_types = {"bool", "unsigned char", "unsigned short", "unsigned", "unsigned long long", "", ""},
      .vector_types = {"", "char", "short", "int", "longlong", "float", "double"},
      .make_vector = "make_{0}({1})",
      .kernel = "extern \"C\" __global__ void __launch_bounds__({1}{3}) {0}({2})",
      .no_alias = "__restrict__ ",
      .buffer_parameter = "{1}char* {2}{0}",
      .buffer_setup = "",
      .spaces = {"", "", ""},
      .group_array = "__shared__ __align__(16) {0} {1}[{2}];",
      .local_array = "__align__(8) {0} {1}[{2}];",
      .group_index = "blockIdx.x",
      .thread_index = "threadIdx.x",
      .barrier = "__syncthreads();",
      .float_suffix = "f",
      .bitcasts = {"__float_as_int({})", "__double_as_longlong({})", "__int_as_float({})", "__longlong_as_double({})"},
      .operations = {{Op::popcount, {"__popc({0})", "__popcll({0})"}},
                     {Op::leading_zeros, {"__clz({0})", "__clzll({0})"}},
                     {Op::fmin, {"fminf({0}, {1})", "fmin({0}, {1})"}},
                     {Op::fmax, {"fmaxf({0}, {1})", "fmax({0}, {1})"}}},
      .atomics = {{Op::add, {"atomicAdd", "atomicAdd"}},
                  {Op::min, {"atomicMin", "atomicMin"}},
                  {Op::max, {"atomicMax", "atomicMax"}},
                  {Op::bit_and, {"atomicAnd", "atomicAnd"}},
                  {Op::bit_or, {"atomicOr", "atomicOr"}},
                  {Op::bit_xor, {"atomicXor", "atomicXor"}}},
      .exchange = {"atomicExch", "atomicExch"},
      .compare_exchange = {"atomicCAS", "atomicCAS"},
      .fast_functions = {{"exp", "__expf"},
                         {"exp10", "__exp10f"},
                         {"log", "__logf"},
                         {"log2", "__log2f"},
                         {"log10", "__log10f"},
                         {"sin", "__sinf"},
                         {"cos", "__cosf"},
                         {"tan", "__tanf"}},
  };
  return dialect;
}

const Dialect& opencl_dialect() {
  static const Dialect dialect{
      .prelude =
          "#ifdef cl_khr_fp64\n#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n#endif\n"
          "#ifdef cl_khr_int64_base_atomics\n#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n#endif\n"
          "#ifdef cl_khr_int64_extended_atomics\n#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : "
          "enable\n#endif\n"
          "#pragma OPENCL FP_CONTRACT ON\n"
          "static float gale_from_half(short h) { return vload_half(0, (const half*)&h); }\n"
          "static short gale_to_half(float f) { short h; vstore_half_rte(f, 0, (half*)&h); return h; }\n",
      .strict_prelude = "#pragma OPENCL FP_CONTRACT OFF\n",
      .shuffle_prelude = "static int gale_shuffle(int value, int lane, int width, int present) {\n" GALE_SHUFFLE_BODY(
          "(int)get_local_id(0)"),
      .types = {"bool", "char", "short", "int", "long", "float", "double"},
      .unsigned_types = {"bool", "uchar", "ushort", "uint", "ulong", "", ""},
      .vector_types = {"", "char", "short", "int", "long", "float", "double"},
      .make_vector = "({0})({1})",
      .kernel = "__kernel __attribute__((reqd_work_group_size({1}, 1, 1))) void {0}({2})",
      .no_alias = "restrict ",
      // Sub-buffers cannot start just anywhere, so a buffer is a whole allocation and an offset.
      .buffer_parameter = "__global {1}char* {2}{0}, long {0}_offset",
      .buffer_setup = "{0} += {0}_offset;",
      .spaces = {"__global ", "__local ", ""},
      .group_array = "__local {0} {1}[{2}] __attribute__((aligned(16)));",
      .local_array = "{0} {1}[{2}] __attribute__((aligned(8)));",
      .group_index = "get_group_id(0)",
      .thread_index = "get_local_id(0)",
      .barrier = "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
      .float_suffix = "",
      .bitcasts = {"as_int({})", "as_long({})", "as_float({})", "as_double({})"},
      .operations = {{Op::popcount, {"popcount({0})", "popcount({0})"}},
                     {Op::leading_zeros, {"clz({0})", "clz({0})"}},
                     {Op::fmin, {"fmin({0}, {1})", "fmin({0}, {1})"}},
                     {Op::fmax, {"fmax({0}, {1})", "fmax({0}, {1})"}}},
      .atomics = {{Op::add, {"atomic_add", "atom_add"}},
                  {Op::min, {"atomic_min", "atom_min"}},
                  {Op::max, {"atomic_max", "atom_max"}},
                  {Op::bit_and, {"atomic_and", "atom_and"}},
                  {Op::bit_or, {"atomic_or", "atom_or"}},
                  {Op::bit_xor, {"atomic_xor", "atom_xor"}}},
      .exchange = {"atomic_xchg", "atom_xchg"},
      .compare_exchange = {"atomic_cmpxchg", "atom_cmpxchg"},
      .fast_functions = {{"exp", "native_exp"},
                         {"exp2", "native_exp2"},
                         {"exp10", "native_exp10"},
                         {"log", "native_log"},
                         {"log2", "native_log2"},
                         {"log10", "native_log10"},
                         {"sin", "native_sin"},
                         {"cos", "native_cos"},
                         {"tan", "native_tan"},
                         {"sqrt", "native_sqrt"},
                         {"rsqrt", "native_rsqrt"}},
      // Those built on Clang stop at 256 brackets, an expression's included.
      .deepest_block = 240,
  };
  return dialect;
}

}  // namespace gale::codegen
