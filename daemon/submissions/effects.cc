#include "daemon/submissions/effects.h"

#include "daemon/calls/failure.h"

namespace tileyard {
namespace {

std::string name_in(const std::string& use) { return use.substr(0, use.find('.')); }

}  // namespace

absl::Status Effects::check(const NamedArrays& arrays, const v1::Workflow& workflow) {
  std::set<std::string> names;
  for (const auto& [key, output] : workflow.outputs()) {
    if (output.keep().empty()) continue;
    absl::Status status = arrays.check_new(output.keep(), output.lease(), output.labels());
    if (!names.insert(output.keep()).second) {
      status = bad_input("two outputs are kept as ", in_quotes(output.keep()), ": give each its own name");
    }
    if (!status.ok()) return located(status, workflow, output.line());
  }
  return absl::OkStatus();
}

Effects::Effects(NamedArrays& arrays, const v1::Workflow& workflow, const Inputs& inputs,
                 const std::set<std::string>& written)
    : arrays_(arrays) {
  std::set<std::string> consumed;
  for (const auto& [variable, source] : workflow.arrays()) {
    if (source.consume() && inputs.has(source.use())) consumed.insert(source.use());
  }
  for (const std::string& use : written) exclusive_.insert(name_in(use));
  // An input that is kept under its own name again may keep its tiles, which a later writer then takes over.
  for (const auto& [key, output] : workflow.outputs()) {
    if (inputs.has(output.keep())) exclusive_.insert(output.keep());
  }
  for (const std::string& name : exclusive_) {
    if (consumed.contains(name)) continue;
    const v1::Array& before = inputs.version(name).description;
    const auto after = arrays_.promise(name, before.lease(), before.labels());
    changed_[name] = after;
    if (before.has_layout()) *after->description.mutable_layout() = before.layout();
  }
  for (const std::string& name : consumed) {
    exclusive_.insert(name);
    arrays_.take(inputs.share(name));
  }
  for (const auto& [key, output] : workflow.outputs()) {
    if (!output.keep().empty()) kept_[key] = arrays_.promise(output.keep(), output.lease(), output.labels());
  }
}

Effects::Effects(NamedArrays& arrays, const stored::Request& request, const NamedArrays::Versions& versions)
    : arrays_(arrays), exclusive_(request.exclusive().begin(), request.exclusive().end()) {
  for (const auto& [name, number] : request.changed()) changed_[name] = versions.at(number);
  for (const auto& [key, number] : request.kept()) kept_[key] = versions.at(number);
  for (const std::string& name : exclusive_) {
    if (!changed_.contains(name)) arrays_.take(versions.at(request.inputs().at(name)));
  }
}

void Effects::record(stored::Request& request) const {
  request.mutable_exclusive()->Assign(exclusive_.begin(), exclusive_.end());
  for (const auto& [name, version] : changed_) (*request.mutable_changed())[name] = version->number;
  for (const auto& [key, version] : kept_) (*request.mutable_kept())[key] = version->number;
}

void Effects::foresee(const google::protobuf::Map<std::string, v1::Layout>& layouts) {
  for (const auto& [key, version] : kept_) {
    const auto found = layouts.find(key);
    if (found != layouts.end()) *version->description.mutable_layout() = found->second;
  }
}

void Effects::commit(const Inputs& inputs, const Outputs& outputs, const std::set<std::string>& given_up,
                     v1::Job& job) {
  for (const auto& [name, version] : changed_) {
    if (std::ranges::any_of(given_up, [&](const std::string& use) { return name_in(use) == name; })) {
      arrays_.give_up(*version, failure(v1::Error::NOT_FOUND, "the array ", in_quotes(name), " is gone: job ",
                                        job.id(), " was told to overwrite it"));
    } else {
      arrays_.fulfil(*version, inputs.version(name).contents);
    }
  }
  for (const auto& [key, version] : kept_) {
    arrays_.fulfil(*version, outputs.at(key));
    (*job.mutable_kept())[key] = version->description;
  }
}

void Effects::mark_paused(std::int64_t job) {
  for (const auto* promised : {&changed_, &kept_}) {
    for (const auto& [key, version] : *promised) {
      version->paused_maker = job;
      version->changed.notify();
    }
  }
}

void Effects::fail(const Inputs& inputs, const absl::Status& cause, const std::set<std::uint64_t>& spoilt,
                   std::int64_t job) {
  const auto whole = [&](const std::string& name) {
    const auto& contents = inputs.version(name).contents;
    return !contents || std::ranges::none_of(contents->storages, [&](const auto& storage) {
      return spoilt.contains(storage->id);
    });
  };
  for (const auto& [name, version] : changed_) {
    if (whole(name)) {
      arrays_.abandon(*version, cause);
      continue;
    }
    v1::Error error;
    error.set_reason(v1::Error::WRONG_STATE);
    error.set_job(job);
    error.set_message(absl::StrCat("the array ", in_quotes(name), " was left half written by job ", job, " (",
                                   cause.message(), "): make it again"));
    arrays_.spoil(*version, as_status(std::move(error)));
  }
  for (const auto& [key, version] : kept_) arrays_.abandon(*version, cause);
  for (const std::string& name : exclusive_) {
    if (!changed_.contains(name) && whole(name)) arrays_.give_back(inputs.share(name));
  }
}

}  // namespace tileyard
