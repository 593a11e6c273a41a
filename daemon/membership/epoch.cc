#include "daemon/membership/epoch.h"

#include <algorithm>

#include "daemon/membership/agreement.h"

namespace tileyard {

Epoch::Epoch(JournalWriter& journal, ClusterRecord& cluster)
    : cluster_(cluster),
      row_(journal, "epoch", "latest", [this](stored::Row& row) { *row.mutable_epoch() = record_; }) {}

absl::Status Epoch::take_over(const stored::Epoch& earlier) {
  record_ = earlier;
  internal::Register offer;
  *offer.mutable_functions() = earlier.functions();
  return adopt_functions(offer);
}

bool Epoch::has(const internal::Register& agent) const {
  const internal::Standing& standing = agent.standing();
  return agent.has_standing() && standing.epoch() == record_.number() && standing.id() >= 0 &&
         standing.id() < record_.identities_size() && record_.identities(standing.id()) == agent.identity();
}

absl::Status Epoch::check(const internal::Register& agent) const {
  absl::Status status = check_release(agent);
  if (first_agent_) status.Update(check_agreement(*first_agent_, agent));
  return status;
}

void Epoch::note_admitted(const internal::Register& agent) {
  if (!first_agent_) first_agent_ = agent;
}

absl::Status Epoch::choose_code() {
  if (absl::Status status = adopt_functions(*first_agent_); !status.ok()) return status;
  record_.mutable_code()->set_release(first_agent_->version());
  record_.mutable_code()->set_blas(first_agent_->agent().blas());
  *record_.mutable_code()->mutable_plugins() = first_agent_->plugins();
  return absl::OkStatus();
}

void Epoch::begin_next(const Roster& roster) {
  record_.set_number(record_.number() + 1);
  record_.clear_identities();
  for (const auto& member : roster.members()) record_.add_identities(member->identity());
  row_.touch();
  cluster_.restart_runs();
}

absl::Status Epoch::adopt_functions(const internal::Register& agent) {
  auto functions = parse_functions(agent);
  if (!functions.ok()) return functions.status();
  functions_ = *std::move(functions);
  *record_.mutable_functions() = agent.functions();
  std::ranges::sort(*record_.mutable_functions(), {},
                    [](const v1::Function& f) { return std::pair(f.routine(), f.name()); });
  return absl::OkStatus();
}

}  // namespace tileyard
