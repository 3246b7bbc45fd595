// gale_fuzz_generate: writes one kernel for each seed of a range, as a file to link with the runner.

#include <CLI/CLI.hpp>

#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <string>

#include "kernel.hpp"

namespace {

void write_file(std::ostream& out, std::uint64_t first, std::uint64_t count) {
  out << "// Written by gale_fuzz_generate --first " << first << " --count " << count << "\n\n"
      << "#include \"prelude.hpp\"\n\nnamespace gale::fuzz {\nnamespace {\n\n";
  std::string entries;
  for (std::uint64_t index = 0; index < count; ++index) {
    const gale::fuzz::KernelSource kernel = gale::fuzz::generate_kernel(first + index);
    out << kernel.functions << '\n';
    entries += "    " + kernel.entry + ",\n";
  }
  out << "const Case cases[] = {\n"
      << entries << "};\nconst Registration registration(cases);\n\n}  // namespace\n}  // namespace gale::fuzz\n";
}

}  // namespace

int main(int argc, char** argv) try {
  std::uint64_t first = 0;
  std::uint64_t count = 1;
  std::string path;
  CLI::App app("Writes random kernels for the differential fuzzer, one for each seed.");
  app.add_option("--first", first, "The first seed")->required()->check(CLI::NonNegativeNumber);
  app.add_option("--count", count, "The number of seeds (default: 1)")->check(CLI::PositiveNumber);
  app.add_option("-o,--output", path, "The file to write (default: standard output)");
  CLI11_PARSE(app, argc, argv);

  std::ofstream file;
  if (!path.empty()) file.open(path);
  std::ostream& out = path.empty() ? std::cout : file;
  write_file(out, first, count);
  if (out.flush()) return 0;
  std::cerr << "cannot write " << (path.empty() ? "the kernels" : path) << '\n';
  return 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
