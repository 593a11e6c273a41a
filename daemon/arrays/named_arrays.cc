#include "daemon/arrays/named_arrays.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include "core/signature/suggestion.h"
#include "daemon/calls/limits.h"
#include "daemon/journal/stored_value.h"
#include "daemon/strand/clocks.h"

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

void describe_contents(const Contents& contents, v1::Array& description) {
  const internal::StoredValue value = contents.current();
  if (value.has_array()) {
    *description.mutable_layout() = value.array().layout();
  } else {
    description.clear_layout();
    v1::Record& record = *description.mutable_record();
    record.set_kind(value.record_kind());
    *record.mutable_scalars() = value.scalars();
    for (const auto& [field, array] : value.arrays()) (*record.mutable_arrays())[field] = array.layout();
  }
  description.set_bytes(contents.bytes());
  description.set_spilled(std::ranges::any_of(contents.storages, &Storage::spilled));
}

}  // namespace

v1::Array ArrayVersion::describe() const {
  v1::Array array = description;
  if (contents) describe_contents(*contents, array);
  if (const absl::Status lost = loss(); !lost.ok() && as_error(lost).reason() == v1::Error::DATA_LOST) {
    array.set_state(v1::Array::FAILED);
    *array.mutable_error() = as_error(lost);
    array.clear_bytes();
    array.clear_spilled();
  }
  return array;
}

absl::Status ArrayVersion::loss() const {
  absl::Status status;
  if (!contents) return status;
  for (const auto& storage : contents->storages) status.Update(storage->loss(description.name()));
  return status;
}

absl::Status ArrayVersion::check_not_paused() const {
  return pending() && paused_maker != 0 ? held_by_paused_job(description.name(), paused_maker)
                                        : absl::OkStatus();
}

absl::Status held_by_paused_job(const std::string& name, std::int64_t job) {
  return failure(v1::Error::WRONG_STATE, "the array ", in_quotes(name), " is held by job ", job,
                 ", which is paused: run 'tileyard resume ", job, "' or 'tileyard cancel ", job, "'");
}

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

absl::StatusOr<std::shared_ptr<ArrayVersion>> NamedArrays::find(const std::string& name) const {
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

absl::Status NamedArrays::remove(const std::string& name) {
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return find(name).status();
  supersede_taken(*entry->second);
  unbind(entry);
  return absl::OkStatus();
}

void NamedArrays::take(const std::shared_ptr<ArrayVersion>& version) {
  const std::string& name = version->description.name();
  if (const auto entry = entries_.find(name); entry != entries_.end() && entry->second == version)
    unbind(entry);
  if (!version->description.lease().empty()) return;
  std::erase_if(taken_, [](const auto& taken) { return taken.second.expired(); });
  taken_.emplace(name, version);
}

void NamedArrays::supersede_taken(const ArrayVersion& later) {
  for (auto [next, end] = taken_.equal_range(later.description.name()); next != end; ++next) {
    const auto version = next->second.lock();
    if (!version || version->number >= later.number) continue;
    version->given_up = true;
    version->row->touch();
  }
}

void NamedArrays::remove_leased(const std::string& lease) {
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const ArrayVersion& version = *entry->second;
    entry = version.description.lease() == lease && !version.pending() ? unbind(entry) : std::next(entry);
  }
}

void NamedArrays::bind(const std::string& name, std::shared_ptr<ArrayVersion> version) {
  entries_[name] = std::move(version);
  const auto [row, made] = rows_.try_emplace(name, journal_, "name", name, [this, name](stored::Row& filled) {
    filled.mutable_name()->set_name(name);
    filled.mutable_name()->set_version(entries_.at(name)->number);
  });
  if (!made) row->second.touch();
}

NamedArrays::Entries::iterator NamedArrays::unbind(Entries::iterator entry) {
  rows_.erase(entry->first);
  return entries_.erase(entry);
}

std::shared_ptr<ArrayVersion> NamedArrays::make_version(std::int64_t number) {
  auto version = std::make_shared<ArrayVersion>();
  version->number = number;
  last_version_ = std::max(last_version_, number);
  version->row.emplace(journal_, "version", number, [&from = *version](stored::Row& row) {
    stored::Version& record = *row.mutable_version();
    record.set_number(from.number);
    *record.mutable_description() = from.description;
    if (from.contents) *record.mutable_value() = to_stored(from.contents->value);
    if (from.previous) record.set_previous(from.previous->number);
    record.set_abandoned(from.abandoned);
    record.set_given_up(from.given_up);
  });
  return version;
}

NamedArrays::Versions NamedArrays::restore(const JournalContents& contents, const StorageTable& storages) {
  Versions versions;
  for_each_row(contents, stored::Row::kVersion, [&](const stored::Row& row) {
    const stored::Version& record = row.version();
    versions[record.number()] = make_version(record.number());
    ArrayVersion& version = *versions[record.number()];
    version.description = record.description();
    if (record.has_value()) version.contents = storages.contents_of(from_stored(record.value()));
    version.abandoned = record.abandoned();
    version.given_up = record.given_up();
  });
  for_each_row(contents, stored::Row::kVersion, [&](const stored::Row& row) {
    if (const std::int64_t previous = row.version().previous(); previous != 0)
      versions.at(row.version().number())->previous = versions.at(previous);
  });
  for_each_row(contents, stored::Row::kName,
               [&](const stored::Row& row) { bind(row.name().name(), versions.at(row.name().version())); });
  return versions;
}

std::string NamedArrays::describe_losses() const {
  std::vector<std::string> names;
  for (const auto& [name, version] : entries_) {
    const absl::Status lost = version->loss();
    if (!lost.ok() && as_error(lost).reason() == v1::Error::DATA_LOST) names.push_back(name);
  }
  const std::size_t count = names.size();
  if (count == 0) return "";
  names.resize(std::min(count, kMaxNamesShown));
  return absl::StrCat("these arrays were lost and cannot be rebuilt: ", absl::StrJoin(names, ", "),
                      count > names.size() ? absl::StrCat(", and ", count - names.size(), " more") : "");
}

BytesByAgent NamedArrays::named_bytes(std::int32_t agents) const {
  BytesByAgent total(agents, 0);
  absl::flat_hash_set<const Storage*> counted;
  for (const auto& [name, version] : entries_) {
    if (!version->contents) continue;
    for (const auto& storage : version->contents->storages) {
      if (storage->on_agents() && counted.insert(storage.get()).second) add_to(total, storage->bytes);
    }
  }
  return total;
}

absl::Status NamedArrays::check_new(const std::string& name, const std::string& lease,
                                    const Labels& labels) const {
  absl::Status status = check_name(name);
  status.Update(leases_.check_alive(lease));
  status.Update(check_labels(labels));
  if (!status.ok() || entries_.size() < kMaxArrays || entries_.contains(name)) return status;
  return failure(v1::Error::LIMIT_EXCEEDED, "the cluster holds ", kMaxArrays, " arrays already: remove some");
}

std::shared_ptr<ArrayVersion> NamedArrays::promise(const std::string& name, const std::string& lease,
                                                   const Labels& labels) {
  auto version = make_version(last_version_ + 1);
  version->description.set_name(name);
  version->description.set_state(v1::Array::PENDING);
  version->description.set_lease(lease);
  *version->description.mutable_labels() = labels;
  version->previous = entries_[name];
  bind(name, version);
  return version;
}

void NamedArrays::fulfil(ArrayVersion& version, std::shared_ptr<const Contents> contents) {
  describe_contents(*contents, version.description);
  version.contents = std::move(contents);
  supersede_taken(version);
  settle(version, absl::OkStatus());
}

void NamedArrays::abandon(ArrayVersion& version, const absl::Status& cause) {
  version.abandoned = true;
  settle(version, cause);
}

void NamedArrays::abandon_upload(ArrayVersion& version) {
  abandon(version, failure(v1::Error::WRONG_STATE, "the upload of ", in_quotes(version.description.name()),
                           " did not finish"));
}

void NamedArrays::spoil(ArrayVersion& version, const absl::Status& error) { settle(version, error); }

void NamedArrays::give_back(std::shared_ptr<ArrayVersion> version) {
  while (version && version->abandoned && !version->given_up) version = version->previous;
  if (!version || version->given_up || !version->description.lease().empty()) return;
  const std::string name = version->description.name();
  const auto entry = entries_.find(name);
  if (entry == entries_.end()) return bind(name, std::move(version));
  ArrayVersion* first = entry->second.get();
  while (first->previous) first = first->previous.get();
  if (!first->pending()) return;
  first->previous = std::move(version);
  first->row->touch();
}

void NamedArrays::give_up(ArrayVersion& version, const absl::Status& error) {
  version.given_up = true;
  settle(version, error);
}

void NamedArrays::settle(ArrayVersion& version, const absl::Status& error) {
  version.description.set_state(error.ok() ? v1::Array::READY : v1::Array::FAILED);
  *version.description.mutable_update_time() = wall_time();
  if (!error.ok()) *version.description.mutable_error() = as_error(error);
  if (!version.abandoned) version.previous = nullptr;
  while (version.previous && version.previous->abandoned) version.previous = version.previous->previous;
  version.changed.notify();
  version.row->touch();

  const auto entry = entries_.find(version.description.name());
  if (entry == entries_.end() || entry->second.get() != &version) return;
  if (version.previous) bind(entry->first, version.previous);
  const ArrayVersion& latest = *entry->second;
  const std::string& lease = latest.description.lease();
  if (latest.pending()) return;
  if (latest.given_up || !leases_.alive(lease) || (latest.abandoned && lease.empty())) unbind(entry);
}

}  // namespace tileyard
