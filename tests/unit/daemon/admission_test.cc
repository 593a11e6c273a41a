// Each agent has 1000 MiB.
#include "tests/unit/daemon/scripted_cluster.h"

namespace tileyard {
namespace {

std::int64_t sized(ScriptedCluster& yard, Index mebibytes, int priority = 0) {
  const auto job = yard.submit(kNothing, absl::StrCat("priority: ", priority));
  yard.size(job, mebibytes);
  return job;
}

bool runs(ScriptedCluster& yard, std::int64_t job) { return yard.job(job).state() == v1::Job::RUNNING; }

TEST_CASE("a job waits if it will fit, and fails with the figures if it never will") {
  ScriptedCluster yard({.agents = 1});
  yard.start().upload("a", 300);
  const auto first = sized(yard, 500);
  const auto second = sized(yard, 700);
  CHECK(yard.job(second).waiting_for() == "memory");
  const v1::Error error = yard.job(sized(yard, 701)).error();
  CHECK(error.reason() == v1::Error::OUT_OF_MEMORY);
  CHECK_THAT(error.message(), ContainsSubstring("needs 701") && ContainsSubstring("has 700"));
  yard.succeed(first);
  CHECK(runs(yard, second));
}

TEST_CASE("a job does not wait for memory that its own consumed input holds") {
  ScriptedCluster yard({.agents = 1});
  yard.start().upload("a", 600);
  const auto job = yard.submit(reads("a", "consume: true"));
  yard.size(job, 600);
  yard.size(job, 600);  // in the order for paging
  CHECK(yard.job(job).error().reason() == v1::Error::OUT_OF_MEMORY);
}

TEST_CASE("a job pages only if it would not fit alone, and then leaves room for a small one") {
  ScriptedCluster yard({.agents = 1});
  yard.join(0, absl::StrCat("agent { disk: ", 3 * kBudget, " }"));
  yard.connect();
  const auto twice_sized = [&](Index mebibytes) {
    const auto job = sized(yard, mebibytes);
    yard.size(job, mebibytes);
    return job;
  };
  const auto large = twice_sized(3000);
  CHECK((runs(yard, large) && yard.job(large).has_paging()));
  CHECK(yard.orders(0).back().start_job().pin_bytes() == kBudget / 4 * 3);
  CHECK(runs(yard, sized(yard, 200)));
  CHECK(yard.job(sized(yard, 900)).waiting_for() == "memory");
  CHECK_THAT(yard.job(twice_sized(4001)).error().message(),
             ContainsSubstring("of memory and 2.93 GiB of disk"));
}

TEST_CASE("a job waits for a deleted array that a queued job still has to read") {
  ScriptedCluster yard({.agents = 1});
  yard.start().upload("a", 600);
  const auto first = yard.submit(writes("a"));
  const auto second = yard.submit(reads("a"));
  yard.call("DeleteArray", "name: 'a'");
  yard.size(first);
  const auto large = sized(yard, 600);
  yard.succeed(first);
  yard.size(second);
  yard.succeed(second);
  CHECK(runs(yard, large));
}

TEST_CASE("small jobs pass a large one only as far as that does not delay it") {
  ScriptedCluster yard({.agents = 1});
  const auto running = sized(yard.start(), 300);
  const auto large = sized(yard, 800);
  CHECK(runs(yard, sized(yard, 150)));
  CHECK_FALSE(runs(yard, sized(yard, 150)));
  CHECK(runs(yard, sized(yard, 50)));
  yard.succeed(running);
  CHECK(runs(yard, large));
}

TEST_CASE("priority goes first, but not before a job that has waited long") {
  ScriptedCluster yard({.agents = 1, .patience = Seconds{1000}});
  const auto running = sized(yard.start(), 600);
  const auto old = sized(yard, 600);
  yard.skip(100);
  const auto plain = sized(yard, 600);
  const auto urgent = sized(yard, 600, 2);
  for (const auto job : {running, old, urgent, plain}) yard.succeed(job);
  CHECK(yard.used() == 0);
}

TEST_CASE("room for copies is generous while memory is, and none for one agent") {
  const auto copy_bytes = [](std::int32_t agents, Index mebibytes) {
    ScriptedCluster yard({.agents = agents});
    sized(yard.start(), mebibytes);
    return yard.orders(0).back().start_job().copy_bytes();
  };
  CHECK(copy_bytes(1, 100) == 0);
  CHECK(copy_bytes(2, 100) == 96 << 20);
  CHECK(copy_bytes(2, 700) == 75 << 20);  // a quarter of what is left
  CHECK(copy_bytes(2, 960) == 10 << 20);
}

TEST_CASE("an upload waits for a running job's memory, but not for ever") {
  ScriptedCluster yard({.agents = 1, .patience = Seconds{1000}});
  const auto job = sized(yard.start(), 600);
  const std::string request = absl::StrCat("array { name: 'a' layout { shape: [", 600 << 7, ", 1024] } }");
  FakeCall& impatient = yard.call("UploadArray", request);
  yard.skip(31);
  CHECK(impatient.error().reason() == v1::Error::OUT_OF_MEMORY);
  FakeCall& lucky = yard.call("UploadArray", request);
  CHECK_FALSE(lucky.reading());
  yard.succeed(job);
  CHECK(lucky.reading());
}

}  // namespace
}  // namespace tileyard
