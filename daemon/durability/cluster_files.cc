#include "daemon/durability/cluster_files.h"

#include "daemon/journal/spool.h"
#include "daemon/journal/tile_folder.h"

namespace tileyard {
namespace {

// So that many deletions share one fsync.
constexpr Seconds kTidyDelay{0.5};

}  // namespace

std::shared_ptr<const std::string> ClusterFiles::new_path(bool scratch) const {
  return folder(scratch)->new_path();
}

stored::Files ClusterFiles::describe(const google::protobuf::RepeatedPtrField<std::string>& paths,
                                     bool scratch, std::int64_t bytes) {
  stored::Files files;
  for (const std::string& path : paths) files.add_names(TileFolder::name_of(path));
  files.set_scratch(scratch);
  files.set_bytes(bytes);
  return files;
}

google::protobuf::RepeatedPtrField<std::string> ClusterFiles::paths_of(const stored::Files& files) const {
  google::protobuf::RepeatedPtrField<std::string> paths;
  for (const std::string& name : files.names()) paths.Add(folder(files.scratch())->path_of(name));
  return paths;
}

Handle ClusterFiles::keep(const stored::Files& files) {
  auto& keepers = keepers_.at(files.scratch() ? 1 : 0);
  for (const std::string& name : files.names()) ++keepers[name];
  return Handle([this, &keepers, names = files.names()] {
    after_sync([this, &keepers, names] {
      for (const std::string& name : names) {
        if (--keepers[name] == 0) keepers.erase(name);
      }
      sweep_due_ = true;
    });
  });
}

Handle ClusterFiles::keep_links(const google::protobuf::RepeatedPtrField<std::string>& paths) {
  if (paths.empty() || !has_folder(true)) return {};
  for (const std::string& path : paths) ++links_[path];
  return Handle([this, paths] {
    for (const std::string& path : paths) --links_[path];
    after_sync([this, paths] {
      for (const std::string& path : paths) {
        if (const auto link = links_.find(path); link != links_.end() && link->second == 0)
          folder(true)->discard_input_link(links_.extract(link).key());
      }
    });
  });
}

void ClusterFiles::sweep_soon() {
  after_sync([this] { sweep_due_ = true; });
}

void ClusterFiles::sweep_now(const Wake& done) {
  sweep_soon();
  tidied_.wait(done);
  tidy_after_sync();
}

bool ClusterFiles::spool_is_tight() const {
  const Spool* spool = settings_.disks.spool;
  return spool != nullptr && settings_.spool_budget > 0 &&
         (overflowed_ || spool->bytes() > settings_.spool_budget / 4 * 3);
}

void ClusterFiles::after_sync(std::function<void()> action) {
  deletions_.push_back(std::move(action));
  if (deletions_.size() == 1) plan_tidying();
}

void ClusterFiles::plan_tidying() {
  tidying_ = strand_.after(kTidyDelay, [this] { tidy_after_sync(); });
}

void ClusterFiles::tidy_after_sync() {
  tidying_ = journal_.when_synced(
      [this, count = deletions_.size()](const absl::Status& synced) { tidy(synced, count); });
}

void ClusterFiles::tidy(const absl::Status& synced, std::size_t count) {
  for (; synced.ok() && count > 0; --count) {
    deletions_.front()();
    deletions_.pop_front();
  }
  if (!deletions_.empty()) plan_tidying();
  tidied_.notify();
  if (!std::exchange(sweep_due_, false)) return;
  for (const bool scratch : {false, true}) {
    std::set<std::string> names;
    for (const auto& [name, keepers] : keepers_.at(scratch ? 1 : 0)) names.insert(name);
    if (has_folder(scratch)) folder(scratch)->sweep(std::move(names));
  }
}

}  // namespace tileyard
