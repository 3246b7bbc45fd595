// The profiler's events, table and trace.

#include "../support/compare.hpp"
#include "kernels.hpp"
#include "matchers.hpp"
#include "trace.hpp"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace gale::test {
namespace {

using Kind = Profile::Event::Kind;
using testing::Contains;
using testing::IsEmpty;

std::vector<Profile::Event> events_of(const Profile& profile, Kind kind) {
  std::vector<Profile::Event> events = profile.events;
  std::erase_if(events, [&](const Profile::Event& event) { return event.kind != kind; });
  return events;
}

std::int64_t bytes_of(const Profile& profile, Kind kind) {
  std::int64_t bytes = 0;
  for (const Profile::Event& event : events_of(profile, kind)) bytes += event.bytes;
  return bytes;
}

class Profiler : public OnDevice {
 protected:
  FloatArray in = filled(size, 1.0f), out = FloatArray(size);
  ExecutionPlan plan = plan_for(TaskGraph("timed")
                                    .transfer_to_device(Transfer::every_execution, in)
                                    .task("add", add_constant, in, out, 2)
                                    .task("scale", multiply, out, 5)
                                    .transfer_to_host(Transfer::every_execution, out));
};

TEST_F(Profiler, RecordsEventsOnlyWhileOn) {
  EXPECT_THAT(plan.execute().profile().events, IsEmpty());
  EXPECT_THAT(plan.with_profiler().execute_async().profile().events, testing::Not(IsEmpty()));
  EXPECT_THAT(plan.with_profiler(false).execute().profile().events, IsEmpty());
}

TEST_F(Profiler, TimesEachTaskOfEachExecutionInOrder) {
  plan.with_profiler();
  double previous_start = 0;
  for (int execution = 0; execution < 5; ++execution) {
    std::vector<std::string> names;
    for (const Profile::Event& task : events_of(plan.execute().profile(), Kind::task)) {
      names.push_back(task.name);
      EXPECT_EQ(task.device, tested_device().id());
      EXPECT_GT(task.seconds, 0);
      EXPECT_GT(task.start, std::exchange(previous_start, task.start));
    }
    EXPECT_THAT(names, testing::ElementsAre("timed.add", "timed.scale"));
    EXPECT_TRUE(holds_only(out, 15));
  }
}

TEST_F(Profiler, TransfersAgreeWithTheCounters) {
  const std::int64_t moved = tested_device().backend() == Backend::cpu ? 0 : in.size_bytes();
  plan.with_profiler();
  for (int execution = 0; execution < 5; ++execution) {
    in.fill(1);
    const Profile profile = plan.execute().profile();
    EXPECT_EQ(profile.bytes_to_device, moved);
    EXPECT_EQ(profile.bytes_to_host, moved);
    EXPECT_EQ(bytes_of(profile, Kind::to_device), moved);
    EXPECT_EQ(bytes_of(profile, Kind::to_host), moved);
  }
}

TEST_F(Profiler, TransfersBetweenDevicesAgreeWithTheCounters) {
  const Profile profile = plan.with_device("timed.scale", device("cpu")).with_profiler().execute().profile();
  EXPECT_EQ(bytes_of(profile, Kind::to_device), profile.bytes_to_device);
  EXPECT_EQ(bytes_of(profile, Kind::to_host), profile.bytes_to_host);
}

void compiled_only_here(FloatArray& a) {
  for (auto i : parallel(a.size())) a[i] = 7 - a[i];
}

TEST_F(Profiler, CompilationsAgreeWithTheCounter) {
  ExecutionPlan fresh = plan_for(TaskGraph("fresh").task("t", compiled_only_here, out));
  const Profile first = fresh.with_profiler().execute().profile();
  EXPECT_EQ(std::ssize(events_of(first, Kind::compile)), first.compilations);
  EXPECT_THAT(events_of(fresh.execute().profile(), Kind::compile), IsEmpty());
}

TEST_F(Profiler, TableAndTraceShowEveryTask) {
  const Profile profile = plan.with_profiler().execute().profile();
  EXPECT_THAT(profile.table(), mentions("timed.add", "timed.scale", tested_device().id()));
  const std::vector<std::string> names = timed_events_of(profile.chrome_trace());
  EXPECT_EQ(names.size(), profile.events.size());
  EXPECT_THAT(names, testing::IsSupersetOf({"timed.add", "timed.scale"}));
}

TEST_F(Profiler, TraceWithoutEventsIsValid) {
  EXPECT_THAT(timed_events_of(plan.execute().profile().chrome_trace()), IsEmpty());
}

TEST_F(Profiler, TraceSurvivesAnyTaskId) {
  const auto traced_names = [&](const std::string& id) {
    ExecutionPlan named = plan_for(TaskGraph("odd").task(id, increment, out));
    const Profile profile = named.with_profiler().execute().profile();
    EXPECT_THAT(profile.table(), mentions("odd."));
    return timed_events_of(profile.chrome_trace());
  };
  for (const std::string id : {"\"quoted\"", "two\nlines", "back\\slash", "*/", "{} %s", "\t\x01", "größe"})
    EXPECT_THAT(traced_names(id), Contains("odd." + id));
  for (const std::string invalid_utf8 : {"\xff\xfe", "\xc3", "\xed\xa0\x80"})
    EXPECT_THAT(traced_names("id" + invalid_utf8), Contains(testing::StartsWith("odd.id")));
}

}  // namespace
}  // namespace gale::test
