#include "daemon/state/restoration.h"

#include "core/workflow/messages.h"

namespace tileyard {
namespace {

// For a storage that was only allocated.
constexpr std::int64_t kNoOrigin = 0;

// Its arrays need no others, so they can be fetched when they are due, and again later.
bool is_on_disk(const Origin& origin) { return origin.saved() || origin.record.has_upload(); }

}  // namespace

Restoration::Restoration(Resources& resources, bool strict, Wake wake)
    : resources_(resources), strict_(strict), wake_(std::move(wake)), targets_(resources.storages.all()) {
  std::erase_if(targets_, [](const auto& storage) { return !storage->origin; });
  for (const auto& storage : targets_) {
    if (storage->writing) blank_.insert(storage->id);
  }
  plan();
}

// From what is held by now, so it also follows a step that has failed.
void Restoration::plan() {
  const Lineage::ByNumber& origins = resources_.lineage.all();
  std::map<std::int64_t, Derivation> log;
  std::set<StorageVersion> saved;
  for (const auto& [number, origin] : origins) {
    for (const stored::Tiles& tiles : origin->record.arrays()) {
      if (is_on_disk(*origin)) {
        saved.insert({tiles.storage(), number});
      } else {
        log[number].outputs.push_back(tiles.storage());
        log[number].repeatable = !origin->lost();
      }
    }
    for (const auto& [storage, input] : origin->record.job().origins())
      log[number].inputs.push_back({storage, input});
  }
  std::set<StorageVersion> present;
  for (const auto& [storage, held] : held_) present.insert({storage, held.origin});
  std::set<StorageVersion> needed;
  std::vector<StorageVersion> optional;
  for (const auto& storage : targets_) {
    const StorageVersion array{storage->id, storage->origin->number()};
    if (blank_.contains(storage->id)) continue;
    if (!storage->origin->saved() || (present.contains(array) && !frugal_)) {
      needed.insert(array);
    } else if (!storage->spilled && !too_large_.contains(storage->id)) {
      optional.push_back(array);
    }
  }

  const Rebuild rebuild = plan_rebuild(log, saved, needed, present, frugal_);
  tasks_.clear();
  for (const RebuildStep& step : rebuild.steps) {
    if (step.kind == RebuildStep::Kind::load) add_loads(Task::Kind::load, step.arrays);
    if (step.kind == RebuildStep::Kind::repeat)
      tasks_.push_back({Task::Kind::repeat, origins.at(step.entry), {}});
    if (step.kind != RebuildStep::Kind::drop) continue;
    for (const StorageVersion& array : step.arrays)
      tasks_.push_back({Task::Kind::drop, nullptr, {array.storage}});
  }
  for (const auto& storage : targets_) {
    if (blank_.contains(storage->id))
      tasks_.push_back({Task::Kind::allocate, storage->origin.get(), {storage->id}});
  }
  add_loads(Task::Kind::load_if_room, optional);
  losses_.clear();
  for (const auto& [array, culprit] : rebuild.lost)
    losses_[array.storage] = origins.at(culprit)->record.lost();
}

void Restoration::add_loads(Task::Kind kind, const std::vector<StorageVersion>& arrays) {
  std::map<std::int64_t, std::vector<std::uint64_t>> by_origin;
  for (const StorageVersion& array : arrays) by_origin[array.version].push_back(array.storage);
  for (auto& [number, storages] : by_origin)
    tasks_.push_back({kind, resources_.lineage.all().at(number), std::move(storages)});
}

absl::StatusOr<bool> Restoration::advance() {
  while (!tasks_.empty()) {
    if (!step_ && tasks_.front().kind == Task::Kind::repeat && tasks_.front().origin->lost()) {
      plan();
      continue;
    }
    if (tasks_.front().kind == Task::Kind::drop) {
      drop(tasks_.front().storages.front());
      tasks_.pop_front();
      continue;
    }
    if (!step_) step_ = begin(tasks_.front());
    const absl::StatusOr<bool> over = step_->advance();
    if (!over.value_or(true)) return false;
    const Task task = std::move(tasks_.front());
    tasks_.pop_front();
    const RestorationStep::Layouts made = std::exchange(step_, nullptr)->made();
    if (over.ok()) {
      succeed(task, made);
    } else if (absl::Status fatal = fail(task, made, over.status()); !fatal.ok()) {
      return fatal;
    }
  }
  place_all();
  return true;
}

std::unique_ptr<RestorationStep> Restoration::begin(const Task& task) {
  const Origin& origin = *task.origin;
  if (task.kind == Task::Kind::allocate) {
    stored::Tiles tiles;
    tiles.set_storage(task.storages.front());
    *tiles.mutable_layout() = origin.layout_of(tiles.storage());
    return RestorationStep::fill(resources_, tiles, nullptr, wake_);
  }
  if (origin.saved()) return RestorationStep::load(resources_, origin, task.storages, wake_);
  if (origin.record.has_job()) return RestorationStep::repeat(resources_, origin, layouts_, wake_);
  return RestorationStep::fill(resources_, origin.record.arrays(0), origin.spool.get(), wake_);
}

void Restoration::succeed(const Task& task, const RestorationStep::Layouts& made) {
  const std::int32_t agents = resources_.links.agents();
  const std::int64_t number = task.kind == Task::Kind::allocate ? kNoOrigin : task.origin->number();
  const auto& recorded = task.origin->record.arrays();
  for (const auto& [storage, layout] : made) {
    layouts_[storage] = layout;
    held_[storage] = {
        number, resources_.admission.charge(layout_from(layout, agents).value().bytes_by_agent(agents))};
  }
  if (task.kind != Task::Kind::repeat) return;
  for (const stored::Tiles& tiles : recorded) held_.at(tiles.storage()).origin = number;
  for (const auto& [storage, layout] : made) {
    if (std::ranges::count(recorded, storage, &stored::Tiles::storage) == 0) drop(storage);
  }
}

absl::Status Restoration::fail(const Task& task, const RestorationStep::Layouts& made,
                               const absl::Status& error) {
  for (const auto& [storage, layout] : made) drop(storage);
  if (task.kind == Task::Kind::repeat) {
    for (const stored::Tiles& tiles : task.origin->record.arrays()) drop(tiles.storage());
  }
  if (as_error(error).reason() == v1::Error::OUT_OF_MEMORY) {
    if (task.kind == Task::Kind::load_if_room) {
      too_large_.insert(task.storages.begin(), task.storages.end());
      return absl::OkStatus();
    }
    if (!std::exchange(frugal_, true)) {
      plan();
      return absl::OkStatus();
    }
    if (resources_.ledger.journalled()) return too_small(error);
  }
  if (task.kind == Task::Kind::allocate) return error;
  Origin& origin = *task.origin;
  const v1::Error::Reason reason = as_error(error).reason();
  const bool lacks_setting = reason == v1::Error::INVALID_INPUT || reason == v1::Error::PERMISSION_DENIED;
  if (strict_ && (origin.saved() || lacks_setting)) return cannot_resume(error);
  if (!origin.lost()) {
    resources_.lineage.lose(origin, origin.record.has_job()
                                        ? absl::StrCat("job ", origin.record.job().job(),
                                                       " could not be repeated: ", error.message())
                                        : std::string(error.message()));
  }
  plan();
  return absl::OkStatus();
}

void Restoration::drop(std::uint64_t storage) {
  resources_.storages.drop(storage);
  held_.erase(storage);
  layouts_.erase(storage);
}

void Restoration::place_all() {
  const std::int32_t agents = resources_.links.agents();
  held_.clear();
  for (const auto& storage : targets_) {
    if (const auto loss = losses_.find(storage->id); loss != losses_.end()) {
      storage->error = failure(v1::Error::DATA_LOST, loss->second);
      continue;
    }
    const auto held = layouts_.find(storage->id);
    const bool in_memory = held != layouts_.end();
    resources_.storages.lay_out(*storage, in_memory
                                              ? layout_from(held->second, agents).value()
                                              : regridded(storage->origin->layout_of(storage->id), agents));
    resources_.storages.move(*storage, in_memory ? Storage::Place::memory : Storage::Place::disk);
  }
}

Index Restoration::bytes_left_on_disk() const {
  Index bytes = 0;
  for (const auto& storage : targets_) bytes += too_large_.contains(storage->id) ? storage->total() : 0;
  return bytes;
}

}  // namespace tileyard
