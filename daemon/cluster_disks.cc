#include "daemon/cluster_disks.h"

#include <absl/strings/str_cat.h>

#include "daemon/calls/random.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

constexpr const char* kCheckpointFolder = "checkpoints";
constexpr const char* kScratchFolder = "scratch";
// For a cluster without a journal, in a directory that has one.
constexpr const char* kSecondScratchFolder = "scratch-no-journal";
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

const stored::Files& tile_files_in(const stored::Row& row) {
  return row.has_origin() ? row.origin().saved() : row.progress().snapshot().files();
}

std::int64_t bytes_under(const fs::path& folder) {
  std::int64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator file(folder, error), end; !error && file != end;
       file.increment(error)) {
    std::error_code unsized;
    const std::uintmax_t size = file->file_size(unsized);
    bytes += unsized ? 0 : static_cast<std::int64_t>(size);
  }
  return bytes;
}

}  // namespace

ClusterDisks::ClusterDisks(const DaemonOptions& options)
    : directory_(options.directory), scratch_root_(options.scratch), journalled_(options.journal) {}

absl::StatusOr<std::unique_ptr<ClusterDisks>> ClusterDisks::open(DaemonOptions& options) {
  Settings& settings = options.settings;
  absl::Status status = options.discard ? erase(options) : absl::OkStatus();
  const bool has_work = Journal::exists(options.directory);
  if (settings.start == Settings::Start::fresh) {
    if (has_work && options.journal) settings.start = Settings::Start::reopen;
  } else if (!has_work) {
    status = absl::NotFoundError("there is nothing to resume in " + options.directory +
                                 ", which has no journal: start a new cluster instead");
  }
  std::unique_ptr<ClusterDisks> disks(new ClusterDisks(options));
  if (status.ok() && options.journal) status = disks->open_journal();
  if (disks->cluster_id_.empty()) disks->cluster_id_ = random_hex(kClusterIdBytes);
  if (status.ok()) status = disks->open_folders();
  if (status.ok() && settings.start == Settings::Start::resume) status = disks->check_files();
  if (status.ok() && settings.start == Settings::Start::reopen)
    status = Spool::check_format(options.directory);
  if (!status.ok()) return status;
  if (options.journal)
    disks->spool_ =
        std::make_unique<Spool>(disks->directory_, settings.spool_budget, spool_files_in(disks->contents_));
  settings.id = disks->cluster_id_;
  settings.disks = {disks->journal_.get(), disks->spool_.get(), disks->checkpoints_.get(),
                    disks->scratch_.get()};
  if (disks->scratch_path_ != disks->directory_ / kScratchFolder)
    settings.scratch = fs::absolute(disks->scratch_path_);
  return disks;
}

absl::StatusOr<internal::KeptWork> ClusterDisks::describe(const DaemonOptions& options) {
  internal::KeptWork work;
  ClusterDisks disks(options);
  if (Journal::exists(disks.directory_)) {
    if (absl::Status status = disks.open_journal(); !status.ok()) return status;
  }
  std::set<std::int64_t> leased;
  for (const auto& [key, row] : disks.contents_) {
    if (!row.version().description().lease().empty()) leased.insert(row.version().number());
  }
  for (const auto& [key, row] : disks.contents_) {
    if (row.has_name() && !leased.contains(row.name().version())) work.set_arrays(work.arrays() + 1);
    if (row.has_request()) work.set_jobs(work.jobs() + 1);
    work.mutable_data_roots()->MergeFrom(row.cluster().data_roots());
    // Origins come before progress, and it is they that cannot do without their builds.
    for (const auto* plugins : {&row.origin().job().code().plugins(),
                                &row.progress().snapshot().code().plugins(), &row.progress().plugins()}) {
      work.mutable_plugins()->insert(plugins->begin(), plugins->end());
    }
  }
  work.set_bytes(bytes_under(disks.directory_) + bytes_under(disks.earlier_scratch_));
  return work;
}

// A journal that cannot be read goes too.
absl::Status ClusterDisks::erase(const DaemonOptions& options) {
  ClusterDisks disks(options);
  disks.journalled_ = true;
  if (Journal::exists(disks.directory_)) {
    if (absl::Status status = disks.open_journal(); absl::IsAlreadyExists(status)) return status;
  }
  disks.scratch_path_ = disks.choose_scratch();
  return disks.discard();
}

absl::Status ClusterDisks::discard() {
  journal_.reset();
  spool_.reset();
  checkpoints_.reset();
  scratch_.reset();
  if (journalled_) {
    // The journal goes first: the other files mean nothing without it.
    if (absl::Status status = Journal::discard(directory_); !status.ok()) return status;
    Spool::discard(directory_);
    for (const char* folder : {kCheckpointFolder, kScratchFolder, kSecondScratchFolder})
      TileFolder::discard(directory_ / folder);
    if (!earlier_scratch_.empty()) TileFolder::discard(earlier_scratch_);
  }
  TileFolder::discard(scratch_path_);
  for (const auto& [key, row] : std::exchange(contents_, {})) {
    for (const std::string& link :
         row.has_origin() ? row.origin().job().input_links() : row.progress().input_links())
      unlink(link.c_str());
  }
  return absl::OkStatus();
}

absl::Status ClusterDisks::open_journal() {
  auto journal = Journal::open(directory_, contents_);
  if (!journal.ok()) return journal.status();
  journal_ = *std::move(journal);
  for (const auto& [key, row] : contents_) {
    if (!row.has_cluster()) continue;
    cluster_id_ = row.cluster().id();
    earlier_scratch_ = row.cluster().scratch();
  }
  return absl::OkStatus();
}

absl::Status ClusterDisks::open_folders() {
  scratch_path_ = choose_scratch();
  auto scratch = TileFolder::open(scratch_path_);
  if (!scratch.ok()) return scratch.status();
  scratch_ = *std::move(scratch);
  if (!journalled_) return absl::OkStatus();
  auto checkpoints = TileFolder::open(directory_ / kCheckpointFolder);
  if (!checkpoints.ok()) return checkpoints.status();
  checkpoints_ = *std::move(checkpoints);
  return absl::OkStatus();
}

absl::Status ClusterDisks::check_files() const {
  for (const auto& [key, row] : contents_) {
    const stored::Files& files = tile_files_in(row);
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

// Clusters may share a root. The scratch folder stays where it was for as long as arrays are spilled there.
fs::path ClusterDisks::choose_scratch() const {
  const bool beside_work = !journalled_ && Journal::exists(directory_);
  fs::path wanted = scratch_root_.empty() || cluster_id_.empty()
                        ? directory_ / (beside_work ? kSecondScratchFolder : kScratchFolder)
                        : scratch_root_ / cluster_id_;
  fs::path earlier = earlier_scratch_.empty() ? directory_ / kScratchFolder : fs::path(earlier_scratch_);
  for (const auto& [key, row] : contents_) {
    const stored::Files& files = tile_files_in(row);
    if (!files.scratch() || files.names().empty()) continue;
    std::error_code ignored;
    if (fs::exists(wanted / files.names(0), ignored)) break;
    if (fs::exists(earlier / files.names(0), ignored)) return earlier;
  }
  return wanted;
}

}  // namespace tileyard
