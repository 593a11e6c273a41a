// Promises that clients are still there.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <string>

#include "daemon/durability/journal_writer.h"
#include "daemon/journal/changes.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"

namespace tileyard {

// Owned by the strand.
class Leases {
 public:
  // `on_end` is given a lease that has just run out or been deleted.
  Leases(Strand& strand, JournalWriter& journal, std::function<void(const std::string&)> on_end)
      : strand_(strand), journal_(journal), on_end_(std::move(on_end)) {}

  // Each gets its whole time to live again.
  void restore(const JournalContents& contents);

  // Returns its id.
  absl::StatusOr<std::string> create(Seconds ttl);
  // Returns its time to live.
  absl::StatusOr<Seconds> renew(const std::string& id);
  // It does not run out while the handle lives, and then has its whole time again.
  Handle hold(const std::string& id);
  absl::Status end(const std::string& id);

  // An empty id stands for no lease, which never ends.
  bool alive(const std::string& id) const { return id.empty() || leases_.contains(id); }
  absl::Status check_alive(const std::string& id) const;

 private:
  struct Lease {
    Seconds ttl;
    Handle alarm;
    std::unique_ptr<JournalWriter::Row> row;
    std::int64_t holds = 0;
  };

  void add(const std::string& id, Seconds ttl);
  Handle set_alarm(const std::string& id, Seconds ttl);

  Strand& strand_;
  JournalWriter& journal_;
  std::function<void(const std::string&)> on_end_;
  absl::flat_hash_map<std::string, Lease> leases_;
};

}  // namespace tileyard
