// All teams of one member, and the plugin's table over them.
#include <algorithm>
#include <tuple>

#include "agent/team/collectives/team_state.h"

namespace tileyard {
namespace collectives {
namespace {

// A member whose collectives never wait must still serve the others, and notice a cancel.
constexpr std::uint64_t kCallsBetweenProgress = 64;

// The member's thread owns it.
class Teams final : public Protocol {
 public:
  explicit Teams(MemberPort& port) : port_(port), whole_(state_of(0)) {
    std::vector<int> agents(port.size);
    for (int agent = 0; agent < port.size; ++agent) agents[agent] = agent;
    whole_.join(std::move(agents), port.rank, "the whole team");
  }

  static Teams& of(ty_member* member) { return static_cast<Teams&>(MemberPort::of(member).protocol()); }
  TeamState& team(const ty_subteam* handle) {
    return handle == nullptr ? whole_ : static_cast<TeamState&>(*const_cast<ty_subteam*>(handle));
  }

  bool run(TeamState& team, const ty_collective& call, bool splits = false) {
    const std::optional<std::uint64_t> goal = team.start(call, nullptr, splits);
    if (!goal) return false;
    if (team.finished() >= *goal)
      return *goal % kCallsBetweenProgress != 0 || port_.host->progress(&port_) == 0;
    watch(team);
    if (port_.wait([&] { return team.finished() >= *goal; })) return true;
    team.abandon();  // the caller is about to free the buffers
    return false;
  }

  bool start(TeamState& team, const ty_collective& call, ty_completion* completion) {
    const std::optional<std::uint64_t> goal = team.start(call, completion);
    if (goal && team.finished() < *goal)
      watch(team);
    else
      completion->done(completion, goal ? 0 : 1);
    return goal.has_value();
  }

  TeamState* split(TeamState& parent, Index colour, Index key) {
    struct Choice {
      Index colour, key, rank;
    };
    const Choice own{colour, key, parent.rank};
    std::vector<Choice> all(parent.size);
    const std::uint64_t id = mix(mix(parent.id() + 1, parent.started()), colour);
    const ty_collective call{.kind = TY_ALLGATHER,
                             .element_bytes = sizeof own,
                             .in = &own,
                             .in_count = 1,
                             .out = all.data(),
                             .out_count = parent.size};
    if (!run(parent, call, true)) return nullptr;
    std::erase_if(all, [&](const Choice& choice) { return choice.colour != colour; });
    std::ranges::sort(all, {}, [](const Choice& choice) { return std::tuple(choice.key, choice.rank); });
    std::vector<int> agents;
    agents.reserve(all.size());
    for (const Choice& choice : all) agents.push_back(parent.members[choice.rank]);
    const auto rank = static_cast<int>(std::ranges::find(agents, port_.rank) - agents.begin());
    std::string name = concat("the team of colour ", colour, " led by agent ", agents.front());
    TeamState& team = state_of(id);
    team.join(std::move(agents), rank, std::move(name));
    return &team;
  }

  bool dissolve(TeamState& team) {
    if (&team == &whole_) {
      port_.fail(Reason::invalid_input, "only a team from a split can be dissolved");
      return false;
    }
    if (team.closed()) return true;
    watch(team);
    if (!port_.wait([&] { return !team.busy() && team.drained(); })) return false;
    team.close();
    team.dissolve();
    return true;
  }

  void receive(int from, Bytes message) override {
    if (message.size() < sizeof(MessageHead)) return;
    const auto& head = *reinterpret_cast<const MessageHead*>(message.data());
    (head.team == 0 ? whole_ : state_of(head.team)).receive(from, head, message.subspan(sizeof head));
  }

  bool poll() override {
    bool moved = false;
    for (TeamState* team : busy_) moved = team->advance() || moved;
    std::erase_if(busy_, [](const TeamState* team) { return !team->busy(); });
    return moved;
  }

  void returned() override {
    for (auto& [id, team] : teams_) team.close();
  }

  void abandon() override {
    for (auto& [id, team] : teams_) team.abandon();
  }

  std::string waiting_for() const override {
    std::string all;
    for (const TeamState* team : busy_)
      if (team->busy()) all += (all.empty() ? "" : " and ") + team->waiting_for();
    return all;
  }

 private:
  TeamState& state_of(std::uint64_t id) { return teams_.try_emplace(id, port_, id).first->second; }
  void watch(TeamState& team) {
    if (std::ranges::find(busy_, &team) == busy_.end()) busy_.push_back(&team);
  }

  MemberPort& port_;
  std::map<std::uint64_t, TeamState> teams_;
  TeamState& whole_;
  std::vector<TeamState*> busy_;
};

constexpr ty_collectives kTable = {
    .size = sizeof(ty_collectives),
    .run =
        [](ty_member* member, const ty_subteam* team, const ty_collective* call) {
          Teams& teams = Teams::of(member);
          return teams.run(teams.team(team), *call) ? 0 : 1;
        },
    .start =
        [](ty_member* member, const ty_subteam* team, const ty_collective* call, ty_completion* completion) {
          Teams& teams = Teams::of(member);
          return teams.start(teams.team(team), *call, completion) ? 0 : 1;
        },
    .split =
        [](ty_member* member, const ty_subteam* team, Index colour, Index key, const ty_subteam** part) {
          Teams& teams = Teams::of(member);
          *part = teams.split(teams.team(team), colour, key);
          return *part != nullptr ? 0 : 1;
        },
    .dissolve =
        [](ty_member* member, const ty_subteam* team) {
          Teams& teams = Teams::of(member);
          return teams.dissolve(teams.team(team)) ? 0 : 1;
        }};

}  // namespace
}  // namespace collectives

std::unique_ptr<Protocol> start_collectives(MemberPort& port) {
  return std::make_unique<collectives::Teams>(port);
}

const ty_collectives* collectives_table() { return &collectives::kTable; }

}  // namespace tileyard
