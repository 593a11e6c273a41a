// The cluster's state on disk: DIRECTORY/journal.db, with one writer.
#pragma once

#include <absl/status/statusor.h>

#include <condition_variable>
#include <filesystem>
#include <functional>
#include <mutex>
#include <thread>

#include "daemon/journal/changes.h"

namespace tileyard {

class JournalFile;

// Any thread may call, and only `open` and the destructor wait for the disk. Callbacks run on the journal's
// own thread, once each, with no lock held.
//
// The disk always holds the changes up to some `write`. Those that fail, as on a full disk, are reported and
// then kept: they go with the next ones, or by themselves after a second. What waits is merged by key, so it
// is no larger than the state itself.
class Journal {
 public:
  using Done = std::function<void(const absl::Status&)>;

  // Creates the journal if there is none, and otherwise fills `contents`. One that is in use, corrupt or from
  // a newer release is refused, and left as it was.
  static absl::StatusOr<std::unique_ptr<Journal>> open(const std::filesystem::path& directory,
                                                       JournalContents& contents);
  static bool exists(const std::filesystem::path& directory);
  // Deletes a journal that is not open.
  static absl::Status discard(const std::filesystem::path& directory);

  // Writes and syncs what is waiting, and runs its callbacks.
  ~Journal();

  // After `written`, these changes and all earlier ones outlive this process; after `synced`, they outlive
  // the machine. Either may be null, and `changes` may be empty. Only `synced` costs an fsync, which all who
  // are waiting share; without it the sync follows within a second.
  // Changes that are not `urgent` may wait a few milliseconds for others, to share their commit.
  void write(Changes changes, Done written, Done synced, bool urgent = true);
  // Makes those that are waiting urgent.
  void hurry() { write({}, nullptr, nullptr); }

  // The error of the latest attempt to write, until one succeeds.
  absl::Status health() const;

 private:
  struct Batch {
    Changes changes;
    std::vector<Done> written;
    std::vector<Done> synced;
    bool urgent = false;
  };

  explicit Journal(std::unique_ptr<JournalFile> file);
  void run();

  std::unique_ptr<JournalFile> file_;  // the thread's
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Batch waiting_;
  absl::Status health_;
  bool closing_ = false;
  bool asleep_ = false;  // the thread will not look again soon by itself
  std::thread thread_;
};

}  // namespace tileyard
