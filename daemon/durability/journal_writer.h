// Mirrors the daemon's state in the journal. Each object that must outlive the daemon owns a row. All rows
// that have changed are written together, between two actions of the strand, so the journal always holds a
// state that the daemon has really been in.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_cat.h>

#include "daemon/journal/changes.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/relay.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

class Journal;

// Without a journal it writes nothing, and nobody waits. Owned by the strand.
class JournalWriter {
 public:
  using Done = std::function<void(const absl::Status&)>;

  // A row is in the journal for as long as this object lives. No two that live at once have the same kind and
  // id.
  class Row {
   public:
    using Fill = std::function<void(stored::Row&)>;

    Row(JournalWriter& writer, std::string_view kind, const absl::AlphaNum& id, Fill fill);
    Row(const Row&) = delete;
    Row& operator=(const Row&) = delete;
    ~Row();

    // Has the row filled in and written again, later in this turn.
    void touch() { writer_.note(key_, this); }

   private:
    friend class JournalWriter;

    JournalWriter& writer_;
    std::string key_;
    Fill fill_;
    bool stored_;
  };

  // A row that is made with a key of `contents` is taken to be written already.
  JournalWriter(Strand& strand, Journal* journal, const JournalContents& contents);
  // Erases the rows of `contents` that no object has taken over.
  void erase_unclaimed();

  bool enabled() const { return journal_ != nullptr; }
  // DISK_FAILED while the journal cannot be written. The changes are kept, and written when it can.
  absl::Status health() const;

  // Whether all changes so far would outlive the daemon, or have failed to be written.
  bool written() const { return dirty_.empty() && written_ == sent_; }
  // `done` runs later, when that is so, unless the handle is gone. Needs !written().
  Handle when_written(Done done);
  // The same for outliving the machine, which costs an fsync. After `seal` it never runs.
  Handle when_synced(Done done);

  // Writes the present state, and nothing after it.
  void seal();

 private:
  using Waiters = std::map<std::pair<std::uint64_t, std::uint64_t>, Done>;  // by write, then by age

  void note(const std::string& key, Row* row);
  void flush();
  Handle wait(Waiters& waiters, std::uint64_t write, Done done);
  static void release(Waiters& waiters, std::uint64_t write, const absl::Status& status);

  Journal* journal_;
  absl::flat_hash_set<std::string> unclaimed_;
  absl::flat_hash_map<std::string, Row*> dirty_;  // null erases
  bool sync_wanted_ = false;
  bool sealed_ = false;
  std::uint64_t sent_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t waits_made_ = 0;
  Waiters awaiting_write_;  // one for each open call or job at most
  Waiters awaiting_sync_;
  Waker flusher_;
  Relay relay_;
};

// Calls visit(row) for each row of a kind.
template <class Visit>
void for_each_row(const JournalContents& contents, stored::Row::KindCase kind, const Visit& visit) {
  for (const auto& [key, row] : contents) {
    if (row.kind_case() == kind) visit(row);
  }
}

}  // namespace tileyard
