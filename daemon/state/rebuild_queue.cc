#include "daemon/state/rebuild_queue.h"

#include "daemon/state/rebuild.h"

namespace tileyard {

RebuildQueue::RebuildQueue(Strand& strand, Resources& resources)
    : resources_(resources), waker_(strand, [this] { look(); }) {}

RebuildQueue::~RebuildQueue() = default;

std::shared_ptr<RebuildOrder> RebuildQueue::order(StorageList storages, Wake on_done) {
  std::erase_if(storages, [](const auto& storage) { return !storage->needs_rebuild(); });
  if (storages.empty()) return nullptr;
  auto order = std::make_shared<RebuildOrder>(std::move(storages), std::move(on_done));
  std::erase_if(waiting_, [](const auto& other) { return other.expired(); });
  waiting_.push_back(order);
  waker_();
  return order;
}

void RebuildQueue::interrupt() {
  rebuild_ = nullptr;
  std::ranges::move(std::exchange(served_, {}), std::back_inserter(waiting_));
  waker_();
}

void RebuildQueue::look() {
  if (!resources_.membership.ready()) return resources_.membership.changed().wait(waker_.wake());
  if (!rebuild_) {
    if (waiting_.empty()) return;
    std::map<std::uint64_t, std::shared_ptr<Storage>> by_id;
    served_ = std::exchange(waiting_, {});
    for (const auto& waiting : served_) {
      const auto order = waiting.lock();
      for (const auto& storage : order ? order->storages : StorageList()) {
        if (storage->needs_rebuild()) by_id[storage->id] = storage;
      }
    }
    StorageList targets;
    for (const auto& [id, storage] : by_id) targets.push_back(storage);
    rebuild_ = std::make_unique<Rebuild>(resources_, targets, Rebuild::Purpose::use, waker_.wake());
  }
  if (!rebuild_->advance().value_or(true)) return;
  rebuild_ = nullptr;
  for (const auto& served : std::exchange(served_, {})) {
    if (const auto order = served.lock()) {
      order->done = true;
      order->on_done();
    }
  }
  waker_();
}

}  // namespace tileyard
