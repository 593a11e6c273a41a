// The files of tiles and the spool files that the cluster needs. A file is deleted only after the journal has
// synced a state that does without it.
#pragma once

#include <array>

#include "daemon/durability/journal_writer.h"
#include "daemon/settings/settings.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/relay.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Counts who keeps each file, and deletes those that nobody keeps. Owned by the strand.
class ClusterFiles {
 public:
  ClusterFiles(Strand& strand, const Settings& settings, JournalWriter& journal)
      : strand_(strand), settings_(settings), journal_(journal), relay_(strand) {}

  bool has_folder(bool scratch) const { return folder(scratch) != nullptr; }
  // The `path` for one request to the agents. Its files are safe while the pointer is held.
  std::shared_ptr<const std::string> new_path(bool scratch) const;
  // These two convert between the paths that agents use and the names that the journal stores.
  static stored::Files describe(const google::protobuf::RepeatedPtrField<std::string>& paths, bool scratch,
                                std::int64_t bytes);
  google::protobuf::RepeatedPtrField<std::string> paths_of(const stored::Files& files) const;
  // Keeps the files for as long as the handle lives.
  Handle keep(const stored::Files& files);
  // The same for the links by which agents keep the input files that a job has replaced.
  Handle keep_links(const google::protobuf::RepeatedPtrField<std::string>& paths);
  // Those that may exist, each with how many handles keep it.
  const std::map<std::string, int>& links() const { return links_; }
  // Deletes, soon, all files of tiles that nothing keeps.
  void sweep_soon();
  // The same, right after the next sync. `done` follows that.
  void sweep_now(const Wake& done);

  // Whether only a checkpoint can make room in the spool, or cover what did not fit.
  bool spool_is_tight() const;
  void note_checkpoint() { overflowed_ = false; }

 private:
  friend class SpoolFile;
  friend class SpoolReader;

  TileFolder* folder(bool scratch) const {
    return scratch ? settings_.disks.scratch : settings_.disks.checkpoints;
  }
  void after_sync(std::function<void()> action);
  void plan_tidying();
  void tidy_after_sync();
  void tidy(const absl::Status& synced, std::size_t count);

  Strand& strand_;
  const Settings& settings_;
  JournalWriter& journal_;
  std::array<std::map<std::string, int>, 2> keepers_;  // of each file: checkpoints, then scratch
  std::deque<std::function<void()>> deletions_;        // one for each set of files that waits to be deleted
  std::map<std::string, int> links_;
  bool sweep_due_ = false;
  bool overflowed_ = false;
  Handle tidying_;
  Signal tidied_;
  Relay relay_;
};

}  // namespace tileyard
