// A folder into which agents write tiles that outlive them. A file may belong to several
// checkpoints, so files are kept by name, and all that nobody names are swept away.
#pragma once

#include <absl/status/statusor.h>

#include <filesystem>
#include <set>

#include "daemon/journal/disk_thread.h"

namespace tileyard {

// Any one thread at a time may call. Only `open`, `discard`, `adopt`, `check` and the destructor wait for the
// disk.
class TileFolder {
 public:
  // Creates the folder if need be.
  static absl::StatusOr<std::unique_ptr<TileFolder>> open(const std::filesystem::path& folder);
  // Deletes the agents' files in a folder that is not open, and the folder too unless it holds others.
  static void discard(const std::filesystem::path& folder);

  // The absolute `path` for one request to the agents, which no daemon has given out before. Sweeps spare its
  // files for as long as the pointer is held.
  std::shared_ptr<const std::string> new_path();

  // Between the paths that agents use and the names that are stored.
  static std::string name_of(const std::string& path);
  std::string path_of(const std::string& name) const;

  // Makes the files of that name in an `earlier` folder its own, by links, even if they are out of reach for
  // now. They stay where they are until they are deleted.
  absl::Status adopt(const std::filesystem::path& earlier, const std::vector<std::string>& names) const;
  // An error that names the first of these files that is missing.
  absl::Status check(const std::vector<std::string>& names) const;
  // Deletes all other files, such as those of earlier or unfinished checkpoints, and those of an agent that
  // woke up late. Call only once the journal has synced a state that needs no others.
  void sweep(std::set<std::string> keep);
  // Deletes a link that agents may have made elsewhere, to keep an input file that a job has replaced.
  void discard_input_link(std::string path);

 private:
  explicit TileFolder(std::filesystem::path folder);

  std::filesystem::path folder_;
  std::string prefix_;  // random
  std::uint64_t paths_made_ = 0;
  std::vector<std::weak_ptr<const std::string>> in_use_;
  DiskThread thread_;
};

}  // namespace tileyard
