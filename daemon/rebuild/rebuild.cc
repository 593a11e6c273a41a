#include "daemon/rebuild/rebuild.h"

#include "daemon/calls/failure.h"
#include "daemon/durability/code.h"
#include "daemon/memory/admission.h"

namespace tileyard {

Rebuild::Rebuild(Warnings& warnings, Origins& origins, const Membership& membership, StorageTable& storages,
                 const RebuildActions& actions, const StorageList& targets, Purpose purpose, Wake wake)
    : warnings_(warnings),
      origins_(origins),
      membership_(membership),
      storages_(storages),
      actions_(actions),
      purpose_(purpose),
      wake_(std::move(wake)) {
  for (const auto& storage : targets) storage->rebuilding = true;
  plan(targets);
}

Rebuild::~Rebuild() {
  for (const auto& [key, version] : versions_) {
    if (version.target) version.target->rebuilding = false;
  }
}

void Rebuild::plan(const StorageList& targets) {
  std::map<std::int64_t, Item> jobs;
  std::vector<std::shared_ptr<Origin>> unexplored;  // no recursion, since a chain may be long
  for (const auto& storage : targets) {
    versions_[{storage->origin->number(), storage->id}] = {storage->origin, storage};
    unexplored.push_back(storage->origin);
  }
  while (!unexplored.empty()) {
    const std::shared_ptr<Origin> origin = std::move(unexplored.back());
    unexplored.pop_back();
    if (!origin->record.has_job() || jobs.contains(origin->number())) continue;
    Item& item = jobs[origin->number()];
    item.origin = origin;
    for (const auto& [storage, number] : origin->record.job().origins()) {
      Version& input = versions_[item.inputs.emplace_back(number, storage)];
      input.origin = unexplored.emplace_back(origins_.find(number));
      input.last_reader = std::max(input.last_reader, origin->number());
    }
  }

  std::set<std::int64_t> planned;
  for (auto& [number, job] : jobs) {
    for (const Key& key : job.inputs) {
      const std::shared_ptr<Origin>& origin = versions_.at(key).origin;
      if (!origin->record.has_job() && !origin->saved() && planned.insert(key.first).second)
        items_.push_back({origin});
    }
    planned.insert(number);
    items_.push_back(std::move(job));
  }
  for (const auto& [key, version] : versions_) {
    if (version.target && planned.insert(key.first).second)
      items_.push_back({version.origin, {}, purpose_ != Purpose::use});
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
  for (; !items_.empty(); items_.pop_front()) {
    const Item& item = items_.front();
    absl::Status status;
    if (!action_) {
      auto action = begin(item);
      status = action.status();
      if (action.ok()) action_ = *std::move(action);
    }
    if (action_) {
      const absl::StatusOr<bool> over = action_->advance();
      if (over.ok() && !*over) return false;
      status = over.status();
      if (status.ok()) {
        succeed(item, action_->made());
      } else if (const stored::Origin& record = item.origin->record; record.has_job()) {
        status = failure(as_error(status).reason(), "job ", record.job().job(),
                         " could not be repeated: ", status.message());
      }
      action_ = nullptr;
    }
    if (!status.ok()) status = fail(item, status);
    if (!status.ok()) return status;
    for (const Key& key : item.inputs) {
      if (Version& input = versions_.at(key); input.last_reader == item.origin->number())
        input.holder = nullptr;
    }
  }
  return true;
}

absl::StatusOr<std::unique_ptr<RebuildAction>> Rebuild::begin(const Item& item) {
  const Origin& origin = *item.origin;
  if (origin.lost()) return failure(v1::Error::DATA_LOST, origin.record.lost());
  if (origin.record.has_job()) return begin_job(item);
  StorageList absent;
  BytesByAgent bytes(membership_.agent_count(), 0);
  for (const Version* version : versions_of(origin)) {
    if (!version->target || version->target->on_agents()) continue;
    absent.push_back(version->target);
    add_to(bytes, version->target->bytes);
  }
  if (item.optional && !actions_.has_room_for(bytes)) return nullptr;
  return origin.saved() ? actions_.load(std::move(absent), wake_) : actions_.upload(origin, wake_);
}

absl::StatusOr<std::unique_ptr<RebuildAction>> Rebuild::begin_job(const Item& item) {
  const stored::Recipe& recipe = item.origin->record.job();
  RebuildAction::Arrays inputs;
  for (const Key& key : item.inputs) {
    Version& input = versions_.at(key);
    if (!input.error.ok()) return input.error;
    if (!input.holder)
      input.holder = input.target ? input.target : storages_.borrow_saved(key.second, input.origin);
    inputs[key.second] = input.holder;
  }
  if (const std::string plugin = other_plugin(recipe.code(), membership_.code()); !plugin.empty()) {
    return failure(v1::Error::DATA_LOST, "job ", recipe.job(), " ran with a build of the plugin ", plugin,
                   " that this cluster lacks, and that 'tileyard up --resume' loads");
  }
  return actions_.repeat(*item.origin, std::move(inputs), wake_);
}

void Rebuild::succeed(const Item& item, const RebuildAction::Arrays& made) {
  for (const auto& [id, storage] : made) {
    const auto found = versions_.find({item.origin->number(), id});
    if (found == versions_.end()) continue;
    Version& version = found->second;
    if (version.target) {
      storages_.rename(*storage, *version.target);
    } else {
      storages_.set_origin(*storage, item.origin);
    }
    if (version.last_reader != 0) version.holder = version.target ? version.target : storage;
  }
  if (item.origin->record.has_job()) warn_of_other_bits(item.origin->record.job());
}

void Rebuild::warn_of_other_bits(const stored::Recipe& recipe) {
  const std::string cause = cause_of_other_bits(recipe.code(), membership_.code(), membership_.agent_count());
  if (cause.empty()) return;
  warnings_.set("bits", absl::StrCat("job ", recipe.job(), " was repeated ", cause,
                                     ", so its arrays may differ in their last bits from what they were"));
}

// Returns an error if the cluster cannot go on.
absl::Status Rebuild::fail(const Item& item, const absl::Status& error) {
  const Origin& origin = *item.origin;
  const v1::Error::Reason reason = as_error(error).reason();
  const bool unreadable = origin.saved() || (origin.record.has_upload() && reason != v1::Error::DATA_LOST);
  if (purpose_ == Purpose::resume && unreadable && reason != v1::Error::OUT_OF_MEMORY)
    return cannot_resume(error);
  for (Version* version : versions_of(origin)) {
    if (version->target && version->target->on_agents()) continue;
    version->error = error;
    if (!version->target) continue;
    version->target->error = error;
    storages_.move(*version->target, Storage::Place::away);
  }
  return absl::OkStatus();
}

}  // namespace tileyard
