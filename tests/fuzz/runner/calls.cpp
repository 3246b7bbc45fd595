#include "calls.hpp"

#include <functional>
#include <string>

namespace gale::fuzz {
namespace {

/// Calls `use` with the kernel and its six arrays.
template <std::size_t Index = 0, class Use>
void with_arguments(const Case& fuzz_case, const Data& data, const Use& use) {
  if constexpr (Index < signatures.size()) {
    if (fuzz_case.signature != Index) return with_arguments<Index + 1>(fuzz_case, data, use);

    using A = ArrayOf<signatures[Index][0]>;
    using B = ArrayOf<signatures[Index][1]>;
    using C = ArrayOf<signatures[Index][2]>;
    using Kernel = void (*)(const A&, const B&, const C&, A&, B&, C&, int, int, int, int);
    const auto slice = [&]<class Typed>(std::type_identity<Typed>, std::size_t array) {
      const View& view = fuzz_case.views[array];
      return std::get<Typed>(data[view.storage]).slice(view.offset, view.size);
    };
    constexpr std::type_identity<A> a;
    constexpr std::type_identity<B> b;
    constexpr std::type_identity<C> c;
    use(reinterpret_cast<Kernel>(fuzz_case.kernel), slice(a, 0), slice(b, 1), slice(c, 2), slice(a, 3), slice(b, 4),
        slice(c, 5));
  }
}

}  // namespace

void call_on_host(const Case& fuzz_case, const Data& data) {
  const auto& scalars = fuzz_case.scalars;
  with_arguments(fuzz_case, data, [&](auto kernel, auto&&... arrays) {
    kernel(arrays..., scalars[0], scalars[1], scalars[2], scalars[3]);
  });
}

TaskGraph graph_of(const Case& fuzz_case, const Data& data, bool by_reference) {
  TaskGraph graph("fuzz");
  const std::string id = "seed_" + std::to_string(fuzz_case.seed);
  const auto& scalars = fuzz_case.scalars;
  with_arguments(fuzz_case, data, [&](auto kernel, auto&&... arrays) {
    if (by_reference)
      graph.task(id, kernel, arrays..., std::ref(scalars[0]), std::ref(scalars[1]), std::ref(scalars[2]),
                 std::ref(scalars[3]));
    else
      graph.task(id, kernel, arrays..., scalars[0], scalars[1], scalars[2], scalars[3]);
  });
  return graph;
}

}  // namespace gale::fuzz
