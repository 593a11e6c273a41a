#include "daemon/recovery/restore_work.h"

namespace tileyard {

void restore_work(const JournalContents& contents, JournalWriter& journal, Origins& origins,
                  StorageTable& storages, Leases& leases, NamedArrays& arrays, Jobs& jobs) {
  const stored::Epoch* epoch = earlier_epoch(contents);
  const std::int32_t agents = epoch == nullptr ? 1 : std::max(epoch->identities_size(), 1);
  leases.restore(contents);
  const StorageList held_until_named = storages.restore(contents, origins, agents);
  NamedArrays::Versions versions = arrays.restore(contents, storages);
  jobs.restore(contents, versions);
  journal.erase_unclaimed();

  // What no job has promised was to come from an upload.
  for_each_row(contents, stored::Row::kRequest, [&](const stored::Row& row) {
    for (const auto& [name, number] : row.request().changed()) versions.erase(number);
    for (const auto& [key, number] : row.request().kept()) versions.erase(number);
  });
  for (const auto& [number, version] : versions) {
    if (version->pending()) arrays.abandon_upload(*version);
  }
}

const stored::Epoch* earlier_epoch(const JournalContents& contents) {
  const stored::Epoch* epoch = nullptr;
  for_each_row(contents, stored::Row::kEpoch, [&](const stored::Row& row) { epoch = &row.epoch(); });
  return epoch;
}

}  // namespace tileyard
