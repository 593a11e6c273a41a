// Changes a running job's parameters: holds all agents, learns how far each is, and names the next iteration.
#pragma once

#include <absl/status/statusor.h>

#include <optional>

#include "daemon/durability/journal_writer.h"
#include "daemon/membership/agent_links.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

struct SteeringOrder {
  std::map<std::string, std::string> params;
  Wake on_result;
  bool placed = false;  // cleared, with a wake, if the job leaves the agents before its turn
  std::optional<absl::StatusOr<std::int64_t>> iteration;  // the first with the new values
};

// Serves one order at a time. Owned by the strand.
class Steering {
 public:
  // Is given each change before any agent is, to put it in the journal.
  using Record = std::function<void(const stored::Steer&)>;

  Steering(AgentLinks& links, JournalWriter& journal, std::int64_t job, Record record)
      : links_(links), journal_(journal), job_(job), record_(std::move(record)) {}
  ~Steering();

  // An order whose owner has gone by its turn changes nothing.
  void add(const std::shared_ptr<SteeringOrder>& order);
  // A job that has restarted is behind its earlier changes, which must not undo later ones.
  void not_before(std::int64_t iteration) { furthest_ = std::max(furthest_, iteration - 1); }
  // Lets agents go on that an earlier daemon was holding. `steer` is the latest change in the journal.
  void release_again(const stored::Steer& steer) const { send(steer); }
  void on_held(const internal::Held& held);
  bool holding() const { return answers_due_ > 0 || writing_; }

 private:
  void hold_for_next();
  void release(const stored::Steer& steer);
  void send(const stored::Steer& steer) const;

  AgentLinks& links_;
  JournalWriter& journal_;
  std::int64_t job_;
  Record record_;
  std::deque<std::weak_ptr<SteeringOrder>> waiting_;  // one for each open call
  std::weak_ptr<SteeringOrder> current_;
  std::int32_t answers_due_ = 0;
  std::int64_t furthest_ = 0;
  bool ended_ = false;
  Handle writing_;
};

internal::Steer to_message(std::int64_t job, const stored::Steer& steer);

}  // namespace tileyard
