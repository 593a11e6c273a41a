#pragma once

#include "core/workflow/program.h"
#include "daemon/durability/cluster_record.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/membership/roster.h"

namespace tileyard {

// The latest epoch as the journal has it: its number, its agents, and the code that they all run. Owned by
// the strand.
class Epoch {
 public:
  Epoch(JournalWriter& journal, ClusterRecord& cluster);

  const stored::Epoch& get() const { return record_; }
  const Functions& functions() const { return functions_; }

  // A cluster with new agents numbers its epochs on from an earlier cluster's.
  void count_from(std::int64_t number) { record_.set_number(number); }
  // A restarted daemon goes on with the last one's epoch.
  absl::Status take_over(const stored::Epoch& earlier);
  // Whether the agent is still in this epoch, with the id that the journal has for it.
  bool has(const internal::Register& agent) const;

  // Whether the agent has this release, and the code of the first agent that was admitted.
  absl::Status check(const internal::Register& agent) const;
  void note_admitted(const internal::Register& agent);
  // Fixes the code and the functions, when the first agents have all registered.
  absl::Status choose_code();
  // The members have their ids.
  void begin_next(const Roster& roster);

 private:
  absl::Status adopt_functions(const internal::Register& agent);

  ClusterRecord& cluster_;
  stored::Epoch record_;
  JournalWriter::Row row_;
  std::optional<internal::Register> first_agent_;
  Functions functions_;
};

}  // namespace tileyard
