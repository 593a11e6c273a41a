#include "agent/fabric/fabric.h"

#include <catch2/catch_test_macros.hpp>
#include <future>

namespace tileyard {
namespace {

std::unique_ptr<Fabric> open_fabric(const Fabric::Membership& membership, Fabric::Handlers handlers) {
  if (!handlers.received) handlers.received = [](const auto&...) {};
  if (!handlers.lost) handlers.lost = [](const auto&...) {};
  absl::StatusOr<std::unique_ptr<Fabric>> fabric;
  const auto route =
      take_first_route({"tcp", "", "localhost:1"}, membership.agents, [&](const FabricOffer& offer) {
        return (fabric = Fabric::open(offer, membership, handlers)).status();
      });
  REQUIRE(route.status().message().empty());
  return *std::move(fabric);
}

// Reads from `peer` with a fabric of its own, and returns whether that completed or the peer was given up.
bool read_completes(Fabric& reader, RemoteAddress from, std::promise<bool>& outcome) {
  std::array<std::byte, 64> buffer{};
  const std::optional<Registration> registration = reader.enrol(buffer);
  reader.start({false, AgentId{0}, from, buffer, registration ? &*registration : nullptr,
                [&] { outcome.set_value(true); }});
  const bool completed = outcome.get_future().get();
  reader.disconnect();
  return completed;
}

TEST_CASE("a message without the cluster's secret, or from no member, is dropped") {
  std::vector<std::uint64_t> versions;
  std::promise<void> done;
  const ClusterSecret secret{std::byte{1}};
  const auto receiver =
      open_fabric({AgentId{0}, 2, secret}, {[&](AgentId /*from*/, std::span<const Notice> notices) {
                    if (notices.empty()) return;  // a greeting
                    versions.push_back(notices[0].mark);
                    if (notices[0].mark == 3) done.set_value();
                  }});
  std::array<std::byte, 64> memory{};
  const Registration registration = receiver->enrol(memory).value_or(Registration{});
  REQUIRE_FALSE(receiver->connect({receiver->address()}).has_value());

  const std::array<Fabric::Membership, 3> senders{
      {{AgentId{1}, 2, {}}, {AgentId{7}, 8, secret}, {AgentId{1}, 2, secret}}};
  for (std::uint64_t i = 0; i < senders.size(); ++i) {
    const auto sender = open_fabric(senders[i], {});
    REQUIRE_FALSE(sender->connect({receiver->address()}).has_value());
    const Notice notice{.mark = i + 1};
    sender->send(AgentId{0}, {&notice, 1});
    std::promise<bool> outcome;
    CHECK(read_completes(*sender, registration.remote, outcome));  // tcp serves it after the message
  }
  done.get_future().wait();
  receiver->disconnect();
  CHECK(versions == std::vector<std::uint64_t>{3});
}

TEST_CASE("a peer that makes no progress is given up") {
  const auto silent = open_fabric({AgentId{0}, 2}, {});  // never connected, so nothing serves its endpoint
  std::promise<bool> outcome;
  const auto reader = open_fabric({AgentId{1}, 2, {}, 300 * kMillisecond},
                                  {nullptr, [&](const auto&...) { outcome.set_value(false); }});
  REQUIRE_FALSE(reader->connect({silent->address()}).has_value());
  CHECK_FALSE(read_completes(*reader, {}, outcome));
}

}  // namespace
}  // namespace tileyard
