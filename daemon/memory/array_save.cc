#include "daemon/memory/array_save.h"

#include "daemon/calls/limits.h"

namespace tileyard {
namespace {

// A file stays until the last of its arrays has gone, so only small arrays share one.
constexpr Index kSharedFileBytes = 32 * kMebibyte;

}  // namespace

ArraySave::ArraySave(AgentLinks& links, ClusterFiles& cluster_files, Origins& origins, Admission& admission,
                     StorageTable& storages, const StorageList& list, bool scratch, const Wake& wake)
    : origins_(origins), storages_(storages), scratch_(scratch), work_(admission.note_work()) {
  Part* shared = nullptr;
  Index shared_bytes = 0;
  for (const auto& storage : list) {
    ++storage->saves;
    if (storage->total() > kSharedFileBytes / 2) {
      parts_.emplace_back().storages.push_back(storage);
      continue;
    }
    shared_bytes += storage->total();
    if (shared == nullptr || shared_bytes > kSharedFileBytes) {
      shared = &parts_.emplace_back();
      shared_bytes = storage->total();
    }
    shared->storages.push_back(storage);
  }
  for (Part& part : parts_) {
    part.path = cluster_files.new_path(scratch);
    internal::DaemonMessage message;
    message.mutable_save_arrays()->set_path(*part.path);
    for (const auto& storage : part.storages) message.mutable_save_arrays()->add_storages(storage->id);
    part.request.emplace(links, std::move(message), wake);
  }
}

ArraySave::~ArraySave() {
  for (const Part& part : parts_) {
    for (const auto& storage : part.storages) {
      --storage->saves;
      storage->changed.notify();
      storages_.drop_if_damaged(*storage);
    }
  }
}

bool ArraySave::done() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return part.request->done(); });
}

absl::Status ArraySave::status() const {
  absl::Status status;
  for (const Part& part : parts_) status.Update(part.request->status());
  return status;
}

std::int64_t ArraySave::commit() {
  std::int64_t bytes = 0;
  for (const Part& part : parts_) {
    const internal::DiskResult& result = part.request->result();
    stored::Origin record;
    *record.mutable_saved() = ClusterFiles::describe(result.files(), scratch_, result.bytes());
    for (const auto& storage : part.storages) *record.add_arrays() = storage->tiles();
    const auto origin = origins_.add(std::move(record));
    for (const auto& storage : part.storages) storages_.set_origin(*storage, origin);
    bytes += result.bytes();
  }
  return bytes;
}

}  // namespace tileyard
