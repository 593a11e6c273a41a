#pragma once

#include "daemon/calls/rpc.h"
#include "daemon/journal/records.pb.h"
#include "daemon/membership/agent_links.h"
#include "daemon/membership/member.h"
#include "daemon/membership/roster.h"
#include "daemon/membership/route_choice.h"
#include "daemon/settings/settings.h"
#include "daemon/strand/strand.h"

namespace tileyard {

// Connects the members of a new epoch. Each is sent its configuration, answers with its contact, is sent
// those of all others, and says when it has reached them. It also opens its Data stream. Owned by the strand.
class Handshake {
 public:
  Handshake(const Strand& strand, const Settings& settings, AgentLinks& links, const Roster& roster,
            RouteChoice& routes)
      : strand_(strand), settings_(settings), links_(links), roster_(roster), routes_(routes) {}

  // For both, the members have their ids. Agents that rejoin a restarted daemon are in touch with each other
  // already, so only their Data streams are due.
  void begin(const stored::Epoch& epoch, bool journalled);
  void rejoin(const stored::Epoch& epoch);

  // Returns false if the members have opened different routes, and must begin again.
  bool take_contact(Member& member, const internal::Contact& contact);
  bool has_all_contacts() const;
  absl::Status take_data_stream(AgentId agent, Rpc& call);

  bool complete() const;
  // Logs what each agent has.
  void finish();
  // The member to blame if it is not complete in time, and for what. Null if it has not begun.
  std::pair<Member*, std::string> laggard() const;

 private:
  void link_all(const stored::Epoch& epoch);

  const Strand& strand_;
  const Settings& settings_;
  AgentLinks& links_;
  const Roster& roster_;
  RouteChoice& routes_;
};

}  // namespace tileyard
