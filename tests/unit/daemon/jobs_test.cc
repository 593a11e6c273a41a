#include "tests/unit/daemon/scripted_cluster.h"

namespace tileyard {
namespace {

std::int64_t running(ScriptedCluster& yard, const std::string& workflow = kNothing) {
  const auto job = yard.submit(workflow);
  yard.size(job);
  return job;
}

TEST_CASE("a job whose agents built different graphs is not committed") {
  ScriptedCluster yard;
  const auto job = running(yard.start(), makes("x"));
  yard.control(0).send("job_report { finished: true progress { job: 1 position: 9 hash: 1 } " + made(1) +
                       "}");
  yard.control(1).send("job_report { finished: true progress { job: 1 position: 9 hash: 2 } " + made(1) +
                       "}");
  CHECK(yard.job(job).error().reason() == v1::Error::DIVERGED);
  CHECK_THAT(yard.job(job).error().message(), ContainsSubstring("agent 1 on host1 at call 9"));
  CHECK_FALSE(yard.orders(1).back().retire_job().commit());
  CHECK_FALSE(yard.has_array("x"));
}

TEST_CASE("a job is stuck only when all are idle, nothing moves and no notice is in flight") {
  ScriptedCluster yard;
  const auto job = running(yard.start());
  const auto stopped_after = [&](const std::function<std::string(int)>& progress) {
    for (int round = 0; round < 5; ++round)
      yard.all_say("heartbeat { jobs { job: 1 " + progress(round) + " } }");
    return std::ranges::any_of(yard.orders(0), &internal::DaemonMessage::has_stop_job);
  };
  CHECK_FALSE(stopped_after([](int) { return "idle: false"; }));
  CHECK_FALSE(stopped_after([](int) { return "idle: true notices_sent: 1"; }));
  CHECK_FALSE(stopped_after([](int round) { return absl::StrCat("idle: true position: ", round); }));
  CHECK(stopped_after([](int) { return "idle: true position: 40"; }));
  yard.all_say("job_report { progress { job: 1 } }");
  CHECK_THAT(yard.job(job).error().message(), ContainsSubstring("stuck") && ContainsSubstring("at call 40"));
}

TEST_CASE("a cancelled job keeps its memory until every agent is quiet") {
  ScriptedCluster yard;
  const auto job = running(yard.start());
  yard.call("CancelJob", "id: 1");
  yard.control(0).send("job_report { progress { job: 1 } }");
  CHECK(yard.job(job).state() == v1::Job::RUNNING);
  CHECK(yard.used() > 0);
  yard.control(1).send("job_report { progress { job: 1 } }");
  CHECK(yard.job(job).state() == v1::Job::CANCELLED);
  CHECK(yard.used() == 0);
}

TEST_CASE("a cancel that comes too late loses nothing") {
  ScriptedCluster yard;
  const auto job = running(yard.start(), makes("x"));
  yard.call("CancelJob", "id: 1");
  yard.succeed(job, made(1));
  CHECK(yard.job(job).state() == v1::Job::SUCCEEDED);
  CHECK(yard.job(job).tasks() == 4);
}

TEST_CASE("steering takes effect after the furthest agent's iteration") {
  ScriptedCluster yard;
  running(yard.start(), absl::StrCat(kNothing, "params { key: 'p' value: '1' }"));
  FakeCall& first = yard.call("SteerJob", "id: 1 params { key: 'p' value: '2' }");
  FakeCall& second = yard.call("SteerJob", "id: 1 params { key: 'p' value: '3' }");
  yard.control(0).send("held { job: 1 iterations: 12 }");
  yard.control(1).send("held { job: 1 iterations: 9 }");
  CHECK(first.last<v1::SteerJobResponse>().iteration() == 13);
  yard.control(0).send("held { job: 1 iterations: 20 ended: true }");
  yard.control(1).send("held { job: 1 iterations: 19 }");
  CHECK(second.error().reason() == v1::Error::WRONG_STATE);
  const internal::DaemonMessage last = yard.orders(1).back();
  CHECK((last.has_steer() && last.steer().params().empty()));
}

TEST_CASE("a stream of tasks is read at the pace of the slowest agent, and ends with its client") {
  ScriptedCluster yard;
  FakeCall& stream = yard.start().call("StreamJob", absl::StrCat("open { workflow { ", kNothing, " } }"));
  yard.size(stream.last<v1::Job>().id());
  int sent = 0;
  for (; stream.reading() && sent < 100; ++sent) {
    stream.send("batch { tasks { kernel: 'touch' } }");
    yard.control(0).send("batch_taken { job: 1 }");
  }
  CHECK(sent < 10);
  yard.control(1).send("batch_taken { job: 1 }");
  CHECK(stream.reading());
  stream.disconnect();
  CHECK(yard.orders(0).back().has_stop_job());
}

TEST_CASE("the queue has a limit, and old jobs are forgotten with their request ids") {
  ScriptedCluster yard;
  const auto first = yard.start().submit(kNothing, "request_id: 'once'");
  yard.call("CancelJob", "id: 1");
  CHECK(yard.submit(kNothing, "request_id: 'once'") == first);
  const std::string id = yard.call("CreateLease").last<v1::Lease>().id();
  for (std::size_t k = 0; k < kMaxUnfinishedJobs; ++k) yard.submit("", "lease: '" + id + "'");
  const v1::Error refusal = yard.call("SubmitJob").error();
  CHECK(refusal.reason() == v1::Error::LIMIT_EXCEEDED);
  CHECK_THAT(refusal.message(), ContainsSubstring("queue is full"));
  yard.call("DeleteLease", "id: '" + id + "'");
  CHECK(yard.call("GetJob", "id: 1").error().reason() == v1::Error::NOT_FOUND);
  CHECK(yard.submit(kNothing, "request_id: 'once'") != first);
}

}  // namespace
}  // namespace tileyard
