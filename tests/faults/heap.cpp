#include "heap.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

using gale::test::Heap;

// The standard library's other forms call these, apart from the over-aligned ones, which Gale does not use.
void* operator new(std::size_t bytes) {
  const bool fails = !gale::test::Proxies::is_inside && Heap::allocations.strikes();
  void* memory = fails ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1));
  if (memory == nullptr) throw std::bad_alloc();
  ++Heap::blocks;
  return memory;
}

void operator delete(void* memory) noexcept {
  if (memory != nullptr) --Heap::blocks;
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
