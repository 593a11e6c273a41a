#include "daemon/memory/arrays_in_use.h"

#include "daemon/calls/failure.h"
#include "daemon/durability/origins.h"

namespace tileyard {

ArraysInUse::~ArraysInUse() {
  if (!in_memory_) return;
  for (const auto& storage : storages_) {
    --storage->users;
    table_.note_use(*storage);
  }
}

BytesByAgent ArraysInUse::bytes(bool in_memory) const {
  BytesByAgent total(table_.agent_count(), 0);
  for (const auto& storage : storages_) {
    if (storage->in_memory() == in_memory) add_to(total, storage->bytes);
  }
  return total;
}

void ArraysInUse::bring_into_memory() {
  in_memory_ = true;
  std::map<const Origin*, StorageList> absent;
  for (const auto& storage : storages_) {
    ++storage->users;
    if (!storage->in_memory())
      absent[blank_.contains(storage->id) ? nullptr : storage->origin.get()].push_back(storage);
  }
  for (auto& [origin, group] : absent) spiller_.load(std::move(group), origin);
}

bool ArraysInUse::loading(const Wake& wake) const {
  const auto found = std::ranges::find(storages_, Storage::Place::loading, &Storage::place);
  if (found != storages_.end()) (*found)->changed.wait(wake);
  return found != storages_.end();
}

absl::StatusOr<bool> ArraysInUse::settled(const Wake& wake) const {
  if (loading(wake)) return false;
  for (const auto& storage : storages_) {
    if (storage->in_memory()) continue;
    return failure(as_error(storage->error).reason(),
                   "an array on disk cannot be read back: ", storage->error.message());
  }
  return true;
}

absl::Status ArraysInUse::obstacle() const { return spiller_.obstacle(); }

void ArraysInUse::make_room(const BytesByAgent& lack) { spiller_.spill(lack, storages_); }

}  // namespace tileyard
