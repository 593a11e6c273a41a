// Keeps the daemon informed of which kept arrays are paged out, and which have a damaged page.
#pragma once

#include "agent/jobs/disk_requests.h"

namespace tileyard {

// Any thread may call.
class ArrayPlaces {
 public:
  ArrayPlaces(Executor& executor, SendToDaemon send) : executor_(executor), send_(std::move(send)) {}

  // Some have come or gone.
  void note_arrays() { stale_ = true; }
  // Sends the news, if there is any.
  void tell() {
    const std::scoped_lock lock(mutex_);
    const Index changes = executor_.store().totals().changes;
    if (changes == 0 || (!stale_.exchange(false) && changes == changes_)) return;
    changes_ = changes;
    internal::AgentMessage message;
    internal::ArrayPlaces& places = *message.mutable_array_places();
    executor_.kept().for_each([&](StorageId id, const TileSet& tiles) {
      const TileStore::SetState state = executor_.store().state_of(tiles);
      if (state.paged_out) places.add_paged_out(static_cast<std::uint64_t>(id));
      if (state.damaged) places.add_damaged(static_cast<std::uint64_t>(id));
    });
    send_(std::move(message));
  }
  // For a new daemon.
  void tell_again() {
    note_arrays();
    tell();
  }

 private:
  Executor& executor_;
  const SendToDaemon send_;
  std::mutex mutex_;
  Index changes_ = 0;
  std::atomic<bool> stale_{false};
};

}  // namespace tileyard
