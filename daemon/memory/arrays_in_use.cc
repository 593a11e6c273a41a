#include "daemon/memory/arrays_in_use.h"

#include "daemon/calls/failure.h"
#include "daemon/durability/origins.h"

namespace tileyard {

ArraysInUse::~ArraysInUse() {
  if (!taken_) return;
  for (const auto& storage : storages_) {
    --storage->users;
    if (held_ && --storage->holders == 0) storage->held_charge = {};
    table_.drop_if_damaged(*storage);
  }
}

BytesByAgent ArraysInUse::bytes() const {
  BytesByAgent total(table_.agent_count(), 0);
  for (const auto& storage : storages_) add_to(total, storage->bytes);
  return total;
}

Demand ArraysInUse::demand() const {
  const BytesByAgent nothing(table_.agent_count(), 0);
  Demand demand{nothing, nothing};
  for (const auto& storage : storages_) {
    if (held_ && storage->holders == 0) add_to(demand.memory, storage->bytes);
    if (!storage->on_agents()) add_to(demand.total, storage->bytes);
  }
  return demand;
}

void ArraysInUse::take() {
  taken_ = true;
  std::map<const Origin*, StorageList> absent;
  for (const auto& storage : storages_) {
    ++storage->users;
    if (held_ && storage->holders++ == 0) table_.charge_memory(*storage);
    if (storage->on_agents()) continue;
    if (blank_.contains(storage->id))
      absent[nullptr].push_back(storage);
    else if (storage->origin->saved())
      absent[storage->origin.get()].push_back(storage);
    else
      outdated_ = true;
  }
  for (auto& [origin, group] : absent) loader_.load(std::move(group), origin);
}

bool ArraysInUse::loading(const Wake& wake) const {
  const auto found = std::ranges::find(storages_, Storage::Place::loading, &Storage::place);
  if (found != storages_.end()) (*found)->changed.wait(wake);
  return found != storages_.end();
}

absl::StatusOr<bool> ArraysInUse::settled(const Wake& wake) const {
  if (loading(wake)) return false;
  if (outdated_) return failure(v1::Error::DATA_LOST, "a page of an array was damaged: try again");
  for (const auto& storage : storages_) {
    if (storage->on_agents()) continue;
    return failure(as_error(storage->error).reason(),
                   "an array on disk cannot be read back: ", storage->error.message());
  }
  return true;
}

}  // namespace tileyard
