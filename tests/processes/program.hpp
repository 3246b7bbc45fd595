#pragma once

#include <gale/gale.hpp>

#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

// What the programs that the scripts start have in common.

namespace gale::test {

inline constexpr int skipped = 77;

/// Small whole numbers, whose sums are exact in any order even as floats.
template <class T>
Array<T> whole_numbers(std::int64_t size) {
  Array<T> array(size);
  for (std::int64_t i = 0; i < size; ++i) array[i] = static_cast<T>(i * 7 % 23 - 11);
  return array;
}

template <class T>
void require_equal(const Array<T>& actual, const Array<T>& expected, const std::string& what) {
  if (actual.to_vector() != expected.to_vector()) throw std::runtime_error(what + " differs from the host's");
}

/// The exit status of a program that does `work`: 0, 1 if that throws, or `skipped` if the device is missing.
template <class Work>
int status_of(Work work) noexcept {
  int status = skipped;
  try {
    default_device();
    status = 1;
    work();
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return status;
  }
}

}  // namespace gale::test
