#include "daemon/rebuild/rebuilder.h"

namespace tileyard {

Rebuilder::Rebuilder(Strand& strand, Warnings& warnings, Origins& origins, Membership& membership,
                     StorageTable& storages, const RebuildActions& actions)
    : warnings_(warnings),
      origins_(origins),
      membership_(membership),
      storages_(storages),
      actions_(actions),
      waker_(strand, [this] { look(); }) {}

std::unique_ptr<Rebuild> Rebuilder::begin(const StorageList& targets, Rebuild::Purpose purpose,
                                          Wake wake) const {
  return std::make_unique<Rebuild>(warnings_, origins_, membership_, storages_, actions_, targets, purpose,
                                   std::move(wake));
}

std::shared_ptr<RebuildOrder> Rebuilder::order(StorageList storages, Wake on_done) {
  std::erase_if(storages, [](const auto& storage) { return !storage->needs_rebuild(); });
  if (storages.empty()) return nullptr;
  auto order = std::make_shared<RebuildOrder>(std::move(storages), std::move(on_done));
  std::erase_if(waiting_, [](const auto& other) { return other.expired(); });
  waiting_.push_back(order);
  waker_();
  return order;
}

void Rebuilder::interrupt() {
  rebuild_ = nullptr;
  std::ranges::move(std::exchange(served_, {}), std::back_inserter(waiting_));
  waker_();
}

void Rebuilder::look() {
  if (!membership_.ready()) return membership_.changed().wait(waker_.wake());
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
    rebuild_ = begin(targets, Rebuild::Purpose::use, waker_.wake());
  }
  if (const absl::StatusOr<bool> over = rebuild_->advance(); over.ok() && !*over) return;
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
