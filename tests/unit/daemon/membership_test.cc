#include <catch2/generators/catch_generators.hpp>

#include "daemon/cluster/metrics.h"
#include "tests/unit/daemon/scripted_cluster.h"

namespace tileyard {
namespace {

TEST_CASE("agents that disagree are all dismissed, with the difference") {
  const auto [changes, words] = GENERATE(table<std::string, std::string>({
      {"protocol: 99", "with protocol 99"},
      {"version: '9.9'", "Tileyard 9.9"},
      {"plugins { key: 'bem.so' value: 'abc' }", "lacks the plugin bem.so"},
      {"functions { name: 'more' signature: 'more(A: tile)' }", "lacks the function more"},
      {"agent { blas: 'Zen' }", "OPENBLAS_CORETYPE"},
      {"provider: 'verbs'", "cannot use the libfabric provider"},
  }));
  ScriptedCluster yard;
  FakeCall& waiting = yard.call("GetCluster", "wait: true");
  yard.join(0, "provider: 'tcp'");
  CHECK_FALSE(waiting.finished());
  yard.join(1, changes);
  const auto cluster = waiting.last<v1::Cluster>();
  CHECK(cluster.state() == v1::Cluster::FAILED);
  CHECK_THAT(cluster.error().message(), ContainsSubstring(words) && ContainsSubstring("host1"));
  for (int agent = 0; agent < 2; ++agent) CHECK(yard.orders(agent).back().shutdown().failure());
}

TEST_CASE("two builds of one plugin are refused") {
  ScriptedCluster yard;
  yard.join(0, "plugins { key: 'bem.so' value: 'abc' }");
  CHECK_THAT(yard.join(1, "plugins { key: 'bem.so' value: 'def' }").error().message(),
             ContainsSubstring("another build of the plugin bem.so"));
}

TEST_CASE("agents get the ranks that are free") {
  ScriptedCluster yard({.agents = 3});
  yard.join(0, "rank: 2");
  yard.join(1, "rank: 2");
  yard.join(2, "rank: 0");
  for (int agent = 0; agent < 3; ++agent) CHECK(yard.orders(agent).front().configure().id() == 2 - agent);
}

TEST_CASE("an agent that comes late waits for the running jobs, unless it differs") {
  ScriptedCluster yard;
  yard.size(yard.start().submit(kNothing));
  CHECK_THAT(yard.join(2, "agent { blas: 'Zen' }").error().message(), ContainsSubstring("Zen"));
  CHECK_FALSE(yard.join(3).finished());
  CHECK(yard.cluster().state() == v1::Cluster::READY);
  CHECK(yard.cluster().agents(2).state() == v1::Agent::JOINING);
}

TEST_CASE("an agent that never comes fails the start") {
  ScriptedCluster yard;
  yard.join(0);
  CHECK(yard.call("SubmitJob").error().reason() == v1::Error::CLUSTER_LOST);
  yard.skip(61);
  CHECK_THAT(yard.cluster().error().message(), ContainsSubstring("only 1 of 2 agents"));
}

TEST_CASE("a lost agent is named, and the jobs start again on the rest") {
  ScriptedCluster yard;
  const auto running = yard.start().submit(makes("x"));
  yard.size(running);
  const auto queued = yard.submit(reads("x"));
  FakeCall& download = yard.call("DownloadArray", "name: 'x'");
  FakeCall& upload = yard.call("UploadArray", "array { name: 'y' layout { shape: 5 } }");

  SECTION("when its stream breaks") { yard.control(1).disconnect(); }
  SECTION("when a peer notices first") {
    yard.control(0).send("fault { peer: 1 message: 'connection reset' }");
    yard.control(1).disconnect();
  }
  SECTION("when it is silent") {
    for (int second = 0; yard.cluster().state() == v1::Cluster::READY; ++second) {
      REQUIRE(second < 11);
      yard.control(0).send("heartbeat {}");
      yard.skip(1);
    }
  }

  CHECK(yard.cluster().state() == v1::Cluster::RECOVERING);
  CHECK(yard.cluster().agents(0).state() == v1::Agent::LOST);
  CHECK_THAT(yard.cluster().warnings(0), Catch::Matchers::StartsWith("agent 1 on host1"));
  CHECK(yard.orders(0).back().has_restart());
  CHECK(upload.error().reason() == v1::Error::CLUSTER_LOST);
  yard.reform({0});
  CHECK(yard.cluster().recoveries() == 1);
  yard.size(running);
  CHECK(yard.orders(0).back().start_job().submission().restarted());
  yard.succeed(running, made(1));
  CHECK(yard.job(running).restarts() == 1);
  CHECK(yard.job(queued).restarts() == 0);
  CHECK_FALSE(download.finished());
}

TEST_CASE("with no agent left, every job and waiting call ends") {
  ScriptedCluster yard({.agents = 1});
  const auto job = yard.start().submit(makes("x"));
  FakeCall& download = yard.call("DownloadArray", "name: 'x'");
  yard.control(0).disconnect();
  yard.skip(6);
  for (const v1::Error& error : {yard.job(job).error(), download.error(), yard.cluster().error()}) {
    CHECK(error.reason() == v1::Error::CLUSTER_LOST);
    CHECK_THAT(error.message(), Catch::Matchers::StartsWith("agent 0 on host0"));
  }
}

TEST_CASE("the agent that is cut off goes, although it is the first to accuse another") {
  ScriptedCluster yard({.agents = 3});
  const auto cannot_reach = [&](int agent, int peer) {
    yard.control(agent).send(absl::StrCat("fault { message: 'no progress' peer: ", peer, " }"));
  };
  const auto job = yard.start().submit(kNothing);
  yard.size(job);
  cannot_reach(0, 1);
  yard.control(0).send(absl::StrCat("job_report { progress { job: ", job, " } }"));
  yard.skip(1);
  for (const int agent : {0, 1, 2}) CHECK(yard.orders(agent).back().has_restart());

  SECTION("when the next epoch forms") {
    for (const int agent : {0, 1, 2}) yard.join(agent);
    yard.skip(1);
    cannot_reach(0, 1);
    cannot_reach(1, 0);
    yard.skip(1);
    cannot_reach(2, 0);
    yard.skip(2.5);
  }
  SECTION("when greetings pass, and it then fails to reach another") {
    yard.reform({0, 1, 2});
    CHECK(yard.cluster().state() == v1::Cluster::READY);
    cannot_reach(0, 2);
    yard.skip(1);
  }
  CHECK(yard.orders(0).back().shutdown().failure());
  yard.reform({1, 2});
  CHECK(yard.cluster().agents_size() == 2);
  yard.size(job);
  yard.succeed(job);
  CHECK(yard.job(job).state() == v1::Job::SUCCEEDED);
}

TEST_CASE("an agent that sees two peers die is not taken for cut off") {
  ScriptedCluster yard({.agents = 3});
  yard.start();
  for (const int peer : {2, 1}) {
    yard.control(0).send(absl::StrCat("fault { message: 'connection reset' peer: ", peer, " }"));
    yard.control(peer).disconnect();
    REQUIRE(yard.orders(0).back().has_restart());
    yard.reform(peer == 2 ? std::vector{0, 1} : std::vector{0});
  }
  CHECK(yard.cluster().state() == v1::Cluster::READY);
}

TEST_CASE("a link that breaks twice costs one of its ends") {
  ScriptedCluster yard;
  yard.start().control(0).send("fault { peer: 1 message: 'no progress' }");
  yard.skip(1);
  yard.reform({0, 1});
  yard.control(0).send("fault { peer: 1 message: 'no progress' }");
  yard.skip(1);
  CHECK(yard.orders(1).back().shutdown().failure());
  CHECK_THAT(yard.cluster().warnings(0), ContainsSubstring("agent 0 on host0 cannot reach agent 1 on host1"));
}

TEST_CASE("an agent that was given up is refused when it wakes") {
  ScriptedCluster yard;
  yard.start().control(1).send("fault { message: 'no memory' }");
  yard.reform({0});
  CHECK(yard.join(1, "standing { epoch: 1 id: 1 }").last<internal::DaemonMessage>().shutdown().failure());
  CHECK(yard.cluster().agents_size() == 1);
}

TEST_CASE("a job that crashes both agents is still tried once more, and then fails by its task") {
  ScriptedCluster yard;
  const auto job = yard.start().submit(kNothing);
  for (int attempt = 0; attempt < 2; ++attempt) {
    yard.size(job);
    REQUIRE(yard.job(job).state() == v1::Job::RUNNING);
    yard.control(0).disconnect();
    yard.reform({0, 1}, "crash { job: 1 task: 'touch' message: 'signal 11' }");
  }
  CHECK(yard.job(job).error().task() == "touch");
  CHECK(yard.cluster().state() == v1::Cluster::READY);
}

TEST_CASE("an agent that has crashed is awaited for longer when the others are slow to restart too") {
  ScriptedCluster yard;
  yard.start().control(0).disconnect();
  yard.skip(0.4);
  yard.join(1);
  yard.skip(0.4);
  CHECK(yard.orders(1).empty());
  yard.join(0);
  CHECK(yard.orders(1).at(0).configure().agents() == 2);
}

TEST_CASE("only the jobs that a named array comes from are repeated, and what they cannot give is named") {
  ScriptedCluster yard;
  yard.start().upload("uploaded");
  for (const char* name : {"deleted", "kept"}) {
    const auto job = yard.submit(makes(name));
    yard.size(job);
    yard.succeed(job, made((job << 20) + 1));
  }
  yard.call("DeleteArray", "name: 'deleted'");
  yard.control(1).disconnect();
  yard.reform({0});
  const internal::Submission repeated = yard.orders(0).back().survey().submission();
  CHECK((repeated.job() == 3 && repeated.replay_base() != 0));
  yard.control(0).send("survey_result { job: 3 }");
  yard.all_say("job_report { finished: true progress { job: 3 } " + made(repeated.replay_base() + 1) + "}");
  CHECK(yard.cluster().state() == v1::Cluster::READY);
  CHECK(yard.array("kept").state() == v1::Array::READY);
  CHECK(yard.array("uploaded").error().reason() == v1::Error::DATA_LOST);
  CHECK(yard.used() == kMebibyte);
}

TEST_CASE("stopping tells waiting clients why") {
  ScriptedCluster yard;
  FakeCall& wait = yard.start().call("SubmitJob", absl::StrCat("wait: true workflow { ", kNothing, " }"));
  yard.call("StopCluster", "reason: 'lunch'");
  CHECK_THAT(wait.last<v1::Job>().error().message(), ContainsSubstring("lunch"));
  CHECK(yard.stop_reason() == "lunch");
  CHECK_FALSE(yard.orders(0).back().shutdown().failure());
}

TEST_CASE("a cluster is idle only with no job, however much it is watched") {
  ScriptedCluster yard({.agents = 2, .patience = Seconds{1000}, .idle_timeout = Seconds{20}});
  yard.start().skip(19);
  const auto job = yard.submit(kNothing);
  yard.size(job);
  yard.skip(100);
  yard.succeed(job);
  yard.skip(19);
  CHECK(yard.cluster().state() == v1::Cluster::READY);
  yard.skip(2);
  CHECK(yard.stop_reason() == "it was idle for 20 s");
  CHECK_THAT(yard.call("SubmitJob").error().message(), ContainsSubstring("idle"));
}

TEST_CASE("a job's name stays text in the metrics") {
  ScriptedCluster yard;
  yard.size(yard.start().submit(absl::StrCat(kNothing, R"(name: 'a"} 1\nevil\\')")));
  CHECK_THAT(prometheus_text(yard.state()),
             ContainsSubstring(R"(tileyard_job_tasks{id="1",name="a\"} 1\nevil\\"} 0)"));
}

TEST_CASE("an agent that is back after it was lost has one series in the metrics") {
  ScriptedCluster yard;
  yard.start().control(0).disconnect();
  yard.join(0);
  REQUIRE(yard.cluster().agents_size() == 2);
  const std::string text = prometheus_text(yard.state());
  const std::string series = R"(tileyard_agent_ready{agent="0",host="host0"})";
  REQUIRE_THAT(text, ContainsSubstring(series));
  CHECK(text.find(series) == text.rfind(series));
}

}  // namespace
}  // namespace tileyard
