// The SQLite database behind a journal. It has one table of checksummed rows, and its `user_version` is
// the version of the format.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <filesystem>
#include <memory>

#include "core/disk/descriptor.h"
#include "daemon/journal/changes.h"

struct sqlite3;
struct sqlite3_stmt;

namespace tileyard {

// Holds the file's lock for as long as it lives. One thread at a time may call, and every call blocks.
class JournalFile {
 public:
  static absl::StatusOr<std::unique_ptr<JournalFile>> open(const std::filesystem::path& path,
                                                           JournalContents& contents);
  static absl::Status discard(const std::filesystem::path& path);

  // All or nothing. They then outlive this process.
  absl::Status commit(const Changes& changes);
  // All that was committed then outlives the machine.
  absl::Status sync();

 private:
  struct Close {
    void operator()(sqlite3* database) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  using Statement = std::unique_ptr<sqlite3_stmt, Close>;

  explicit JournalFile(std::filesystem::path path) : path_(std::move(path)) {}

  absl::Status connect(JournalContents& contents);
  void fold_on_closing();
  absl::Status create();
  absl::Status read(JournalContents& contents);
  absl::Status try_commit(const Changes& changes);
  absl::Status step(const Statement& statement);
  absl::Status execute(const std::string& sql);
  absl::StatusOr<Statement> prepare(const char* sql);
  absl::StatusOr<std::string> ask(const char* sql);
  absl::Status error(int code) const;
  absl::Status system_error(int cause, const char* otherwise) const;
  absl::Status corrupt(std::string_view detail) const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, Close> database_;
  Statement begin_;
  Statement put_;
  Statement erase_;
  Statement commit_;
  // The index of the keys. One in the database would double the pages that a commit writes.
  absl::flat_hash_map<std::string, std::int64_t> row_ids_;
  std::int64_t last_row_id_ = 0;
  bool outdated_ = false;  // it has the number of an earlier format
  Descriptor log_;         // once SQLite has synced it
};

}  // namespace tileyard
