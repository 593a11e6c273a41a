#include "agent/fabric/routes.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "agent/fabric/cards.h"
#include "agent/fabric/network.h"

namespace tileyard {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string refusal_of(const FabricOptions& options, const absl::Status& opening = absl::OkStatus()) {
  return std::string(
      take_first_route(options, 2, [&](const FabricOffer& /*offer*/) { return opening; }).status().message());
}

TEST_CASE("an unknown provider or interface is refused by name") {
  CHECK_THAT(refusal_of({"pigeon"}), ContainsSubstring("no usable provider 'pigeon'"));
  CHECK_THAT(refusal_of({"tcp", "nowhere0"}), ContainsSubstring("no interface 'nowhere0': choose from"));
  CHECK_THAT(refusal_of({"tcp", "lo"}, absl::UnavailableError("no")), ContainsSubstring("use tcp on lo: no"));
  CHECK_FALSE(check_fabric_names({"pigeon"}).ok());
  CHECK_FALSE(check_fabric_names({"", "nowhere0"}).ok());
  CHECK(check_fabric_names({"verbs;ofi_rxm", "lo"}).ok());
}

constexpr std::int64_t kGigabit = 1'000'000'000;

std::string chosen(const std::vector<Card>& cards, CardRule rule, int slot = 0) {
  return cards[choose_card(cards, rule, slot)].name;
}

TEST_CASE("the fastest card comes before the one that leads to the daemon, and before a nearer one") {
  const std::vector<Card> cards = {{"management", 25 * kGigabit, 10, true}, {"ib0", 200 * kGigabit, 32}};
  CHECK(chosen(cards, CardRule::spread, GENERATE(0, 1, 2)) == "ib0");
  CHECK(chosen(cards, CardRule::first_fastest) == "ib0");
  CHECK(chosen(cards, CardRule::towards_daemon) == "management");
}

TEST_CASE("the agents of a host take turns among the nearest of the fastest cards") {
  const auto seen_from = [](int socket) {
    std::vector<Card> cards;
    for (const int card : {3, 1, 2, 0})
      cards.push_back({concat("mlx5_", card), 200 * kGigabit, card / 2 == socket ? 10 : 32});
    return cards;
  };
  for (int slot = 0; slot < 4; ++slot) {
    CHECK(chosen(seen_from(slot / 2), CardRule::spread, slot) == concat("mlx5_", slot));
    CHECK(chosen(seen_from(slot / 2), CardRule::first_fastest, slot) == "mlx5_0");
  }
}

TEST_CASE("among cards of unknown speed, only the one that leads to the daemon is trusted") {
  CHECK(chosen({{"bridge"}, {"eth0", 0, 0, true}}, CardRule::spread, GENERATE(0, 1)) == "eth0");
}

TEST_CASE("an agent greets all of a small cluster, and a few dozen of a large one") {
  for (const auto& [agents, least, most] :
       {std::tuple(2, 1, 1), {17, 16, 16}, {1024, 16, 28}, {65536, 16, 40}}) {
    for (const int one : {0, agents / 3, agents - 1}) {
      int greeted = 0;
      for (int other = 0; other < agents; ++other) {
        const bool greets = other != one && greet_each_other(AgentId{one}, AgentId{other}, agents);
        if (greets) REQUIRE(greet_each_other(AgentId{other}, AgentId{one}, agents));
        greeted += greets ? 1 : 0;
      }
      CHECK((greeted >= least && greeted <= most));
    }
  }
}

}  // namespace
}  // namespace tileyard
