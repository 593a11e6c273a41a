// Moves idle arrays to disk when memory is short, and back when they are used. Spilling an array is saving
// it, unless its origin is a file already, and then dropping it.
#pragma once

#include <list>

#include "daemon/durability/cluster_files.h"
#include "daemon/durability/origins.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/array_save.h"
#include "daemon/memory/disk_request.h"
#include "daemon/memory/storage.h"
#include "daemon/settings/warnings.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Runs one spill at a time, and any number of loads. Owned by the strand.
class Spiller {
 public:
  Spiller(Strand& strand, Warnings& warnings, AgentLinks& links, ClusterFiles& cluster_files,
          Admission& admission, StorageTable& storages, ArraySaver& saver)
      : strand_(strand),
        warnings_(warnings),
        links_(links),
        cluster_files_(cluster_files),
        admission_(admission),
        storages_(storages),
        saver_(saver),
        waker_(strand, [this] { look(); }) {}

  // The epoch is over.
  void interrupt();
  bool spilling() const { return static_cast<bool>(spill_); }
  Signal& spilled() { return spilled_; }
  // Whether an array that nothing uses is in memory, and can be spilled.
  bool can_make_room() const;
  // False while a checkpoint saves such an array. `wake` then follows a change.
  bool all_idle_can_go(const Wake& wake) const;
  // Why nothing can be spilled now. The message may be empty.
  absl::Status obstacle() const;

  // Begins to spill idle arrays other than `spared`, to free up to `lack`, unless a spill is under way.
  void spill(BytesByAgent lack, const StorageList& spared);
  // Reads them from the files of `origin`, or with none gives them zeros.
  void load(StorageList storages, const Origin* origin);

 private:
  struct Spill {
    StorageList storages;
    std::unique_ptr<ArraySave> save;
  };
  struct Load {
    StorageList storages;
    Handle work;
    std::optional<DiskRequest> request;
  };

  void look();
  void end_spill();

  Strand& strand_;
  Warnings& warnings_;
  AgentLinks& links_;
  ClusterFiles& cluster_files_;
  Admission& admission_;
  StorageTable& storages_;
  ArraySaver& saver_;
  std::unique_ptr<Spill> spill_;
  std::list<Load> loads_;  // at most one for each storage
  absl::Status error_;     // of a recent spill
  Handle retry_;
  Signal spilled_;
  Waker waker_;
};

}  // namespace tileyard
