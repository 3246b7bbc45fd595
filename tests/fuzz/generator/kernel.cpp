#include "kernel.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "draft.hpp"
#include "elements.hpp"
#include "expressions.hpp"
#include "nests.hpp"
#include "statements.hpp"

namespace gale::fuzz {
namespace {

/// Bounds the work of a contraction, which the host runs without optimisation.
constexpr int largest_volume = 400'000;
constexpr int largest_size = 300;

int random_size(Random& random) {
  if (random.percent(8)) return random.between(0, 2);
  if (random.percent(50)) return random.pick({4, 8, 16, 32, 64, 128, 256});
  return random.between(3, random.pick({20, 70, largest_size}));
}

void choose_sizes(Draft& draft) {
  std::array<int, 3> sizes{};
  do {
    for (int& size : sizes) {
      size = random_size(draft.random);
      if (size >= 8 && draft.random.percent(25)) size += draft.random.pick({-1, 1});
    }
  } while (sizes[0] * sizes[1] * sizes[2] > largest_volume);
  draft.sizes = {{"n", sizes[0]}, {"m", sizes[1]}, {"k", sizes[2]}};
}

void choose_arrays(Draft& draft, const Signature& signature) {
  for (std::size_t input = 0; input < input_count; ++input) {
    const Type type = signature[input];
    const bool small = is_float(type) ? !draft.arithmetic.strict()
                                      : draft.random.percent(draft.arithmetic.can_overflow(type) ? 60 : 20);
    for (const std::size_t array : {input, input + input_count})
      draft.arrays[array] = {.text = array_names[array], .type = type, .small = small};
  }
  if (draft.random.percent(25))
    draft.overlap = Overlap{draft.random.below(input_count), draft.random.pick({0, 0, 0, 1, 3, 16})};
}

/// Stores what the code outside all loops has computed, each value in an element that no loop writes.
void store_results(Draft& draft) {
  for (const Expression& value : std::exchange(draft.scope.unobserved, {})) {
    const auto fitness = [&](const ArrayParameter& array) {
      return std::pair(array.type == value.type, bits_of(array.type));
    };
    ArrayParameter& output =
        *std::ranges::max_element(draft.arrays.begin() + input_count, draft.arrays.end(), {}, fitness);
    draft.out.line("$0[$0.size() - $1] = $2;",
                   {output, ++output.result_slots, draft.arithmetic.fit(value, output.type, limit_of(draft, output))});
  }
}

/// Writes a nest, during which the outputs and the inputs that overlap them cannot be read.
void writing(Draft& draft, const std::vector<std::size_t>& outputs, const std::function<void()>& write) {
  const std::vector<std::size_t> all = draft.scope.readable;
  std::erase_if(draft.scope.readable, [&](std::size_t array) {
    const bool overlaps = draft.overlap && draft.overlap->input == array;
    return std::ranges::contains(outputs, overlaps ? array + input_count : array);
  });
  // An element that an earlier nest accumulated in is no longer a value that every iteration may read.
  std::erase_if(draft.scope.values, [](const Expression& value) { return value.text.ends_with(']'); });
  write();
  draft.scope.readable = all;
  store_results(draft);
}

void nest(Draft& draft) {
  const bool is_contraction = draft.random.percent(20);
  std::vector<std::size_t> outputs(input_count);
  std::iota(outputs.begin(), outputs.end(), input_count);
  outputs = draft.random.shuffled(outputs);
  outputs.resize(is_contraction ? 1 : draft.random.between(1, 3));
  writing(draft, outputs,
          [&] { is_contraction ? contraction(draft, outputs.front()) : parallel_nest(draft, outputs); });
}

void chain(Draft& draft) {
  Chain links = start_chain(draft);
  // Reads of outputs at random places would forbid nearly all fusion.
  if (draft.random.percent(85)) draft.scope.readable.resize(input_count);
  for (int count = draft.random.between(2, 4); count > 0; --count) {
    const std::size_t output = input_count + draft.random.below(input_count);
    writing(draft, {output}, [&] { chain_link(draft, links, output); });
  }
}

/// Writes `count` nests, some of them inside sequential loops and branches.
void nests(Draft& draft, int count) {
  Random& random = draft.random;
  while (count > 0) {
    if (random.percent(15)) {
      private_code(draft, 1);
      store_results(draft);
    }
    if (draft.scope.trips > 1 || random.percent(75)) {
      nest(draft);
      --count;
      continue;
    }
    const int enclosed = random.between(1, count);
    count -= enclosed;
    const bool is_loop = random.percent(60);
    const Expression step{draft.fresh_name("step"), Type::int32, 3};
    if (is_loop)
      draft.out.line("for (int $0 = 0; $0 < $1; ++$0) {", {step, random.pick({"2", "3", "1 + k % 3"})});
    else
      draft.out.line("if ($0) {", {condition(draft)});
    scoped(draft, [&] {
      if (is_loop) {
        draft.scope.values.push_back(step);
        draft.scope.trips *= step.bound;
      }
      nests(draft, enclosed);
      if (is_loop && random.percent(30)) draft.out.line("if ($0) break;", {condition(draft)});
    });
    if (!is_loop && count > 0 && random.percent(70)) {
      draft.out.line("} else {");
      scoped(draft, [&] { nest(draft); });
      --count;
    }
    draft.out.line("}");
  }
}

std::string parameters(const Draft& draft) {
  std::string text;
  for (std::size_t array = 0; array < array_count; ++array)
    text += splice("$0Array<$1>& $2, ",
                   {array < input_count ? "const " : "", name_of(draft.arrays[array].type), draft.arrays[array]});
  return text + "int n, int m, int k, int p";
}

/// Places the arrays in storages, once their sizes are known.
std::array<View, array_count> choose_views(Draft& draft) {
  Random& random = draft.random;
  std::array<View, array_count> views{};
  for (std::size_t array = 0; array < array_count; ++array) {
    const ArrayParameter& parameter = draft.arrays[array];
    views[array] = {static_cast<std::uint8_t>(array), parameter.small, random.pick({0, 0, 0, 0, 0, 1, 3, 4}),
                    parameter.size + parameter.result_slots + random.pick({0, 0, 1, 9})};
  }

  if (draft.overlap) {
    View& input = views[draft.overlap->input];
    View& output = views[draft.overlap->input + input_count];
    output.storage = input.storage;
    output.offset = input.offset + draft.overlap->shift;
    if (draft.overlap->shift == 0) input.size = output.size = std::max(input.size, output.size);
    return views;
  }
  // Kernels cannot tell these apart from separate arrays: adjacent slices, or one input passed twice.
  const std::size_t first = random.below(array_count - 1);
  for (std::size_t second = first + 1; second < array_count; ++second) {
    View& earlier = views[first];
    View& later = views[second];
    if (draft.arrays[first].type != draft.arrays[second].type || earlier.small != later.small || random.percent(70))
      continue;
    later.storage = earlier.storage;
    if (second < input_count) {
      earlier.size = std::max(earlier.size, later.size);
      later = earlier;
    } else {
      later.offset = earlier.offset + earlier.size;
    }
    break;
  }
  return views;
}

}  // namespace

KernelSource generate_kernel(std::uint64_t seed) {
  Draft draft(seed);
  Random& random = draft.random;
  const std::size_t signature = random.below(signatures.size());
  choose_arrays(draft, signatures[signature]);
  choose_sizes(draft);

  for (int count = random.pick({0, 0, 0, 1, 1, 2}); count > 0; --count)
    helper_function(draft, splice("helper_$0_$1", {seed, count}));

  for (const char* scalar : {"n", "m", "k", "p"}) draft.scope.values.push_back({scalar, Type::int32, largest_size + 1});
  draft.scope.readable.resize(array_count);
  std::iota(draft.scope.readable.begin(), draft.scope.readable.end(), 0);
  draft.out.line("void kernel_$0($1) {", {seed, parameters(draft)});
  if (seed % 8 == 4) {
    chain(draft);
  } else if (seed % 8 == 2) {
    draft.overlap.reset();
    const std::size_t output = input_count + random.below(input_count);
    writing(draft, {output}, [&] { seed % 16 == 2 ? windows(draft, output) : row_buffers(draft, output); });
  } else {
    nests(draft, random.pick({1, 1, 1, 1, 2, 2, 3}));
  }
  draft.out.line("}");

  std::string views;
  for (const View& view : choose_views(draft))
    views += splice("{$0, $1, $2, $3}, ", {view.storage, view.small, view.offset, view.size});
  return {draft.out.text(),
          splice("{$0U, reinterpret_cast<void (*)()>(kernel_$0), $1, $2, $3, {$4, $5, $6, $7}, {{$8}}}",
                 {seed, signature, draft.arithmetic.strict(), draft.either_zero, draft.sizes[0].value,
                  draft.sizes[1].value, draft.sizes[2].value, random.between(-100, 100), views})};
}

}  // namespace gale::fuzz
