// Work on one name takes effect in the order of its arrival.
#include "tests/unit/daemon/scripted_cluster.h"

namespace tileyard {
namespace {

bool was_dropped(ScriptedCluster& yard, std::uint64_t storage) {
  return std::ranges::any_of(yard.orders(0),
                             [&](const auto& order) { return order.drop_array().storage() == storage; });
}

TEST_CASE("readers run together, a writer after them, and a later reader after it") {
  ScriptedCluster yard;
  yard.start().upload("a");
  const auto first = yard.submit(reads("a"));
  const auto second = yard.submit(reads("a"));
  const auto writer = yard.submit(writes("a"));
  const auto last = yard.submit(reads("a"));
  yard.size(first);
  yard.size(second);
  yard.succeed(second);
  CHECK(yard.job(writer).waiting_for() == "earlier users of the array 'a'");
  yard.succeed(first);
  yard.size(writer);
  CHECK(yard.job(last).waiting_for() == "the array 'a'");
  CHECK(yard.array("a").state() == v1::Array::PENDING);
  yard.succeed(writer);
  yard.size(last);
  yard.succeed(last);
  CHECK(yard.used() == kMebibyte);
}

TEST_CASE("a job keeps the version that it was submitted with, through deletion and replacement") {
  ScriptedCluster yard;
  const auto old = yard.start().upload("a");
  const auto gate = yard.submit(makes("gate"));
  const auto job = yard.submit(reads("a") + "arrays { key: 'G' value { use: 'gate' } }");
  yard.call("DeleteArray", "name: 'a'");
  yard.upload("a");
  yard.size(gate);
  yard.succeed(gate, made(1));
  CHECK_FALSE(was_dropped(yard, old));
  yard.size(job);
  CHECK(yard.orders(0).back().start_job().submission().inputs().at("a").array().storage() == old);
  yard.succeed(job);
  CHECK(was_dropped(yard, old));
}

TEST_CASE("a failed producer fails its dependants with the first cause, and leaves the old array") {
  ScriptedCluster yard;
  const auto old = yard.start().upload("a", 3);
  const auto producer = yard.submit(makes("a"));
  const auto child = yard.submit(reads("a") + makes("b"));
  const auto grandchild = yard.submit(writes("b"));
  yard.size(producer);
  yard.fail(producer);
  for (const auto job : {producer, child, grandchild}) {
    CHECK(yard.job(job).error().reason() == v1::Error::SINGULAR);
    CHECK(yard.job(job).error().job() == producer);
  }
  CHECK(yard.array("a").bytes() == 2 * 3 * kMebibyte);
  CHECK_FALSE(yard.has_array("b"));
  CHECK_FALSE(was_dropped(yard, old));
}

TEST_CASE("a writer after a failed replacement still waits for the old array's readers") {
  ScriptedCluster yard;
  yard.start().upload("a");
  const auto reader = yard.submit(reads("a"));
  yard.size(reader);
  yard.call("CancelJob", absl::StrCat("id: ", yard.submit(makes("a"))));
  const auto writer = yard.submit(writes("a"));
  CHECK_FALSE(yard.job(writer).waiting_for().empty());
  yard.succeed(reader);
  CHECK(yard.job(writer).waiting_for().empty());
}

TEST_CASE("a failed writer spoils its input only if it may have written to it") {
  ScriptedCluster yard;
  const auto storage = yard.start().upload("a");
  const auto harmless = yard.submit(writes("a"));
  yard.size(harmless);
  yard.fail(harmless, "consumed: 'a'");
  CHECK(yard.array("a").state() == v1::Array::READY);

  const auto harmful = yard.submit(writes("a"));
  yard.size(harmful);
  yard.fail(harmful, absl::StrCat("written: ", storage));
  CHECK(yard.array("a").state() == v1::Array::FAILED);
  CHECK_THAT(yard.call("DownloadArray", "name: 'a'").error().message(),
             ContainsSubstring(absl::StrCat("half written by job ", harmful)));
  CHECK(yard.job(yard.submit(reads("a"))).error().job() == harmful);
  CHECK(yard.used() == 0);
}

TEST_CASE("an output takes over the tiles of an input that was given up") {
  ScriptedCluster yard;
  const auto storage = yard.start().upload("a");
  std::int64_t job = 0;
  SECTION("by `consume`") { job = yard.submit(reads("a", "consume: true") + makes("b")); }
  SECTION("by a routine") { job = yard.submit(writes("a") + makes("b")); }
  yard.size(job);
  yard.succeed(job, made(storage) + "consumed: 'a'");
  CHECK(yard.job(job).kept().at("N").name() == "b");
  CHECK_FALSE(yard.has_array("a"));
  CHECK_FALSE(was_dropped(yard, storage));
  CHECK(yard.used() == kMebibyte);
}

TEST_CASE("an upload that breaks off leaves the old array") {
  ScriptedCluster yard;
  yard.start().upload("a");
  yard.call("UploadArray", "array { name: 'a' layout { shape: 5 } }").disconnect();
  yard.acknowledge_data();
  CHECK(yard.array("a").bytes() == 2 * kMebibyte);
  CHECK(yard.used() == kMebibyte);
}

TEST_CASE("an upload is read only as fast as the agents store it") {
  ScriptedCluster yard;
  FakeCall& upload = yard.start().call("UploadArray", "array { name: 'a' layout { shape: 5 } }");
  std::size_t sent = 0;
  for (; upload.reading() && sent < 100; ++sent) upload.send("block { rows: 1 cols: 1 data: '12345678' }");
  CHECK(sent <= kBlocksInFlight);
  yard.acknowledge_data();
  CHECK(upload.reading());
}

TEST_CASE("a lease takes its arrays and jobs with it, and nothing else") {
  ScriptedCluster yard({.agents = 2, .patience = Seconds{1000}});
  const std::string id = yard.start().call("CreateLease", "ttl { seconds: 10 }").last<v1::Lease>().id();
  const std::string lease = " lease: '" + id + "'";
  yard.upload("leased", 1, lease);
  yard.upload("named");
  const auto failed = yard.submit(makes("failed", lease));
  yard.size(failed);
  yard.fail(failed);
  CHECK(yard.array("failed").error().index() == 7);
  const auto cancelled = yard.submit(makes("named", lease), lease);
  const auto late = yard.submit(makes("late", lease));
  yard.size(late);

  yard.skip(8);
  yard.call("RenewLease", "id: '" + id + "'");
  yard.skip(8);
  CHECK(yard.has_array("leased"));
  yard.skip(3);
  yard.succeed(late, made(1));
  CHECK(yard.job(cancelled).state() == v1::Job::CANCELLED);
  const auto left = yard.call("ListArrays").last<v1::ListArraysResponse>();
  REQUIRE(left.arrays_size() == 1);
  CHECK(left.arrays(0).name() == "named");
  CHECK(yard.used() == kMebibyte);
}

}  // namespace
}  // namespace tileyard
