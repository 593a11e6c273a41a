#include "daemon/durability/cluster_record.h"

#include <algorithm>

namespace tileyard {

ClusterRecord::ClusterRecord(JournalWriter& journal, const Settings& settings,
                             const JournalContents& contents)
    : row_(journal, "cluster", "own", [this](stored::Row& row) { *row.mutable_cluster() = record_; }) {
  for_each_row(contents, stored::Row::kCluster, [&](const stored::Row& row) { record_ = row.cluster(); });
  record_.set_id(settings.id);
  record_.set_scratch(settings.scratch);
  record_.set_checkpoints(settings.checkpoints);
  if (settings.start == Settings::Start::resume) record_.clear_data_roots();
  for (const std::string& root : settings.data_roots) {
    if (std::ranges::count(record_.data_roots(), root) == 0) record_.add_data_roots(root);
  }
}

std::int64_t ClusterRecord::next_number() {
  edit().set_last_number(record_.last_number() + 1);
  return record_.last_number();
}

std::uint64_t ClusterRecord::next_run() {
  edit().set_last_run(record_.last_run() + 1);
  return record_.last_run();
}

stored::Cluster& ClusterRecord::edit() {
  row_.touch();
  return record_;
}

}  // namespace tileyard
