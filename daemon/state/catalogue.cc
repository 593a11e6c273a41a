#include "daemon/state/catalogue.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include "core/signature/suggestion.h"

namespace tileyard {
namespace {

// Looking for a near name among more would hold up the daemon.
constexpr std::size_t kMaxSuggestedFrom = 200;

absl::Status check_name(const std::string& name) {
  const auto allowed = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; };
  if (!name.empty() && name.size() <= kMaxNameBytes && std::ranges::all_of(name, allowed))
    return absl::OkStatus();
  return bad_input(in_quotes(name), " is no name for an array: use 1 to ", kMaxNameBytes,
                   " letters, digits, '_' and '-'");
}

}  // namespace

Handle pin(const std::shared_ptr<ArrayVersion>& version) {
  ++version->pins;
  return Handle([version] {
    if (--version->pins == 1) version->changed.notify();
  });
}

absl::StatusOr<ArrayPath> ArrayPath::parse(const std::string& text) {
  const std::size_t dot = text.find('.');
  ArrayPath path{text.substr(0, dot), dot == std::string::npos ? "" : text.substr(dot + 1)};
  if (!check_name(path.name).ok() || (dot != std::string::npos && !check_name(path.field).ok())) {
    return check_name(text);
  }
  return path;
}

absl::StatusOr<std::shared_ptr<ArrayVersion>> Catalogue::find(const std::string& name) const {
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  if (absl::Status status = check_name(name); !status.ok()) return status;
  std::vector<std::string> names;
  if (entries_.size() <= kMaxSuggestedFrom) {
    for (const auto& [known, version] : entries_) {
      if (version->description.lease().empty()) names.push_back(known);
    }
  }
  return failure(v1::Error::NOT_FOUND, "the cluster has no array called ", in_quotes(name),
                 suggestion(name, names));
}

absl::Status Catalogue::remove(const std::string& name) {
  return entries_.erase(name) > 0 ? absl::OkStatus() : find(name).status();
}

void Catalogue::remove_leased(const std::string& lease) {
  std::erase_if(entries_, [&](const auto& entry) {
    return entry.second->description.lease() == lease && !entry.second->pending();
  });
}

BytesByAgent Catalogue::named_bytes(std::int32_t agents) const {
  BytesByAgent total(agents, 0);
  absl::flat_hash_set<const Storage*> counted;
  for (const auto& [name, version] : entries_) {
    if (!version->contents) continue;
    for (const auto& storage : version->contents->storages) {
      if (!counted.insert(storage.get()).second) continue;
      std::ranges::transform(total, storage->bytes, total.begin(), std::plus());
    }
  }
  return total;
}

absl::Status Catalogue::check_new(const std::string& name, const std::string& lease,
                                  const Labels& labels) const {
  absl::Status status = check_name(name);
  status.Update(leases_.check_alive(lease));
  status.Update(check_labels(labels));
  if (!status.ok() || entries_.size() < kMaxArrays || entries_.contains(name)) return status;
  return failure(v1::Error::LIMIT_EXCEEDED, "the cluster holds ", kMaxArrays, " arrays already: remove some");
}

std::shared_ptr<ArrayVersion> Catalogue::promise(const std::string& name, const std::string& lease,
                                                 const Labels& labels) {
  auto version = std::make_shared<ArrayVersion>();
  version->description.set_name(name);
  version->description.set_state(v1::Array::PENDING);
  version->description.set_lease(lease);
  *version->description.mutable_labels() = labels;
  version->previous = std::exchange(entries_[name], version);
  return version;
}

void Catalogue::fulfil(ArrayVersion& version, std::shared_ptr<const Contents> contents) {
  v1::Array& description = version.description;
  const internal::StoredValue& value = contents->value;
  if (value.has_array()) {
    *description.mutable_layout() = value.array().layout();
  } else {
    description.clear_layout();
    v1::Record& record = *description.mutable_record();
    record.set_kind(value.record_kind());
    *record.mutable_scalars() = value.scalars();
    for (const auto& [field, array] : value.arrays()) (*record.mutable_arrays())[field] = array.layout();
  }
  description.set_bytes(contents->bytes());
  version.contents = std::move(contents);
  settle(version, absl::OkStatus());
}

void Catalogue::abandon(ArrayVersion& version, const absl::Status& cause) {
  version.abandoned = true;
  settle(version, cause);
}

void Catalogue::spoil(ArrayVersion& version, const absl::Status& error) { settle(version, error); }

void Catalogue::give_up(ArrayVersion& version, const absl::Status& error) {
  version.given_up = true;
  settle(version, error);
}

void Catalogue::settle(ArrayVersion& version, const absl::Status& error) {
  version.description.set_state(error.ok() ? v1::Array::READY : v1::Array::FAILED);
  *version.description.mutable_update_time() = wall_time();
  if (!error.ok()) *version.description.mutable_error() = as_error(error);
  if (!version.abandoned) version.previous = nullptr;
  while (version.previous && version.previous->abandoned) version.previous = version.previous->previous;
  version.changed.notify();

  const auto entry = entries_.find(version.description.name());
  if (entry == entries_.end() || entry->second.get() != &version) return;
  if (version.previous) entry->second = version.previous;
  const ArrayVersion& latest = *entry->second;
  const std::string& lease = latest.description.lease();
  if (latest.pending()) return;
  if (latest.given_up || !leases_.alive(lease) || (latest.abandoned && lease.empty())) entries_.erase(entry);
}

}  // namespace tileyard
