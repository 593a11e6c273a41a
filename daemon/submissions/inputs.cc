#include "daemon/submissions/inputs.h"

#include "daemon/calls/failure.h"

namespace tileyard {

absl::Status located(const absl::Status& status, const v1::Workflow& workflow, std::int32_t line) {
  if (status.ok() || line <= 0) return status;
  v1::Error error = as_error(status);
  error.set_line(line);
  error.set_message(
      absl::StrCat(workflow.name().empty() ? "line " : workflow.name() + ":", line, ": ", error.message()));
  return as_status(std::move(error));
}

absl::StatusOr<Inputs> Inputs::bind(const NamedArrays& arrays, const v1::Workflow& workflow) {
  Inputs inputs;
  for (const auto& [variable, source] : workflow.arrays()) {
    if (source.use().empty()) continue;
    const auto path = ArrayPath::parse(source.use());
    if (!path.ok()) return located(path.status(), workflow, source.line());
    if (source.consume() && !path->field.empty()) {
      return located(
          bad_input("only a whole record can be consumed, not its field ", in_quotes(source.use())), workflow,
          source.line());
    }
    const auto version = arrays.find(path->name);
    if (!version.ok()) return located(version.status(), workflow, source.line());
    inputs.uses_.emplace(source.use(), *path);
    if (!inputs.has(path->name)) inputs.by_name_.emplace(path->name, Input{*version, pin(*version)});
  }
  return inputs;
}

absl::StatusOr<std::string> Inputs::awaited(const std::set<std::string>& exclusive, const Wake& wake) const {
  if (absl::Status status = check_not_paused(exclusive); !status.ok()) return status;
  std::string awaited;
  for (const auto& [name, input] : by_name_) {
    ArrayVersion& version = *input.version;
    if (absl::Status error = version.error(); !error.ok()) return error;
    if (!version.pending() && (version.pins == 1 || !exclusive.contains(name))) continue;
    version.changed.wait(wake);
    awaited = absl::StrCat(version.pending() ? "the array " : "earlier users of the array ", in_quotes(name));
  }
  return awaited;
}

absl::Status Inputs::check_not_paused(const std::set<std::string>& exclusive) const {
  for (const auto& [name, input] : by_name_) {
    const ArrayVersion& version = *input.version;
    if (absl::Status status = version.check_not_paused(); !status.ok()) return status;
    if (exclusive.contains(name) && !version.paused_users.empty())
      return held_by_paused_job(name, *version.paused_users.begin());
  }
  return absl::OkStatus();
}

std::set<std::int64_t> Inputs::paused_holders(const std::set<std::string>& exclusive) const {
  std::set<std::int64_t> jobs;
  for (const auto& [name, input] : by_name_) {
    const ArrayVersion& version = *input.version;
    if (version.pending() && version.paused_maker != 0) jobs.insert(version.paused_maker);
    if (exclusive.contains(name)) jobs.insert(version.paused_users.begin(), version.paused_users.end());
  }
  return jobs;
}

void Inputs::mark_paused(std::int64_t job, bool paused) const {
  for (const auto& [name, input] : by_name_) {
    if (!paused) {
      input.version->paused_users.erase(job);
    } else if (input.version->paused_users.insert(job).second) {
      input.version->changed.notify();
    }
  }
}

absl::Status Inputs::loss(const std::set<std::uint64_t>& spared) const {
  for (const auto& [name, input] : by_name_) {
    const std::set<std::string> only{name};
    for (const auto& storage : storages(&only)) {
      if (absl::Status status = storage->loss(name); !status.ok() && !spared.contains(storage->id))
        return status;
    }
  }
  return absl::OkStatus();
}

absl::Status Inputs::fill(internal::Submission& submission) const {
  for (const auto& [use, path] : uses_) {
    auto value = version(path.name).contents->select(path.name, path.field);
    if (!value.ok()) return value.status();
    (*submission.mutable_inputs())[use] = *std::move(value);
  }
  return absl::OkStatus();
}

StorageList Inputs::storages(const std::set<std::string>* names) const {
  std::set<std::uint64_t> seen;
  StorageList used;
  for (const auto& [use, path] : uses_) {
    const auto& contents = version(path.name).contents;
    if (!contents || (names != nullptr && !names->contains(path.name))) continue;
    const auto field = contents->value.arrays().find(path.field);
    for (const auto& storage : contents->storages) {
      const bool named = field == contents->value.arrays().end() || field->second.storage() == storage->id;
      if (named && seen.insert(storage->id).second) used.push_back(storage);
    }
  }
  return used;
}

Inputs Inputs::restore(const stored::Request& request, const NamedArrays::Versions& versions) {
  Inputs inputs;
  for (const auto& [variable, source] : request.workflow().arrays()) {
    if (!source.use().empty()) inputs.uses_.emplace(source.use(), ArrayPath::parse(source.use()).value());
  }
  for (const auto& [name, number] : request.inputs())
    inputs.by_name_.emplace(name, Input{versions.at(number), pin(versions.at(number))});
  return inputs;
}

void Inputs::record(stored::Request& request) const {
  for (const auto& [name, input] : by_name_) (*request.mutable_inputs())[name] = input.version->number;
}

}  // namespace tileyard
