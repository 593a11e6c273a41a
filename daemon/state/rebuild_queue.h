// Brings back, when they are needed, the arrays that are neither in memory nor in files: those that a failed
// job has given back, that a recovery had no room for, or that were lost for want of a file.
#pragma once

#include "daemon/state/storage.h"

namespace tileyard {

struct Resources;
class Rebuild;

// Once it is done, each storage can be moved in, or has the error that says why not.
struct RebuildOrder {
  StorageList storages;
  Wake on_done;
  bool done = false;
};

// Runs one rebuild at a time. Owned by the strand.
class RebuildQueue {
 public:
  RebuildQueue(Strand& strand, Resources& resources);
  RebuildQueue(const RebuildQueue&) = delete;
  RebuildQueue& operator=(const RebuildQueue&) = delete;
  ~RebuildQueue();

  // Null if none of them needs it. The order is served however often epochs end, unless its owner lets go of
  // it.
  std::shared_ptr<RebuildOrder> order(StorageList storages, Wake on_done);
  // The epoch is over.
  void interrupt();

 private:
  using Orders = std::vector<std::weak_ptr<RebuildOrder>>;  // one for each job or open call

  void look();

  Resources& resources_;
  Orders waiting_;
  Orders served_;
  std::unique_ptr<Rebuild> rebuild_;
  Waker waker_;
};

}  // namespace tileyard
