#include "daemon/submissions/latest_snapshot.h"

namespace tileyard {

void LatestSnapshot::take_over(bool inherited) {
  keeping_ = cluster_files_.keep(files());
  inherited_ = inherited;
}

const stored::Snapshot& LatestSnapshot::usable() const {
  const stored::Snapshot& snapshot = record_.get().snapshot();
  return snapshot.stale() ? stored::Snapshot::default_instance() : snapshot;
}

void LatestSnapshot::replace(const DiskRequest& request, const stored::Code& code) {
  const internal::DiskResult& result = request.result();
  stored::Snapshot& snapshot = *record_.edit().mutable_snapshot();
  *snapshot.mutable_files() = ClusterFiles::describe(result.files(), false, result.bytes());
  *snapshot.mutable_written() = result.written();
  snapshot.set_batches(result.batches());
  snapshot.clear_stale();
  *snapshot.mutable_code() = code;
  if (!result.used_plugins()) snapshot.mutable_code()->clear_plugins();
  safe_since_ = strand_.now();
  keeping_ = cluster_files_.keep(snapshot.files());
  base_ = request.id();
  inherited_ = false;
}

}  // namespace tileyard
