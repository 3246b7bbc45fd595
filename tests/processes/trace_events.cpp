// Prints the name of each timed event of the Chrome trace on standard input, and fails if the trace is invalid.

#include "../graphs/trace.hpp"

#include <exception>
#include <iostream>
#include <iterator>
#include <string>

int main() try {
  const std::string trace(std::istreambuf_iterator<char>(std::cin), {});
  for (const std::string& name : gale::test::timed_events_of(trace)) std::cout << name << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
