#include "daemon/state/rebuild.h"

#include "daemon/state/code.h"

namespace tileyard {

Rebuild::Rebuild(Resources& resources, const StorageList& targets, Purpose purpose, Wake wake)
    : resources_(resources), purpose_(purpose), wake_(std::move(wake)) {
  for (const auto& storage : targets) storage->rebuilding = true;
  plan(targets);
}

Rebuild::~Rebuild() {
  for (const auto& [key, version] : versions_) {
    if (version.target) version.target->rebuilding = false;
  }
}

void Rebuild::plan(const StorageList& targets) {
  std::map<std::int64_t, Task> jobs;
  std::vector<std::shared_ptr<Origin>> unexplored;  // no recursion, since a chain may be long
  for (const auto& storage : targets) {
    versions_[{storage->origin->number(), storage->id}] = {storage->origin, storage};
    unexplored.push_back(storage->origin);
  }
  while (!unexplored.empty()) {
    const std::shared_ptr<Origin> origin = std::move(unexplored.back());
    unexplored.pop_back();
    if (!origin->record.has_job() || jobs.contains(origin->number())) continue;
    Task& task = jobs[origin->number()] = {origin};
    for (const auto& [storage, number] : origin->record.job().origins()) {
      Version& input = versions_[task.inputs.emplace_back(number, storage)];
      input.origin = unexplored.emplace_back(resources_.lineage.find(number));
      input.last_reader = std::max(input.last_reader, origin->number());
    }
  }

  std::set<std::int64_t> planned;
  for (auto& [number, job] : jobs) {
    for (const Key& key : job.inputs) {
      const std::shared_ptr<Origin>& origin = versions_.at(key).origin;
      if (!origin->record.has_job() && !origin->saved() && planned.insert(key.first).second)
        tasks_.push_back({origin});
    }
    planned.insert(number);
    tasks_.push_back(std::move(job));
  }
  for (const auto& [key, version] : versions_) {
    if (version.target && planned.insert(key.first).second)
      tasks_.push_back({version.origin, {}, purpose_ != Purpose::use});
  }
}

std::vector<Rebuild::Version*> Rebuild::versions_of(const Origin& origin) {
  std::vector<Version*> found;
  const auto end = versions_.lower_bound({origin.number() + 1, 0});
  for (auto next = versions_.lower_bound({origin.number(), 0}); next != end; ++next)
    found.push_back(&next->second);
  return found;
}

absl::StatusOr<bool> Rebuild::advance() {
  for (; !tasks_.empty(); tasks_.pop_front()) {
    const Task& task = tasks_.front();
    absl::Status status;
    if (!step_) {
      auto step = begin(task);
      status = step.status();
      if (step.ok()) step_ = *std::move(step);
    }
    if (step_) {
      const absl::StatusOr<bool> over = step_->advance();
      if (!over.value_or(true)) return false;
      status = over.status();
      if (status.ok()) {
        succeed(task, step_->made());
      } else if (const stored::Origin& record = task.origin->record; record.has_job()) {
        status = failure(as_error(status).reason(), "job ", record.job().job(),
                         " could not be repeated: ", status.message());
      }
      step_ = nullptr;
    }
    if (!status.ok()) status = fail(task, status);
    if (!status.ok()) return status;
    for (const Key& key : task.inputs) {
      if (Version& input = versions_.at(key); input.last_reader == task.origin->number())
        input.holder = nullptr;
    }
  }
  return true;
}

absl::StatusOr<std::unique_ptr<RebuildStep>> Rebuild::begin(const Task& task) {
  const Origin& origin = *task.origin;
  if (origin.lost()) return failure(v1::Error::DATA_LOST, origin.record.lost());
  if (origin.record.has_job()) return begin_job(task);
  StorageList absent;
  BytesByAgent bytes(resources_.links.agents(), 0);
  for (const Version* version : versions_of(origin)) {
    if (!version->target || version->target->in_memory()) continue;
    absent.push_back(version->target);
    add_to(bytes, version->target->bytes);
  }
  if (task.optional && !resources_.admission.has_room_for(bytes)) return nullptr;
  return origin.saved() ? RebuildStep::load(resources_, std::move(absent), wake_)
                        : RebuildStep::upload(resources_, origin, wake_);
}

absl::StatusOr<std::unique_ptr<RebuildStep>> Rebuild::begin_job(const Task& task) {
  const stored::Recipe& recipe = task.origin->record.job();
  RebuildStep::Arrays inputs;
  for (const Key& key : task.inputs) {
    Version& input = versions_.at(key);
    if (!input.error.ok()) return input.error;
    if (!input.holder)
      input.holder = input.target ? input.target : resources_.storages.borrow_saved(key.second, input.origin);
    inputs[key.second] = input.holder;
  }
  if (const std::string plugin = other_plugin(recipe.code(), resources_.membership.code()); !plugin.empty()) {
    return failure(v1::Error::DATA_LOST, "job ", recipe.job(), " ran with a build of the plugin ", plugin,
                   " that this cluster lacks, and that 'tileyard up --resume' loads");
  }
  return RebuildStep::repeat(resources_, *task.origin, std::move(inputs), wake_);
}

void Rebuild::succeed(const Task& task, const RebuildStep::Arrays& made) {
  for (const auto& [id, storage] : made) {
    const auto found = versions_.find({task.origin->number(), id});
    if (found == versions_.end()) continue;
    Version& version = found->second;
    if (version.target) {
      resources_.storages.hand_over(*storage, *version.target);
    } else {
      resources_.storages.set_origin(*storage, task.origin);
    }
    if (version.last_reader != 0) version.holder = version.target ? version.target : storage;
  }
  if (task.origin->record.has_job()) warn_of_other_bits(task.origin->record.job());
}

void Rebuild::warn_of_other_bits(const stored::Recipe& recipe) {
  const std::string cause =
      cause_of_other_bits(recipe.code(), resources_.membership.code(), resources_.links.agents());
  if (cause.empty()) return;
  resources_.warn("bits", absl::StrCat("job ", recipe.job(), " was repeated ", cause,
                                       ", so its arrays may differ in their last bits from what they were"));
}

// Returns an error if the cluster cannot go on.
absl::Status Rebuild::fail(const Task& task, const absl::Status& error) {
  const Origin& origin = *task.origin;
  const v1::Error::Reason reason = as_error(error).reason();
  const bool unreadable = origin.saved() || (origin.record.has_upload() && reason != v1::Error::DATA_LOST);
  if (purpose_ == Purpose::resume && unreadable && reason != v1::Error::OUT_OF_MEMORY)
    return cannot_resume(error);
  for (Version* version : versions_of(origin)) {
    if (version->target && version->target->in_memory()) continue;
    version->error = error;
    if (!version->target) continue;
    version->target->error = error;
    resources_.storages.move(*version->target, Storage::Place::away);
  }
  return absl::OkStatus();
}

}  // namespace tileyard
