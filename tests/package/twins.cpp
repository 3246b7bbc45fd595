// Two kernels with the same machine code, which a linker may merge.

#include <gale/gale.hpp>

void first(gale::IntArray& values) { values[0] = 1; }
void second(gale::IntArray& values) { values[0] = 1; }

int main() {
  gale::IntArray values(1);
  gale::TaskGraph graph("twins");
  graph.task("first", first, values).task("second", second, values);
}
