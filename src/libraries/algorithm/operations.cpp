// Checks the arguments of <gale/algorithm.hpp>, and makes jobs of them.

#include "../task_arrays.hpp"
#include "jobs.hpp"

#include <gale/algorithm.hpp>
#include <gale/parallel.hpp>

#include <algorithm>
#include <limits>

namespace gale::algorithm {
namespace {

using namespace provider;

void add_job(const Job& job, Builder& builder) {
  switch (builder.device().backend()) {
    case Backend::cpu: return load<Engine>("algorithm_tbb", "gale_add_job", "libtbb-dev")(job, builder);
    case Backend::cuda:
      return load<Engine>("algorithm_cub", "gale_add_job", "cuda-toolkit, which has nvcc and CUB")(job, builder);
    case Backend::opencl: return add_as_kernels(job, builder);
  }
}

std::int64_t checked_length(const Arguments& arguments) {
  constexpr std::int64_t longest = std::numeric_limits<std::int32_t>::max();
  const std::int64_t n = arguments.count("n");
  if (n > longest) refuse("'n' is {}, and can be at most {}", n, longest);
  return n;
}

void require_numbers(const Arguments& arguments, std::string_view name) {
  arguments.require_type(name, {Type::i32, Type::i64, Type::u32, Type::u64, Type::f32, Type::f64});
}

/// Of an array that is not empty.
std::int64_t element_bytes(const Arguments& arguments, std::string_view name) {
  return arguments.array<std::byte>(name).size() / arguments.size(name);
}

/// Elements of any type, which are moved and never looked at.
class Cargo {
 public:
  Cargo(const Arguments& arguments, std::string_view in, std::string_view out)
      : arguments_(arguments), in_(in), out_(out), n_(arguments.count("n")), bytes_(element_bytes(arguments, in)) {}

  static void check(const Arguments& arguments, std::string_view in, std::string_view out) {
    require_in_and_out(arguments, in, out, arguments.count("n"));
    if (arguments.count("n") > 0 && element_bytes(arguments, in) != element_bytes(arguments, out))
      refuse("the elements of '{}' have {} bytes, and those of '{}' have {}", in, element_bytes(arguments, in), out,
             element_bytes(arguments, out));
  }

  template <class Word>
  bool is() const {
    return bytes_ == sizeof(Word) && consists_of<Word>();
  }

  /// 0, 1, 2 and so on, to travel in the place of elements that are no single word.
  Array<Bits32> positions(Builder& builder) const {
    const Array<Bits32> numbers = builder.scratch<Bits32>(n_);
    builder.task(count_up, numbers);
    return numbers;
  }

  /// Then moves the elements after them: all, or the first `count[0]`.
  void follow(const Array<Bits32>& sources, const IntArray& count, Builder& builder) const {
    consists_of<Bits32>() ? follow<Bits32>(sources, count, builder) : follow<std::uint8_t>(sources, count, builder);
  }

 private:
  template <class Word>
  bool consists_of() const {
    return std::ranges::all_of(std::array{bytes_, arguments_.alignment(in_), arguments_.alignment(out_)},
                               [](std::int64_t bytes) { return bytes % sizeof(Word) == 0; });
  }

  static void count_up(Array<Bits32>& numbers) {
    for (std::int64_t i : parallel(numbers.size())) numbers[i] = static_cast<Bits32>(i);
  }

  template <class Word>
  static void copy(const Array<Word>& in, Array<Word>& out) {
    for (std::int64_t i : parallel(out.size())) out[i] = in[i];
  }

  template <class Word>
  static void gather(const Array<Word>& in, const Array<Bits32>& sources, const IntArray& count, Array<Word>& out,
                     std::int64_t words) {
    for (std::int64_t i : parallel(sources.size()))
      for (std::int64_t word : parallel(words))
        if (count.empty() || i < count[0]) out[i * words + word] = in[sources[i] * words + word];
  }

  template <class Word>
  void follow(const Array<Bits32>& sources, const IntArray& count, Builder& builder) const {
    const std::int64_t words = bytes_ / static_cast<std::int64_t>(sizeof(Word));
    Array<Word> in = leading<Word>(arguments_, in_, n_ * words);
    if (arguments_.in_place(in_, out_)) {
      const Array<Word> kept = builder.scratch<Word>(in.size());
      builder.task(copy<Word>, std::exchange(in, kept), kept);
    }
    builder.task(gather<Word>, in, sources, count, leading<Word>(arguments_, out_, n_ * words), words);
  }

  const Arguments& arguments_;
  std::string_view in_, out_;
  std::int64_t n_, bytes_;
};

void check_scan(const Arguments& arguments) {
  require_numbers(arguments, "in");
  require_in_and_out(arguments, "in", "out", checked_length(arguments));
}

template <class T>
void scan_in_order(const Array<T>& in, Array<T>& out, bool is_inclusive) {
  T sum = 0;
  for (std::int64_t i = 0; i < in.size(); ++i) {
    const T before = std::exchange(sum, sum + in[i]);
    out[i] = is_inclusive ? sum : before;
  }
}

template <bool is_inclusive>
void prepare_scan(const Arguments& arguments, Builder& builder) {
  const std::int64_t n = arguments.count("n");
  if (n == 0) return;
  // Sums of signed integers have the bits of unsigned ones.
  const Type given = arguments.type("in");
  const Type type = given == Type::i32 ? Type::u32 : given == Type::i64 ? Type::u64 : given;
  with_type<Bits32, Bits64, float, double>(type, [&]<class T>(T) {
    const Scan<T> scan{leading<T>(arguments, "in", n), leading<T>(arguments, "out", n), is_inclusive};
    if constexpr (std::is_floating_point_v<T>)
      if (builder.math() == Math::strict) return builder.task(scan_in_order<T>, scan.in, scan.out, is_inclusive);
    add_job(scan, builder);
  });
}

void check_sort(const Arguments& arguments) {
  require_numbers(arguments, "keys");
  require_in_and_out(arguments, "keys", "sorted_keys", checked_length(arguments));
  if (!arguments.has("values")) return;
  Cargo::check(arguments, "values", "sorted_values");
  arguments.require_apart("sorted_keys", "values");
  arguments.require_apart("sorted_keys", "sorted_values");
  arguments.require_apart("keys", "sorted_values");
}

template <class Bits, class Value>
void add_sort_of(const Array<Value>& values, const Array<Value>& sorted_values, bool values_in_place,
                 const Arguments& arguments, Builder& builder) {
  const std::int64_t n = arguments.count("n");
  const Type type = arguments.type("keys");
  const Sort<Bits, Value> job{leading<Bits>(arguments, "keys", n),
                              leading<Bits>(arguments, "sorted_keys", n),
                              values,
                              sorted_values,
                              type == Type::f32 || type == Type::f64   ? Keys::reals
                              : type == Type::i32 || type == Type::i64 ? Keys::signed_integers
                                                                       : Keys::unsigned_integers,
                              static_cast<Order>(arguments.integer("order")) == Order::descending,
                              arguments.in_place("keys", "sorted_keys"),
                              values_in_place};
  add_job(job, builder);
}

template <class Bits>
void add_sort(const Arguments& arguments, Builder& builder) {
  if (!arguments.has("values")) return add_sort_of<Bits, Bits32>({}, {}, false, arguments, builder);
  const std::int64_t n = arguments.count("n");
  const auto add_words = [&]<class Value>(Value) {
    add_sort_of<Bits>(leading<Value>(arguments, "values", n), leading<Value>(arguments, "sorted_values", n),
                      arguments.in_place("values", "sorted_values"), arguments, builder);
  };
  const Cargo values(arguments, "values", "sorted_values");
  if (values.is<Bits32>()) return add_words(Bits32{});
  if (values.is<Bits64>()) return add_words(Bits64{});
  const Array<Bits32> sources = builder.scratch<Bits32>(n);
  add_sort_of<Bits>(values.positions(builder), sources, false, arguments, builder);
  values.follow(sources, {}, builder);
}

void prepare_sort(const Arguments& arguments, Builder& builder) {
  if (arguments.count("n") == 0) return;
  element_bytes(arguments, "keys") == 4 ? add_sort<Bits32>(arguments, builder) : add_sort<Bits64>(arguments, builder);
}

void check_compaction(const Arguments& arguments) {
  const std::int64_t n = checked_length(arguments);
  Cargo::check(arguments, "in", "out");
  arguments.require_size("flags", n);
  const bool are_bools = arguments.type("flags") == Type::other && (n == 0 || element_bytes(arguments, "flags") == 1);
  if (!are_bools) arguments.require_type("flags", {Type::i8, Type::u8, Type::i32, Type::u32});
  arguments.require_type("count", {Type::i32});
  arguments.require_size("count", 1);
  for (const char* input : {"in", "flags"})
    for (const char* output : {"out", "count"}) arguments.require_apart(input, output);
  arguments.require_apart("out", "count");
}

template <class Flag>
void add_compaction(const Arguments& arguments, const IntArray& count, Builder& builder) {
  const std::int64_t n = arguments.count("n");
  const Array<Flag> flags = leading<Flag>(arguments, "flags", n);
  const auto add_words = [&]<class Bits>(Bits) {
    add_job(Compaction<Bits, Flag>{leading<Bits>(arguments, "in", n), flags, leading<Bits>(arguments, "out", n), count},
            builder);
  };
  const Cargo elements(arguments, "in", "out");
  if (elements.is<Bits32>()) return add_words(Bits32{});
  if (elements.is<Bits64>()) return add_words(Bits64{});
  const Array<Bits32> sources = builder.scratch<Bits32>(n);
  add_job(Compaction<Bits32, Flag>{elements.positions(builder), flags, sources, count}, builder);
  elements.follow(sources, count, builder);
}

void count_nothing(IntArray& count) { count[0] = 0; }

void prepare_compaction(const Arguments& arguments, Builder& builder) {
  const IntArray count = leading<std::int32_t>(arguments, "count", 1);
  if (arguments.count("n") == 0) return builder.task(count_nothing, count);
  element_bytes(arguments, "flags") == 1 ? add_compaction<std::uint8_t>(arguments, count, builder)
                                         : add_compaction<Bits32>(arguments, count, builder);
}

}  // namespace

GALE_EXPORT const Operation gale_inclusive_scan{"algorithm::inclusive_scan", check_scan, prepare_scan<true>};
GALE_EXPORT const Operation gale_exclusive_scan{"algorithm::exclusive_scan", check_scan, prepare_scan<false>};
GALE_EXPORT const Operation gale_sort{"algorithm::sort", check_sort, prepare_sort};
GALE_EXPORT const Operation gale_compact{"algorithm::compact", check_compaction, prepare_compaction};

}  // namespace gale::algorithm
