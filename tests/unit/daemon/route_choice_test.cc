#include "tests/unit/daemon/scripted_cluster.h"

namespace tileyard {
namespace {

constexpr const char* kVerbs = "contact { route { number: 7 next: 10 provider: 'verbs' } }";

// Both agents register, and this is the first route that they are offered.
int first_route_offered(ScriptedCluster& yard, const std::string& changes = "") {
  yard.join(0, changes);
  yard.join(1, changes);
  return yard.orders(0).front().configure().first_route();
}

TEST_CASE("agents of one host need no fabric, unless they cannot map each other") {
  ScriptedCluster yard;
  CHECK(first_route_offered(yard, "memory_domain: 'here'") == 0);
  yard.all_say("contact {}");
  yard.control(0).send("fault { peer: 1 message: 'no greeting came over shared memory' }");
  yard.skip(4);
  CHECK(first_route_offered(yard, "memory_domain: 'here'") == 1);
}

TEST_CASE("agents move down to the fastest route that all can open, and the loss is told") {
  ScriptedCluster yard;
  CHECK(first_route_offered(yard) == 1);
  yard.control(0).send(kVerbs);
  std::string cause;
  SECTION("when one has no such card") {
    yard.control(1).send("contact { route { number: 13 provider: 'tcp' } }");
    cause = "agent 1 on host1 has no card for verbs";
  }
  SECTION("when one cannot open it") {
    yard.control(1).send("contact { route { number: 13 provider: 'tcp' losses: 'may lock nothing' } }");
    cause = "agent 1 on host1 may lock nothing";
  }
  SECTION("when greetings do not pass") {
    yard.control(1).send(kVerbs);
    yard.control(1).send("fault { peer: 0 message: 'no greeting came over verbs on ib0' }");
    yard.skip(4);
    cause = "cannot reach agent 0 on host0 (no greeting came over verbs on ib0)";
  }
  CHECK(yard.orders(0).back().has_restart());
  CHECK(yard.cluster().state() == v1::Cluster::STARTING);
  CHECK(first_route_offered(yard) >= 10);
  yard.connect();
  CHECK(yard.cluster().state() == v1::Cluster::READY);
  CHECK(yard.cluster().recoveries() == 0);
  REQUIRE(yard.cluster().warnings_size() == 1);
  CHECK_THAT(yard.cluster().warnings(0), ContainsSubstring("over tcp") && ContainsSubstring(cause));
}

TEST_CASE("when greetings fail on the last route, so does the start") {
  ScriptedCluster yard;
  first_route_offered(yard);
  yard.all_say("contact { route { number: 13 provider: 'tcp' } }");
  yard.control(0).send("fault { peer: 1 message: 'no greeting came' }");
  CHECK_THAT(yard.cluster().error().message(), ContainsSubstring("cannot reach agent 1"));
}

TEST_CASE("a route that has worked is the only one offered after a loss") {
  ScriptedCluster yard;
  yard.start().control(1).disconnect();
  yard.join(0);
  yard.skip(1);
  const internal::Configure configure = yard.orders(0).front().configure();
  CHECK((configure.first_route() == 13 && configure.last_route() == 13 && configure.provider() == "tcp"));
}

}  // namespace
}  // namespace tileyard
