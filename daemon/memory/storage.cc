#include "daemon/memory/storage.h"

#include "core/signature/suggestion.h"
#include "core/workflow/messages.h"
#include "daemon/calls/failure.h"

namespace tileyard {

absl::Status Storage::loss(const std::string& name) const {
  if (error.ok() || on_agents()) return absl::OkStatus();
  if (as_error(error).reason() == v1::Error::OUT_OF_MEMORY) {
    return failure(v1::Error::OUT_OF_MEMORY, "the array ", in_quotes(name),
                   " cannot be brought back: ", error.message());
  }
  return failure(v1::Error::DATA_LOST, "the array ", in_quotes(name), " was lost",
                 lost_with.empty() ? "" : " with ", lost_with, " and cannot be rebuilt (", error.message(),
                 "): ", origin->lost() ? "" : "it comes back at its first use after that is mended; or ",
                 "make it again");
}

bool being_saved(const StorageList& storages, const Wake& wake) {
  const auto found = std::ranges::find_if(storages, [](const auto& storage) { return storage->saves > 0; });
  if (found != storages.end()) (*found)->changed.wait(wake);
  return found != storages.end();
}

Index Contents::bytes() const {
  Index total = 0;
  for (const auto& storage : storages) total += storage->total();
  return total;
}

internal::StoredValue Contents::current() const {
  internal::StoredValue now = value;
  change_arrays(now, [&](internal::StoredArray& array) {
    for (const auto& storage : storages) {
      if (storage->id == array.storage()) *array.mutable_layout() = storage->layout;
    }
  });
  return now;
}

absl::StatusOr<internal::StoredValue> Contents::select(const std::string& name,
                                                       const std::string& field) const {
  internal::StoredValue whole = current();
  if (field.empty()) return whole;
  const auto found = whole.arrays().find(field);
  if (found == whole.arrays().end()) {
    std::vector<std::string> fields;
    for (const auto& [known, array] : arrays_of(value)) fields.push_back(known);
    return failure(v1::Error::NOT_FOUND, in_quotes(name), " has no array called ", in_quotes(field),
                   value.has_array() ? ": it is an array, not a record" : suggestion(field, fields));
  }
  internal::StoredValue part;
  *part.mutable_array() = found->second;
  return part;
}

std::map<std::string, const internal::StoredArray*> arrays_of(const internal::StoredValue& value) {
  if (value.has_array()) return {{"", &value.array()}};
  std::map<std::string, const internal::StoredArray*> arrays;
  for (const auto& [field, array] : value.arrays()) arrays.emplace(field, &array);
  return arrays;
}

void change_arrays(internal::StoredValue& value, const std::function<void(internal::StoredArray&)>& change) {
  if (value.has_array()) change(*value.mutable_array());
  for (auto& [field, array] : *value.mutable_arrays()) change(array);
}

Layout layout_for_agents(v1::Layout layout, std::int32_t agents) {
  if (layout.grid_rows() * layout.grid_cols() != agents) {
    layout.clear_grid_rows();
    layout.clear_grid_cols();
  }
  return layout_from(layout, agents).value();  // only a grid can fit one cluster and not another
}

absl::StatusOr<std::shared_ptr<const Contents>> StorageTable::adopt(const internal::StoredValue& value) {
  StorageList adopted;
  for (const auto& [field, array] : arrays_of(value)) {
    Storage& storage = *adopted.emplace_back(find_or_make(array->storage()));
    const auto layout = layout_from(array->layout(), links_.agents());
    if (layout.ok()) lay_out(storage, *layout);
    move(storage, Storage::Place::agents);
    if (!layout.ok()) return layout.status();
  }
  return contents_of(value);
}

StorageList StorageTable::restore(const JournalContents& contents, Origins& origins, std::int32_t agents) {
  const auto by_number = origins.restore(contents);
  StorageList restored;
  for_each_row(contents, stored::Row::kStorage, [&](const stored::Row& row) {
    Storage& storage = *restored.emplace_back(find_or_make(row.storage().id()));
    storage.layout = row.storage().layout();
    storage.bytes = layout_for_agents(storage.layout, agents).bytes_by_agent(agents);
    storage.packed_bytes = row.storage().packed_bytes();
    if (storage.packed_bytes > 0) storage.bytes.assign(agents, storage.packed_bytes / agents);
    storage.wanted = !row.storage().spilled();
    if (row.storage().has_error()) storage.error = as_status(row.storage().error());
    set_origin(storage, by_number.at(row.storage().origin()));
  });
  return restored;
}

std::shared_ptr<const Contents> StorageTable::contents_of(const internal::StoredValue& value) const {
  auto contents = std::make_shared<Contents>(value);
  for (const auto& [field, array] : arrays_of(value)) {
    auto storage = find(array->storage());
    if (std::ranges::count(contents->storages, storage) == 0)
      contents->storages.push_back(std::move(storage));
  }
  return contents;
}

StorageList StorageTable::all() const {
  StorageList storages;
  storages.reserve(known_.size());
  for (const auto& [id, storage] : known_) storages.push_back(storage.lock());
  return storages;
}

void StorageTable::set_origin(Storage& storage, std::shared_ptr<Origin> origin) {
  storage.origin = std::move(origin);
  storage.saved_as = storage.id;
  if (storage.temporary()) return;
  if (storage.row) return storage.row->touch();
  storage.row.emplace(journal_, "storage", storage.id, [&storage](stored::Row& row) {
    stored::Storage& record = *row.mutable_storage();
    record.set_id(storage.id);
    record.set_origin(storage.origin->number());
    record.set_spilled(storage.left_away());
    record.set_packed_bytes(storage.packed_bytes);
    if (!storage.error.ok()) *record.mutable_error() = as_error(storage.error);
    *record.mutable_layout() = storage.layout;
  });
}

void StorageTable::lay_out(Storage& storage, const Layout& layout) {
  storage.layout = to_message(layout.info());
  storage.bytes = layout.bytes_by_agent(links_.agents());
  if (storage.packed_bytes > 0) storage.bytes.assign(links_.agents(), storage.packed_bytes / links_.agents());
}

void StorageTable::measure(Storage& storage, Index packed_bytes) {
  storage.packed_bytes = packed_bytes;
  lay_out(storage, layout_for_agents(storage.layout, links_.agents()));
  move(storage, storage.place);
}

void StorageTable::on_message(AgentId agent, internal::AgentMessage& message) {
  const internal::ArrayPlaces& places = message.array_places();
  const std::set<std::uint64_t> paged_out(places.paged_out().begin(), places.paged_out().end());
  for (const auto& storage : all()) {
    if (!storage->on_agents()) continue;
    storage->paged_out_on.erase(agent);
    if (paged_out.contains(storage->id)) storage->paged_out_on.insert(agent);
    storage->damaged = storage->damaged || std::ranges::count(places.damaged(), storage->id) > 0;
    drop_if_damaged(*storage);
  }
  paged_.notify();
}

void StorageTable::drop_if_damaged(Storage& storage) {
  if (storage.damaged && storage.place == Storage::Place::agents && storage.origin && !storage.temporary() &&
      storage.users == 0 && storage.saves == 0)
    drop_from_agents(storage);
}

void StorageTable::move(Storage& storage, Storage::Place place) {
  storage.place = place;
  storage.charge = storage.on_agents() ? admission_.charge({.total = storage.bytes}) : Handle();
  if (!storage.on_agents()) {
    storage.paged_out_on.clear();
    storage.damaged = false;
  }
  if (place == Storage::Place::nowhere) return;
  if (place == Storage::Place::agents) {
    storage.error = absl::OkStatus();
    storage.lost_with.clear();
  }
  storage.changed.notify();
  if (storage.row) storage.row->touch();
}

void StorageTable::drop(std::uint64_t id) {
  internal::DaemonMessage message;
  message.mutable_drop_array()->set_storage(id);
  links_.broadcast(message);
}

void StorageTable::drop_from_agents(Storage& storage) {
  if (!storage.on_agents()) return;
  drop(storage.id);
  move(storage, Storage::Place::away);
}

std::shared_ptr<Storage> StorageTable::borrow_saved(std::uint64_t id, const std::shared_ptr<Origin>& origin) {
  std::shared_ptr<Storage> storage = find_or_make(temporary_base());
  set_origin(*storage, origin);
  storage->saved_as = id;
  lay_out(*storage, layout_for_agents(origin->layout_of(id), links_.agents()));
  move(*storage, Storage::Place::away);
  return storage;
}

void StorageTable::rename(Storage& temporary, Storage& target) {
  internal::DaemonMessage message;
  message.mutable_drop_array()->set_storage(temporary.id);
  message.mutable_drop_array()->set_heir(target.id);
  links_.broadcast(message);
  target.layout = temporary.layout;
  target.bytes = temporary.bytes;
  target.packed_bytes = std::max(target.packed_bytes, temporary.packed_bytes);
  move(temporary, Storage::Place::away);
  move(target, Storage::Place::agents);
}

std::shared_ptr<Storage> StorageTable::find_or_make(std::uint64_t id) {
  if (auto known = known_[id].lock()) return known;
  auto storage = std::make_shared<Storage>();
  storage->id = id;
  known_[id] = storage;
  storage->drop = Handle([this, id, &dying = *storage] {
    known_.erase(id);
    if (dying.on_agents()) drop(id);
  });
  return storage;
}

}  // namespace tileyard
