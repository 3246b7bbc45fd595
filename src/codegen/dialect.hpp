#pragma once

#include "ir/op.hpp"

#include <array>
#include <map>
#include <string_view>

namespace gale::codegen {

/// How one member of the C family spells things. Texts with braces are fmt patterns.
struct Dialect {
  using ByScalar = std::array<std::string_view, 7>;

  std::string_view prelude;
  std::string_view strict_prelude, shuffle_prelude;
  ByScalar types, unsigned_types, vector_types;
  std::string_view make_vector;  ///< type, elements
  std::string_view kernel;       ///< name, threads, parameters, occupancy as a further argument
  std::string_view no_alias;
  std::string_view buffer_parameter;          ///< name, const, no_alias
  std::string_view buffer_setup;              ///< name
  std::array<std::string_view, 3> spaces;     ///< Pointer qualifiers for global, group and local memory.
  std::string_view group_array, local_array;  ///< type, name, count
  std::string_view group_index, thread_index, barrier;
  std::string_view float_suffix;
  std::array<std::string_view, 4> bitcasts;  ///< To i32, i64, f32 and f64.
  /// By operation, for 32 and 64 bits: the operands are {0} and {1}.
  std::map<ir::Op, std::array<std::string_view, 2>> operations;
  std::map<ir::Op, std::array<std::string_view, 2>> atomics;
  std::array<std::string_view, 2> exchange, compare_exchange;
  std::map<std::string_view, std::string_view> fast_functions;  ///< For float.
  std::size_t deepest_block = 1000;                             ///< That the language's compilers take.
};

const Dialect& cuda_dialect();
const Dialect& opencl_dialect();

}  // namespace gale::codegen
