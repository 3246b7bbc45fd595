#pragma once

#include <gale/array.hpp>
#include <gale/grid.hpp>
#include <gale/kernel_context.hpp>

#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>

// How task() keeps a kernel's arguments. Gale does not model the calling convention: the plugin emits, for each
// kernel, a stub with the same signature, and calling that stub hands the runtime whatever the kernel would read.

namespace gale::detail {

using AnyFunction = void (*)();

/// What std::ref arguments stand for in a call. Comparing the two patterns shows which inputs follow a std::ref.
enum class Reading : std::uint8_t { current, zeros, ones };

struct Call {
  AnyFunction kernel;
  std::function<void(AnyFunction stub, Reading, KernelContext*)> invoke;
  bool has_references;
};

template <class T>
inline constexpr bool is_reference_wrapper = false;
template <class T>
inline constexpr bool is_reference_wrapper<std::reference_wrapper<T>> = true;

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t N>
inline constexpr bool is_span<std::span<T, N>> = true;

template <class T>
inline constexpr bool is_vector = false;
template <class T, class Allocator>
inline constexpr bool is_vector<std::vector<T, Allocator>> = true;

template <class T>
inline constexpr bool is_gale_span = false;
template <class T>
inline constexpr bool is_gale_span<Span<T>> = true;

template <class T>
concept Wrappable =
    is_span<std::remove_cvref_t<T>> || is_vector<std::remove_cvref_t<T>> || is_gale_span<std::remove_cvref_t<T>>;

/// Returns a function that gives the value of one parameter for one call.
template <class Parameter, class Argument>
auto keep(Argument&& argument) {
  using Value = std::remove_cvref_t<Parameter>;
  static_assert(!std::is_pointer_v<Value> && !Wrappable<Value>,
                "a kernel cannot take a raw host pointer, std::vector or std::span: make the parameter a gale::Array, "
                "and pass the vector or span to task()");
  if constexpr (is_reference_wrapper<std::remove_cvref_t<Argument>>) {
    using Source = std::remove_const_t<typename std::remove_cvref_t<Argument>::type>;
    if constexpr (Wrappable<Source>) {
      return keep<Parameter>(argument.get());
    } else {
      static_assert(std::is_trivially_copyable_v<Value>, "std::ref is for plain values: pass an array as it is");
      return [argument](Reading reading) {
        auto value = static_cast<Value>(argument.get());
        if (reading != Reading::current)
          std::memset(static_cast<void*>(&value), reading == Reading::ones, sizeof value);
        return value;
      };
    }
  } else if constexpr (Wrappable<Argument>) {
    static_assert(std::is_lvalue_reference_v<Argument> || !is_vector<std::remove_cvref_t<Argument>>,
                  "a temporary std::vector would die before the plan runs: name it, or use Array::copy_of");
    static_assert(!std::is_const_v<std::remove_pointer_t<decltype(argument.data())>> ||
                      std::is_const_v<std::remove_reference_t<Parameter>>,
                  "constant memory needs a kernel parameter of type const Array<T>&");
    return keep<Parameter>(wrapped(argument));
  } else {
    static_assert(std::is_convertible_v<Argument, Value>, "an argument does not fit the kernel's parameter");
    return [value = static_cast<Value>(std::forward<Argument>(argument))](Reading) { return value; };
  }
}

/// Lets a temporary bind to a parameter of any reference kind for the length of one call.
template <class Parameter, class Value>
Parameter&& pass(Value&& value) noexcept {
  return static_cast<Parameter&&>(value);
}

template <class... Parameters, class... Arguments>
Call make_call(void (*kernel)(Parameters...), Arguments&&... arguments) {
  static_assert(sizeof...(Parameters) == sizeof...(Arguments), "task() needs one argument for each kernel parameter");
  return {reinterpret_cast<AnyFunction>(kernel),
          [... kept = keep<Parameters>(std::forward<Arguments>(arguments))](
              AnyFunction stub, [[maybe_unused]] Reading reading, KernelContext*) {
            reinterpret_cast<void (*)(Parameters...)>(stub)(pass<Parameters>(kept(reading))...);
          },
          (is_reference_wrapper<std::remove_cvref_t<Arguments>> || ...)};
}

template <class Context, class... Parameters, class... Arguments>
Call make_grid_call(void (*kernel)(Context&, Parameters...), Arguments&&... arguments) {
  static_assert(std::is_same_v<const Context, const KernelContext>,
                "a task with a Grid needs a kernel whose first parameter is KernelContext&");
  static_assert(sizeof...(Parameters) == sizeof...(Arguments), "task() needs one argument for each kernel parameter");
  return {reinterpret_cast<AnyFunction>(kernel),
          [... kept = keep<Parameters>(std::forward<Arguments>(arguments))](
              AnyFunction stub, [[maybe_unused]] Reading reading, KernelContext* context) {
            reinterpret_cast<void (*)(Context&, Parameters...)>(stub)(*context, pass<Parameters>(kept(reading))...);
          },
          (is_reference_wrapper<std::remove_cvref_t<Arguments>> || ...)};
}

// Lambdas become functions through trampolines. The plugin knows these names: it lets a kernel follow the references
// that its closure holds.
template <class Closure, class... Parameters>
void gale_trampoline(Closure& closure, Parameters... parameters) {
  closure(static_cast<Parameters&&>(parameters)...);
}

template <class Closure, class... Parameters>
void gale_grid_trampoline(KernelContext& context, Closure& closure, Parameters... parameters) {
  closure(context, static_cast<Parameters&&>(parameters)...);
}

template <class Closure, class... Parameters>
struct Trampolines {
  static constexpr auto plain = gale_trampoline<Closure, Parameters...>;
};

template <class Closure, class Context, class... Parameters>
struct GridTrampolines {
  static constexpr auto grid = gale_grid_trampoline<Closure, Parameters...>;
};

/// The parameter that a generic lambda gets for an argument.
template <class Argument>
auto deduced_value() {
  using Plain = std::remove_cvref_t<Argument>;
  if constexpr (is_reference_wrapper<Plain>)
    return deduced_value<typename Plain::type&>();
  else if constexpr (Wrappable<Plain>)
    return std::type_identity<Array<typename Plain::value_type>&>{};
  else
    return std::type_identity<Plain&>{};
}

template <template <class...> class Family, class Closure, class Result, class... Parameters>
Family<Closure, Parameters...> from_signature(const std::function<Result(Parameters...)>&);

/// Instantiates `Family` with the closure's own parameters, or with the arguments' if it is generic.
template <template <class...> class Family, class Closure, class... Arguments>
auto trampolines_for() {
  if constexpr (requires { &Closure::operator(); })
    return decltype(from_signature<Family, Closure>(std::function(std::declval<Closure>()))){};
  else
    return Family<Closure, typename decltype(deduced_value<Arguments>())::type...>{};
}

}  // namespace gale::detail
