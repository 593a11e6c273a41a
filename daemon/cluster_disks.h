// The files in which a cluster's work outlives its daemon: the journal, the spool and saved tiles.
#pragma once

#include <absl/status/statusor.h>
#include <tileyard/internal/link.pb.h>

#include "daemon/daemon.h"
#include "daemon/journal/journal.h"
#include "daemon/journal/spool.h"
#include "daemon/journal/tile_folder.h"

namespace tileyard {

// Create and destroy it outside a turn, while the directory is claimed and the strand exists.
class ClusterDisks {
 public:
  // A refusal leaves an earlier cluster's work as it was. So does a cluster without a journal, unless it is
  // told to discard that. It completes the settings: the id, the disks, and whether there is work to take
  // over.
  static absl::StatusOr<std::unique_ptr<ClusterDisks>> open(DaemonOptions& options);
  // These two are for a directory that has no cluster.
  static absl::StatusOr<internal::KeptWork> describe(const DaemonOptions& options);
  static absl::Status erase(const DaemonOptions& options);

  // What the journal held. Call once.
  JournalContents take_contents() { return std::move(contents_); }

  // Closes all, and deletes what is this cluster's.
  absl::Status discard();

 private:
  // The folder of checkpoints, or that of arrays which are saved without a journal, or were spilled in
  // format 1.
  struct Folder {
    bool scratch;
    std::filesystem::path root;     // as the options give it; empty for a folder in the directory
    std::filesystem::path earlier;  // as the journal has it; likewise
    std::filesystem::path path;
    std::unique_ptr<TileFolder> tiles;
  };

  explicit ClusterDisks(const DaemonOptions& options);

  absl::Status open_journal();
  absl::Status open_folder(Folder& folder) const;
  // Says which, and what to do. Empty if all are there.
  std::string find_missing_file() const;
  std::vector<std::string> names_in(const Folder& folder) const;
  std::filesystem::path usual_path(const Folder& folder) const;
  std::filesystem::path choose_path(const Folder& folder) const;
  // As the settings and the journal have it.
  std::string stored_path(const Folder& folder) const;

  std::filesystem::path directory_;
  bool journalled_;
  std::string cluster_id_;
  JournalContents contents_;
  std::unique_ptr<Spool> spool_;
  Folder checkpoints_;
  Folder scratch_;
  std::unique_ptr<Journal> journal_;
};

}  // namespace tileyard
