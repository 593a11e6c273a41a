// The files in which a cluster's work outlives its daemon: the journal, the spool, checkpoints and spilled
// arrays.
#pragma once

#include <absl/status/statusor.h>

#include "daemon/daemon.h"
#include "daemon/journal/journal.h"
#include "daemon/journal/spool.h"
#include "daemon/journal/tile_folder.h"

namespace tileyard {

// Create and destroy it outside a turn, while the directory is claimed and the strand exists.
class ClusterDisks {
 public:
  // A refusal leaves an earlier cluster's work as it was.
  static absl::StatusOr<std::unique_ptr<ClusterDisks>> open(const DaemonOptions& options);

  const std::string& cluster_id() const { return cluster_id_; }
  Disks disks() const { return {journal_.get(), spool_.get(), checkpoints_.get(), scratch_.get()}; }
  // What the journal held. Call once.
  JournalContents take_contents() { return std::move(contents_); }

  // Closes all, and deletes it.
  absl::Status discard();

 private:
  explicit ClusterDisks(const DaemonOptions& options);

  absl::Status open_journal();
  absl::Status open_folders();
  absl::Status make_way(bool even_work);
  absl::Status check_files() const;
  std::filesystem::path scratch_path() const;

  std::filesystem::path directory_;
  std::filesystem::path scratch_root_;  // empty for a folder in the directory
  bool journalled_;
  std::string cluster_id_;
  JournalContents contents_;
  std::unique_ptr<Spool> spool_;
  std::unique_ptr<TileFolder> checkpoints_;
  std::unique_ptr<TileFolder> scratch_;
  std::unique_ptr<Journal> journal_;
};

}  // namespace tileyard
