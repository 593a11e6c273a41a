// clusters: the directories of this user's stopped clusters, and deleting them.
#include "client/cli/commands/stopped_clusters.h"

#include <filesystem>

#include "client/cli/directory/kept_work.h"
#include "client/cli/launching/supervisor.h"
#include "client/cli/processes/slurm_job.h"
#include "core/byte_count.h"
#include "core/disk/journal_name.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

std::vector<ClusterLocation> stopped_clusters() {
  std::vector<ClusterLocation> all = ClusterLocation::known();
  std::erase_if(all, [](const ClusterLocation& location) {
    return (location.named && !location.has(kJournalFile)) || !is_stopped(location);
  });
  return all;
}

std::vector<ClusterLocation> chosen_clusters(const Arguments& arguments) {
  if (!arguments.has("DIR")) return stopped_clusters();
  std::vector<ClusterLocation> chosen;
  for (const std::string& directory : arguments.all("DIR")) {
    std::error_code ignored;
    const fs::path real = fs::weakly_canonical(fs::absolute(directory), ignored);
    const ClusterLocation& location =
        chosen.emplace_back(real, !fs::equivalent(real.parent_path(), ClusterLocation::home(), ignored));
    if (!location.has(kLockFile)) throw bad_input(directory, " is not the directory of a cluster");
    if (!is_stopped(location))
      throw bad_input("the cluster in ", directory,
                      " has not stopped: 'tileyard down --discard' stops and deletes it");
  }
  return chosen;
}

// A directory that the user has named may hold files of theirs.
void discard(const ClusterLocation& location) {
  erase_work_in(location);
  if (!location.named) fs::remove_all(location.directory);
}

Report clusters(const Arguments& arguments) {
  const bool discarding = arguments.has("--discard");
  if (discarding && arguments.has("DIR") == arguments.has("--all"))
    throw bad_input("say which clusters to delete: either their directories, or --all");
  std::vector<std::vector<std::string>> rows = {
      {"DIRECTORY", "ARRAYS", "UNFINISHED JOBS", "SIZE", "STOPPED BECAUSE"}};
  std::vector<Json> items;
  for (const ClusterLocation& location : chosen_clusters(arguments)) {
    const absl::StatusOr<internal::KeptWork> work = kept_work_in(location);
    const std::string why = work.ok()
                                ? read_trimmed_file(location.path_of(kStoppedFile)).value_or("it was killed")
                                : std::string(work.status().message());
    JsonObject item{{"cluster", location.directory}, {"reason", why}};
    if (work.ok()) {
      add_kept_work(*work, item);
      rows.push_back({location.directory, absl::StrCat(work->arrays()), absl::StrCat(work->jobs()),
                      format_bytes(static_cast<double>(work->bytes())), why});
    } else {
      rows.push_back({location.directory, "?", "?", "?", why});
    }
    items.emplace_back(item);
    if (discarding) discard(location);
  }
  return {{{"clusters", items}},
          items.empty() ? "" : absl::StrCat(discarding ? "Deleted:\n" : "", format_table(rows))};
}

}  // namespace

// A daemon that was killed leaves its address behind, and one on another host may hold no lock that shows
// here.
bool is_stopped(const ClusterLocation& location) {
  if (!location.has(kLockFile) || location.has_live_daemon() || !location.recorded_processes().empty())
    return false;
  if (const std::optional<SlurmJob> job = SlurmJob::of_cluster(location.directory)) {
    if (job->queued() || (location.has(kAddressFile) && !job->over())) return false;
  }
  return !location.has(kAddressFile) || !look_at(location.directory);
}

Command clusters_command() {
  return {"clusters",
          "List your stopped clusters with what they keep, or delete them.",
          {{"DIR", "", "Only these cluster directories.", Option::repeated},
           {"--discard", "", "Delete their arrays, unfinished jobs and checkpoints."},
           {"--all", "", "With --discard, all that are listed."}},
          {"clusters", "clusters --discard ~/.tileyard/job-1234", "clusters --discard --all"},
          clusters};
}

}  // namespace tileyard
