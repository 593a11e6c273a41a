// What clients sent and cannot send again: the requests of uploads and the batches of streamed jobs. Each
// upload or job has one file, DIRECTORY/spool/NUMBER.spool, which is a sequence of records.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "daemon/journal/disk_thread.h"

namespace tileyard {

class SpoolWriter;

// Any thread may call, and only the constructor, the destructor and the static methods wait for the disk.
// Operations take effect in the order of the calls. Callbacks run on the spool's own threads, once each, with
// no lock held.
//
// A file that passes the budget, or meets a full disk, is deleted at once. Appending to it goes on without
// effect, and `flush`, `finish` and `read` give the reason.
class Spool {
 public:
  using Done = std::function<void(const absl::Status&)>;

  struct Record {
    std::optional<std::string> bytes;  // nothing after the last
    std::int64_t next = 0;             // the position of the one that follows
  };

  // Takes over the files in `keep`, and deletes all others. With a `budget` of 0 bytes nothing is written.
  Spool(const std::filesystem::path& directory, std::int64_t budget, const std::set<std::int64_t>& keep);
  ~Spool();
  // Refuses a spool that is not open if one of its files is from a newer release.
  static absl::Status check_format(const std::filesystem::path& directory);
  // Deletes the files of a spool that is not open.
  static void discard(const std::filesystem::path& directory);

  // The first record begins the file. Call only while there is room, and not after `finish`.
  void append(std::int64_t number, std::string record);
  // False while 64 MiB wait for the disk. `wake` then runs when there is room again.
  bool has_room(std::function<void()> wake);
  // After `done`, what has been appended outlives this process.
  void flush(std::int64_t number, Done done);
  // Ends the file. After `done`, which may be null, it outlives the machine; no other operation waits for
  // that.
  void finish(std::int64_t number, Done done);
  void remove(std::int64_t number);

  // The first record is at position 0. A file that is still being written ends, for now, with what has been
  // appended. Past the last whole record of one that was never ended, or is torn or corrupt, is an error.
  void read(std::int64_t number, std::int64_t position, std::function<void(absl::StatusOr<Record>)> done);

  // Of all files, with what has yet to be written.
  std::int64_t bytes() const;

 private:
  struct File {
    std::int64_t bytes = 0;
    bool open = true;
    absl::Status status;  // why it was given up
  };

  std::filesystem::path path_of(std::int64_t number) const;
  std::optional<absl::Status> status_of(std::int64_t number) const;
  bool charge(std::int64_t number, std::int64_t bytes);
  void give_up(std::int64_t number, const absl::Status& reason);
  void erase(std::int64_t number);
  void write(std::int64_t number, const std::string* record);

  const std::filesystem::path folder_;
  const std::int64_t budget_;
  mutable std::mutex mutex_;
  std::map<std::int64_t, File> files_;
  std::int64_t bytes_ = 0;
  std::int64_t queued_bytes_ = 0;
  std::vector<std::function<void()>> wakes_;                      // one for each call of a full queue
  std::map<std::int64_t, std::unique_ptr<SpoolWriter>> writers_;  // the thread's
  DiskThread syncs_;                                              // one for each finished file at most
  DiskThread thread_;
};

}  // namespace tileyard
