#include "daemon/memory/spiller.h"

namespace tileyard {
namespace {

constexpr Seconds kRestAfterFailure{10};

bool is_idle(const Storage& storage) { return storage.can_be_saved() && storage.users == 0; }

// An idle array must stay while a checkpoint saves it.
bool can_go(const Storage& storage) { return is_idle(storage) && storage.saves == 0; }

}  // namespace

void Spiller::interrupt() {
  spill_ = nullptr;
  loads_.clear();
}

absl::Status Spiller::obstacle() const {
  return cluster_files_.has_folder(true) ? error_ : absl::UnavailableError("");
}

bool Spiller::can_make_room() const {
  const auto idle = [](const auto& storage) { return is_idle(*storage); };
  return obstacle().ok() && std::ranges::any_of(storages_.all(), idle);
}

bool Spiller::all_idle_can_go(const Wake& wake) const {
  for (const auto& storage : storages_.all()) {
    if (!is_idle(*storage) || can_go(*storage)) continue;
    storage->changed.wait(wake);
    return false;
  }
  return true;
}

// The least recently used go first.
void Spiller::spill(BytesByAgent lack, const StorageList& spared) {
  if (spill_) return;
  StorageList idle = storages_.all();
  std::erase_if(idle, [&](const auto& storage) {
    return !can_go(*storage) || std::ranges::count(spared, storage) > 0;
  });
  std::ranges::stable_sort(idle, {}, [](const auto& storage) { return storage->last_use; });
  StorageList chosen;
  StorageList unsaved;
  for (const auto& storage : idle) {
    const auto no_help = [](Index lacking, Index bytes) { return lacking <= 0 || bytes == 0; };
    if (std::ranges::equal(lack, storage->bytes, no_help)) continue;
    std::ranges::transform(lack, storage->bytes, lack.begin(), std::minus());
    chosen.push_back(storage);
    if (!storage->origin->saved()) unsaved.push_back(storage);
  }
  if (chosen.empty()) return;
  spill_ = std::make_unique<Spill>();
  spill_->storages = std::move(chosen);
  spill_->save = saver_.save(unsaved, true, waker_.wake());
  waker_();
}

void Spiller::end_spill() {
  const std::unique_ptr<Spill> ended = std::move(spill_);
  const absl::Status status = ended->save->status();
  if (status.ok()) {
    ended->save->commit();
  } else {
    error_ = absl::UnavailableError(absl::StrCat("idle arrays could not be spilled: ", status.message()));
    retry_ = strand_.after(kRestAfterFailure, [this] { error_ = absl::OkStatus(); });
    cluster_files_.sweep_soon();
  }
  warnings_.set("spill", status.ok() ? "" : std::string(error_.message()));
  ended->save.reset();
  spilled_.notify();
  for (const auto& storage : ended->storages) {
    if (can_go(*storage) && storage->origin->saved()) storages_.drop_from_memory(*storage);
  }
}

void Spiller::load(StorageList storages, const Origin* origin) {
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

void Spiller::look() {
  if (spill_ && spill_->save->done()) end_spill();
  loads_.remove_if([&](const Load& load) {
    if (!load.request->done()) return false;
    const absl::Status status = load.request->status();
    for (const auto& storage : load.storages) {
      storage->error = status;
      if (!status.ok()) storages_.drop(storage->id);
      storages_.move(*storage, status.ok() ? Storage::Place::memory : Storage::Place::away);
    }
    return true;
  });
}

}  // namespace tileyard
