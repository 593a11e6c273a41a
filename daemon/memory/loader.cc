#include "daemon/memory/loader.h"

namespace tileyard {

void Loader::load(StorageList storages, const Origin* origin) {
  internal::DaemonMessage message;
  internal::LoadArrays& request = *message.mutable_load_arrays();
  if (origin != nullptr) *request.mutable_files() = cluster_files_.paths_of(origin->record.saved());
  for (const auto& storage : storages) {
    storages_.move(*storage, Storage::Place::loading);
    internal::StoredArray& array = *request.add_arrays();
    array.set_storage(storage->id);
    *array.mutable_layout() = storage->layout;
    request.add_keys(storage->saved_as);
  }
  Load& load = loads_.emplace_back();
  load.storages = std::move(storages);
  load.work = admission_.note_work();
  load.request.emplace(links_, std::move(message), waker_.wake());
}

void Loader::look() {
  loads_.remove_if([&](const Load& load) {
    if (!load.request->done()) return false;
    const absl::Status status = load.request->status();
    for (const auto& storage : load.storages) {
      storage->error = status;
      if (!status.ok()) storages_.drop(storage->id);
      storages_.move(*storage, status.ok() ? Storage::Place::agents : Storage::Place::away);
    }
    return true;
  });
}

}  // namespace tileyard
