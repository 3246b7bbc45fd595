#include "kernels.hpp"

void square(gale::IntArray& values) {
  for (auto i : gale::parallel(values.size())) values[i] *= values[i];
}
