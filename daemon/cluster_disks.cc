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
    : directory_(options.directory),
      journalled_(options.journal),
      checkpoints_{false, options.checkpoints},
      scratch_{true} {}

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
  if (status.ok()) status = disks->open_folder(disks->scratch_);
  if (status.ok() && options.journal) status = disks->open_folder(disks->checkpoints_);
  const bool takes_over =
      settings.start == Settings::Start::resume || settings.start == Settings::Start::reopen;
  const std::string missing = status.ok() && takes_over ? disks->find_missing_file() : "";
  if (!missing.empty() && settings.start == Settings::Start::resume) {
    status =
        absl::DataLossError(absl::StrCat("cannot resume, because ", missing,
                                         ". 'tileyard up' there goes on without it, and --discard gives all "
                                         "the work up"));
  }
  if (!missing.empty()) settings.warnings.push_back("when the cluster started, " + missing);
  if (status.ok() && takes_over) status = Spool::check_format(options.directory);
  if (!status.ok()) return status;
  if (options.journal)
    disks->spool_ =
        std::make_unique<Spool>(disks->directory_, settings.spool_budget, spool_files_in(disks->contents_));
  settings.id = disks->cluster_id_;
  settings.disks = {disks->journal_.get(), disks->spool_.get(), disks->checkpoints_.tiles.get(),
                    disks->scratch_.tiles.get()};
  settings.scratch = disks->stored_path(disks->scratch_);
  if (!options.journal) return disks;
  settings.checkpoints = disks->stored_path(disks->checkpoints_);
  std::error_code unknown;
  if (const fs::space_info space = fs::space(disks->checkpoints_.path, unknown); !unknown)
    settings.room_for_checkpoints =
        static_cast<std::int64_t>(space.available) + bytes_under(disks->checkpoints_.path);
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
  work.set_bytes(bytes_under(disks.directory_) + bytes_under(disks.scratch_.earlier) +
                 bytes_under(disks.checkpoints_.earlier));
  return work;
}

// A journal that cannot be read goes too.
absl::Status ClusterDisks::erase(const DaemonOptions& options) {
  ClusterDisks disks(options);
  disks.journalled_ = true;
  if (Journal::exists(disks.directory_)) {
    if (absl::Status status = disks.open_journal(); absl::IsAlreadyExists(status)) return status;
  }
  for (Folder* folder : {&disks.checkpoints_, &disks.scratch_}) folder->path = disks.choose_path(*folder);
  return disks.discard();
}

absl::Status ClusterDisks::discard() {
  journal_.reset();
  spool_.reset();
  checkpoints_.tiles.reset();
  scratch_.tiles.reset();
  if (journalled_) {
    // The journal goes first: the other files mean nothing without it.
    if (absl::Status status = Journal::discard(directory_); !status.ok()) return status;
    Spool::discard(directory_);
    for (const char* folder : {kCheckpointFolder, kScratchFolder, kSecondScratchFolder})
      TileFolder::discard(directory_ / folder);
    for (const fs::path& folder : {scratch_.earlier, checkpoints_.earlier, checkpoints_.path})
      TileFolder::discard(folder);
  }
  TileFolder::discard(scratch_.path);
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
    scratch_.earlier = row.cluster().scratch();
    checkpoints_.earlier = row.cluster().checkpoints();
  }
  return absl::OkStatus();
}

absl::Status ClusterDisks::open_folder(Folder& folder) const {
  folder.path = choose_path(folder);
  auto tiles = TileFolder::open(folder.path);
  if (!tiles.ok()) return tiles.status();
  folder.tiles = *std::move(tiles);
  return folder.tiles->adopt(folder.earlier.empty() ? usual_path(folder) : folder.earlier, names_in(folder));
}

std::string ClusterDisks::find_missing_file() const {
  for (const auto& [key, row] : contents_) {
    const stored::Files& files = tile_files_in(row);
    const TileFolder& folder = *(files.scratch() ? scratch_ : checkpoints_).tiles;
    const absl::Status status = folder.check({files.names().begin(), files.names().end()});
    if (!status.ok()) {
      return absl::StrCat(status.message(), ": put it back, or ",
                          files.scratch() ? "move it to the folder 'scratch' of the cluster directory"
                                          : "name the new place of its folder with --checkpoint-dir");
    }
  }
  return "";
}

std::vector<std::string> ClusterDisks::names_in(const Folder& folder) const {
  std::vector<std::string> names;
  for (const auto& [key, row] : contents_) {
    const stored::Files& files = row.has_result() ? row.result().snapshot() : tile_files_in(row);
    if (files.scratch() == folder.scratch)
      names.insert(names.end(), files.names().begin(), files.names().end());
  }
  return names;
}

fs::path ClusterDisks::usual_path(const Folder& folder) const {
  return directory_ / (folder.scratch ? kScratchFolder : kCheckpointFolder);
}

// Clusters may share a root. Unless a root is given, a folder stays where it was
// for as long as it holds any of the work.
fs::path ClusterDisks::choose_path(const Folder& folder) const {
  if (!folder.root.empty() && !cluster_id_.empty()) return folder.root / (cluster_id_ + "-checkpoints");
  if (folder.scratch && !journalled_ && Journal::exists(directory_)) return directory_ / kSecondScratchFolder;
  const std::vector<std::string> names = names_in(folder);
  // A folder that is out of reach for now must not be forgotten, unless its files have been brought here.
  std::error_code ignored;
  const bool stays =
      !names.empty() && !folder.earlier.empty() &&
      (fs::exists(folder.earlier, ignored) || !fs::exists(usual_path(folder) / names.front(), ignored));
  return stays ? folder.earlier : usual_path(folder);
}

std::string ClusterDisks::stored_path(const Folder& folder) const {
  return folder.path == usual_path(folder) ? "" : fs::absolute(folder.path).string();
}

}  // namespace tileyard
