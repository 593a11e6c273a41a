// Has the agents read arrays that are only in files.
#pragma once

#include <list>

#include "daemon/durability/cluster_files.h"
#include "daemon/memory/disk_request.h"
#include "daemon/memory/storage.h"

namespace tileyard {

// Owned by the strand.
class Loader {
 public:
  Loader(Strand& strand, AgentLinks& links, ClusterFiles& cluster_files, Admission& admission,
         StorageTable& storages)
      : links_(links),
        cluster_files_(cluster_files),
        admission_(admission),
        storages_(storages),
        waker_(strand, [this] { look(); }) {}

  // The epoch is over.
  void interrupt() { loads_.clear(); }
  // Reads them from the files of `origin`, or with none gives them zeros.
  void load(StorageList storages, const Origin* origin);

 private:
  struct Load {
    StorageList storages;
    Handle work;
    std::optional<DiskRequest> request;
  };

  void look();

  AgentLinks& links_;
  ClusterFiles& cluster_files_;
  Admission& admission_;
  StorageTable& storages_;
  std::list<Load> loads_;  // at most one for each storage
  Waker waker_;
};

}  // namespace tileyard
