#include "daemon/state/storage.h"

#include "core/signature/suggestion.h"
#include "core/workflow/messages.h"
#include "daemon/state/failure.h"

namespace tileyard {

Index Contents::bytes() const {
  Index total = 0;
  for (const auto& storage : storages) total += storage->total();
  return total;
}

absl::StatusOr<internal::StoredValue> Contents::select(const std::string& name,
                                                       const std::string& field) const {
  if (field.empty()) return value;
  const auto found = value.arrays().find(field);
  if (found == value.arrays().end()) {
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

absl::StatusOr<std::shared_ptr<const Contents>> Storages::adopt(const internal::StoredValue& value) {
  auto contents = std::make_shared<Contents>(value);
  for (const auto& [field, array] : arrays_of(value)) {
    auto storage = find_or_make(array->storage());
    const auto layout = layout_from(array->layout(), links_.agents());
    if (!layout.ok()) return layout.status();
    storage->bytes = layout->bytes_by_agent(links_.agents());
    storage->charge = admission_.charge(storage->bytes);
    if (std::ranges::count(contents->storages, storage) == 0)
      contents->storages.push_back(std::move(storage));
  }
  return contents;
}

std::shared_ptr<Storage> Storages::find_or_make(std::uint64_t id) {
  if (auto known = known_[id].lock()) return known;
  auto storage = std::make_shared<Storage>();
  known_[id] = storage;
  storage->drop = Handle([this, id] {
    known_.erase(id);
    internal::DaemonMessage message;
    message.mutable_drop_array()->set_storage(id);
    links_.broadcast(message);
  });
  return storage;
}

}  // namespace tileyard
