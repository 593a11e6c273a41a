// Brings back, when they are needed, the arrays that are neither in memory nor in files: those that a failed
// job has given back, that a recovery had no room for, or that were lost for want of a file.
#pragma once

#include "daemon/durability/origins.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/rebuild.h"
#include "daemon/rebuild/rebuild_action.h"
#include "daemon/settings/warnings.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Once it is done, each storage can be brought into memory, or has the error that says why not.
struct RebuildOrder {
  StorageList storages;
  Wake on_done;
  bool done = false;
};

// Serves orders with one rebuild at a time. Owned by the strand.
class Rebuilder {
 public:
  Rebuilder(Strand& strand, Warnings& warnings, Origins& origins, Membership& membership,
            StorageTable& storages, const RebuildActions& actions);

  // Null if none of them needs it. The order is served however often epochs end, unless its owner lets go of
  // it.
  std::shared_ptr<RebuildOrder> order(StorageList storages, Wake on_done);
  // A rebuild that passes the queue, for a recovery. The caller advances it.
  std::unique_ptr<Rebuild> begin(const StorageList& targets, Rebuild::Purpose purpose, Wake wake) const;
  // The epoch is over.
  void interrupt();

 private:
  using Orders = std::vector<std::weak_ptr<RebuildOrder>>;  // one for each job or open call

  void look();

  Warnings& warnings_;
  Origins& origins_;
  Membership& membership_;
  StorageTable& storages_;
  const RebuildActions& actions_;
  Orders waiting_;
  Orders served_;
  std::unique_ptr<Rebuild> rebuild_;
  Waker waker_;
};

}  // namespace tileyard
