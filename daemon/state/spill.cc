#include "daemon/state/spill.h"

#include "daemon/state/resources.h"

namespace tileyard {
namespace {

constexpr Seconds kRestAfterFailure{10};

bool is_idle(const Storage& storage) { return storage.can_be_saved() && storage.users == 0; }

// An idle array must stay while a checkpoint saves it.
bool can_go(const Storage& storage) { return is_idle(storage) && storage.saves == 0; }

}  // namespace

void Spill::interrupt() {
  eviction_ = nullptr;
  loads_.clear();
}

absl::Status Spill::obstacle() const {
  return resources_.archive.has_folder(true) ? error_ : absl::UnavailableError("");
}

bool Spill::can_make_room() const {
  const auto idle = [](const auto& storage) { return is_idle(*storage); };
  return obstacle().ok() && std::ranges::any_of(resources_.storages.all(), idle);
}

bool Spill::all_idle_can_go(const Wake& wake) const {
  for (const auto& storage : resources_.storages.all()) {
    if (!is_idle(*storage) || can_go(*storage)) continue;
    storage->changed.wait(wake);
    return false;
  }
  return true;
}

// The least recently used go first.
void Spill::evict(BytesByAgent lack, const StorageList& spared) {
  if (eviction_) return;
  StorageList idle = resources_.storages.all();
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
  eviction_ = std::make_unique<Eviction>();
  eviction_->storages = std::move(chosen);
  eviction_->save.emplace(resources_, unsaved, true, waker_.wake());
  waker_();
}

void Spill::end_eviction() {
  const std::unique_ptr<Eviction> eviction = std::move(eviction_);
  const absl::Status status = eviction->save->status();
  if (status.ok()) {
    eviction->save->commit();
  } else {
    error_ = absl::UnavailableError(absl::StrCat("idle arrays could not be spilled: ", status.message()));
    retry_ = resources_.strand.after(kRestAfterFailure, [this] { error_ = absl::OkStatus(); });
    resources_.archive.sweep_soon();
  }
  resources_.warn("spill", status.ok() ? "" : std::string(error_.message()));
  eviction->save.reset();
  evicted_.notify();
  for (const auto& storage : eviction->storages) {
    if (can_go(*storage) && storage->origin->saved()) resources_.storages.send_away(*storage);
  }
}

void Spill::load(StorageList storages, const Origin* origin) {
  internal::DaemonMessage message;
  internal::LoadArrays& request = *message.mutable_load_arrays();
  if (origin != nullptr) *request.mutable_files() = resources_.archive.paths_of(origin->record.saved());
  for (const auto& storage : storages) {
    resources_.storages.move(*storage, Storage::Place::loading);
    internal::StoredArray& array = *request.add_arrays();
    array.set_storage(storage->id);
    *array.mutable_layout() = storage->layout;
    request.add_keys(storage->saved_as);
  }
  Load& load = loads_.emplace_back();
  load.storages = std::move(storages);
  load.work = resources_.admission.note_work();
  load.request.emplace(resources_.links, std::move(message), waker_.wake());
}

void Spill::look() {
  if (eviction_ && eviction_->save->done()) end_eviction();
  loads_.remove_if([&](const Load& load) {
    if (!load.request->done()) return false;
    const absl::Status status = load.request->status();
    for (const auto& storage : load.storages) {
      storage->error = status;
      if (!status.ok()) resources_.storages.drop(storage->id);
      resources_.storages.move(*storage, status.ok() ? Storage::Place::memory : Storage::Place::away);
    }
    return true;
  });
}

Residence::~Residence() {
  if (!moved_in_) return;
  for (const auto& storage : storages_) {
    --storage->users;
    resources_.storages.note_use(*storage);
  }
}

BytesByAgent Residence::bytes(bool in_memory) const {
  BytesByAgent total(resources_.links.agents(), 0);
  for (const auto& storage : storages_) {
    if (storage->in_memory() == in_memory) add_to(total, storage->bytes);
  }
  return total;
}

void Residence::move_in() {
  moved_in_ = true;
  std::map<const Origin*, StorageList> absent;
  for (const auto& storage : storages_) {
    ++storage->users;
    if (!storage->in_memory())
      absent[blank_.contains(storage->id) ? nullptr : storage->origin.get()].push_back(storage);
  }
  for (auto& [origin, group] : absent) resources_.spill.load(std::move(group), origin);
}

bool Residence::loading(const Wake& wake) const {
  const auto found = std::ranges::find(storages_, Storage::Place::loading, &Storage::place);
  if (found != storages_.end()) (*found)->changed.wait(wake);
  return found != storages_.end();
}

absl::StatusOr<bool> Residence::settled(const Wake& wake) const {
  if (loading(wake)) return false;
  for (const auto& storage : storages_) {
    if (storage->in_memory()) continue;
    return failure(as_error(storage->error).reason(),
                   "a spilled array cannot be read back: ", storage->error.message());
  }
  return true;
}

absl::Status Residence::obstacle() const { return resources_.spill.obstacle(); }

void Residence::make_room(const BytesByAgent& lack) { resources_.spill.evict(lack, storages_); }

}  // namespace tileyard
