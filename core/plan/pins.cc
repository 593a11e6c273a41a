#include "core/plan/pins.h"

#include "core/store/tile_store.h"

namespace tileyard {
namespace {

// Nobody knows how long a packed tile will be before it has been written. 0 for any other.
Index longest_of(const Operand& operand, Index i, Index j) {
  const Layout& layout = operand.array->layout();
  return layout.packed() && operand.blank ? layout.longest_packed(i, j) : 0;
}

}  // namespace

Pins::~Pins() {
  for (const auto& [tile, pin] : pins_) tile->set->store().unpin(*tile);
}

Index Pins::bytes_for(const Call& call) const {
  Index bytes = 0;
  for (const Operand& operand : call.operands) {
    const auto& array = static_cast<const PlannedArray&>(*operand.array);
    operand.for_each_tile([&](Index i, Index j) {
      if (!array.holds(i, j)) return;
      StoredTile& tile = array.stored(array.own(i, j));
      const auto pin = pins_.find(&tile);
      const Index longest = longest_of(operand, i, j);
      bytes += pin == pins_.end() ? std::max(longest, tile.bytes)
                                  : std::max<Index>(longest - pin->second.bytes, 0);
    });
  }
  return bytes;
}

bool Pins::make_room_for(Index bytes) {
  if (!port_.widen_pins(bytes - budget_)) return false;
  budget_ = bytes;
  return true;
}

void Pins::take(PlannedTask& task, const Call& call) {
  Access* access = task.accesses.data();
  for (const Operand& operand : call.operands) {
    task.stays |= !operand.empty() && operand.array->layout().packed();
    operand.for_each_tile([&](Index i, Index j) {
      if (access->version->own) take(*access, operand.blank, longest_of(operand, i, j));
      ++access;
    });
  }
}

// What a tile holds is of no use only if no earlier version is still needed.
void Pins::take(Access& access, bool blank, Index longest) {
  StoredTile& tile = stored_tile_of(*access.version);
  const auto [entry, fresh] = pins_.try_emplace(&tile);
  Pin& pin = entry->second;
  ++pin.tasks;
  pin.writers += access.written ? 1 : 0;
  count(pin, std::max(longest, fresh ? tile.bytes : pin.bytes));
  if (fresh) {
    const bool unread = blank && static_cast<Supply&>(*access.version).state->oldest == access.version;
    pin.loaded =
        tile.set->store().pin(tile, {.blank = unread}, port_.on_stored([this, &tile] { arrive(tile); }));
    loading_ += pin.loaded ? 0 : 1;
  }
  if (pin.loaded) return;
  pin.waiters.push_back(access.task);
  ++access.task->pending;
}

void Pins::arrive(StoredTile& tile) {
  Pin& pin = pins_.at(&tile);
  pin.loaded = true;
  --loading_;
  for (PlannedTask* task : std::exchange(pin.waiters, {})) loaded_(*task);
}

void Pins::prepare(PlannedTask& task) {
  for (Access& access : task.accesses) {
    if (!access.version->own) continue;
    StoredTile& tile = stored_tile_of(*access.version);
    access.data = tile.data;
    if (access.written) tile.set->store().change(tile);
  }
}

void Pins::give_back(PlannedTask& task) {
  for (const Access& access : task.accesses) {
    if (!access.version->own) continue;
    StoredTile& tile = stored_tile_of(*access.version);
    const auto entry = pins_.find(&tile);
    Pin& pin = entry->second;
    if (access.written && --pin.writers == 0) count(pin, tile.bytes);
    if (--pin.tasks > 0) continue;
    count(pin, 0);
    pins_.erase(entry);
    tile.set->store().unpin(tile);
  }
}

}  // namespace tileyard
