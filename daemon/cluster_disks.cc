#include "daemon/cluster_disks.h"

#include <absl/strings/str_cat.h>

#include "daemon/state/random.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCheckpointFolder = "checkpoints";
constexpr const char* kScratchFolder = "scratch";
constexpr std::size_t kClusterIdBytes = 8;

std::set<std::int64_t> spool_files_in(const JournalContents& contents) {
  std::set<std::int64_t> numbers;
  for (const auto& [key, row] : contents) {
    if (row.origin().has_upload()) numbers.insert(row.origin().upload().number());
    if (row.origin().job().has_batches()) numbers.insert(row.origin().job().batches().number());
    if (row.progress().batches() > 0) numbers.insert(row.progress().job());
  }
  return numbers;
}

// Such as "2 arrays and 1 unfinished job", or empty.
std::string describe_work(const JournalContents& contents) {
  std::int64_t arrays = 0;
  std::int64_t jobs = 0;
  for (const auto& [key, row] : contents) {
    arrays += row.has_name() ? 1 : 0;
    jobs += row.has_request() ? 1 : 0;
  }
  const auto count = [](std::int64_t number, std::string_view noun) {
    return number == 0 ? "" : absl::StrCat(number, " ", noun, number == 1 ? "" : "s");
  };
  return absl::StrCat(count(arrays, "array"), arrays > 0 && jobs > 0 ? " and " : "",
                      count(jobs, "unfinished job"));
}

}  // namespace

ClusterDisks::ClusterDisks(const DaemonOptions& options)
    : directory_(options.directory), scratch_root_(options.scratch), journalled_(options.journal) {}

absl::StatusOr<std::unique_ptr<ClusterDisks>> ClusterDisks::open(const DaemonOptions& options) {
  std::unique_ptr<ClusterDisks> disks(new ClusterDisks(options));
  const Settings::Start start = options.settings.start;
  absl::Status status;
  if (start == Settings::Start::fresh) {
    status = disks->make_way(options.discard);
  } else if (!Journal::exists(options.directory)) {
    status = absl::NotFoundError("there is nothing to resume in " + options.directory +
                                 ", which has no journal: start a new cluster instead");
  }
  if (status.ok() && options.journal) status = disks->open_journal();
  if (disks->cluster_id_.empty()) disks->cluster_id_ = random_hex(kClusterIdBytes);
  if (status.ok()) status = disks->open_folders();
  if (status.ok() && start == Settings::Start::resume) status = disks->check_files();
  if (!status.ok()) return status;
  if (options.journal) {
    disks->spool_ = std::make_unique<Spool>(disks->directory_, options.settings.spool_budget,
                                            spool_files_in(disks->contents_));
  }
  return disks;
}

absl::Status ClusterDisks::discard() {
  journal_.reset();
  spool_.reset();
  checkpoints_.reset();
  scratch_.reset();
  contents_.clear();
  // The journal goes first: the other files mean nothing without it.
  if (absl::Status status = Journal::discard(directory_); !status.ok()) return status;
  Spool::discard(directory_);
  TileFolder::discard(directory_ / kCheckpointFolder);
  TileFolder::discard(directory_ / kScratchFolder);
  if (!cluster_id_.empty()) TileFolder::discard(scratch_path());
  cluster_id_.clear();
  return absl::OkStatus();
}

absl::Status ClusterDisks::open_journal() {
  auto journal = Journal::open(directory_, contents_);
  if (!journal.ok()) return journal.status();
  journal_ = *std::move(journal);
  for (const auto& [key, row] : contents_) {
    if (row.has_cluster()) cluster_id_ = row.cluster().id();
  }
  return absl::OkStatus();
}

absl::Status ClusterDisks::open_folders() {
  auto scratch = TileFolder::open(scratch_path());
  if (!scratch.ok()) return scratch.status();
  scratch_ = *std::move(scratch);
  if (!journalled_) return absl::OkStatus();
  auto checkpoints = TileFolder::open(directory_ / kCheckpointFolder);
  if (!checkpoints.ok()) return checkpoints.status();
  checkpoints_ = *std::move(checkpoints);
  return absl::OkStatus();
}

// Deletes what an earlier cluster left.
absl::Status ClusterDisks::make_way(bool even_work) {
  absl::Status status = Journal::exists(directory_) ? open_journal() : absl::OkStatus();
  if (!status.ok() && (!even_work || absl::IsAlreadyExists(status))) return status;
  if (const std::string work = describe_work(contents_); !work.empty() && !even_work) {
    return absl::FailedPreconditionError(absl::StrCat(directory_.string(), " holds ", work,
                                                      " of an earlier cluster: go on with --resume, or give "
                                                      "that work up with --discard"));
  }
  return discard();
}

absl::Status ClusterDisks::check_files() const {
  for (const auto& [key, row] : contents_) {
    const stored::Files& files = row.has_origin() ? row.origin().saved() : row.progress().snapshot().files();
    const TileFolder& folder = files.scratch() ? *scratch_ : *checkpoints_;
    const absl::Status status = folder.check({files.names().begin(), files.names().end()});
    if (status.ok()) continue;
    return absl::DataLossError(
        absl::StrCat("cannot resume, because ", status.message(),
                     files.scratch() ? ": give the same --scratch as before" : ": put it back",
                     ", or give the work up with --discard"));
  }
  return Spool::check_format(directory_);
}

// Clusters may share a root.
fs::path ClusterDisks::scratch_path() const {
  return scratch_root_.empty() ? directory_ / kScratchFolder : scratch_root_ / cluster_id_;
}

}  // namespace tileyard
