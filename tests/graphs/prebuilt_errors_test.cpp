// A prebuilt task that cannot run is an Error that names the cause, changes nothing, and leaves the process usable.

#include "matchers.hpp"
#include "prebuilt_fixture.hpp"

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

namespace gale::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

class PrebuiltErrors : public InEachLanguage {
 protected:
  void expect_refusal(const std::function<ExecutionPlan()>& make_plan, const testing::Matcher<std::string>& cause) {
    const std::string error = error_of([&] { make_plan().execute(); });
    EXPECT_THAT(error, AllOf(mentions("loaded", "foreign"), cause, testing::Not(mentions("internal error"))));
    EXPECT_TRUE(holds_only(out, -1));
    offset_plan(write_file("good_" + file_name(), source_of(add_offset))).execute();
    EXPECT_TRUE(holds_only(out, 6));
    out.fill(-1);
  }

  void expect_bad_file(const std::string& file, const char* cause) {
    expect_refusal([&] { return offset_plan(file); }, AllOf(mentions(file_name()), ContainsRegex(cause)));
  }

  template <class... Arguments>
  void expect_bad_arguments(const Arguments&... arguments) {
    const std::string file = write_source(add_offset);
    expect_refusal(
        [&] {
          return plan_for(
              TaskGraph("loaded").prebuilt_task("foreign", "add_offset", file, Grid({elements}), arguments...));
        },
        ContainsRegex("argument|parameter"));
  }
};

TEST_P(PrebuiltErrors, MissingFile) { expect_bad_file(path_of(file_name()), "No such file|does not exist"); }

TEST_P(PrebuiltErrors, EmptyFile) { expect_bad_file(write_file(file_name(), ""), "empty"); }

TEST_P(PrebuiltErrors, Folder) {
  std::filesystem::create_directory(path_of(file_name()));
  expect_bad_file(path_of(file_name()), "folder|directory");
}

TEST_P(PrebuiltErrors, Utf16) {
  std::string little_endian = "\xFF\xFE", big_endian = "\xFE\xFF";
  for (const char c : source_of(add_offset)) {
    little_endian += {c, '\0'};
    big_endian += {'\0', c};
  }
  for (const std::string& text : {little_endian, big_endian}) expect_bad_file(write_file(file_name(), text), "UTF-16");
}

TEST_P(PrebuiltErrors, InvalidSourceShowsTheVendorsLog) {
  expect_bad_file(write_source(R"(
KERNEL void add_offset(GLOBAL const int* in, GLOBAL int* out, int offset) { out[X] = never_declared; })"),
                  "never_declared");
}

TEST_P(PrebuiltErrors, InvalidBinary) {
  const std::string file = write_file("damaged.bin", std::string(256, '\x01'));
  expect_refusal([&] { return offset_plan(file); }, mentions("damaged.bin"));
}

TEST_P(PrebuiltErrors, WrongEntry) {
  expect_refusal([&] { return offset_plan(write_source(add_offset), "add_onset"); }, mentions("add_onset"));
}

TEST_P(PrebuiltErrors, TooFewArguments) { expect_bad_arguments(reads(in), writes(out)); }

TEST_P(PrebuiltErrors, TooManyArguments) { expect_bad_arguments(reads(in), writes(out), 5, 6); }

TEST_P(PrebuiltErrors, ArgumentOfTheWrongSize) {
  expect_bad_arguments(reads(in), writes(out), std::int64_t{5});
  expect_bad_arguments(reads(in), writes(out), std::int16_t{5});
  expect_bad_arguments(1, writes(out), 5);
}

TEST_P(PrebuiltErrors, ChosenDeviceCannotRunTheFile) {
  for (const Device& other : devices()) {
    if (other.backend() == GetParam().backend) continue;
    expect_refusal(
        [&] {
          ExecutionPlan plan = offset_plan(write_source(add_offset));
          plan.with_device("loaded.foreign", other);
          return plan;
        },
        mentions(other.id(), file_name()));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, PrebuiltErrors, InEachLanguage::languages(), InEachLanguage::name_of);

}  // namespace
}  // namespace gale::test
