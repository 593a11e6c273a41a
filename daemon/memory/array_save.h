// Writes arrays to files of tiles, which outlive the agents.
#pragma once

#include <list>

#include "daemon/durability/cluster_files.h"
#include "daemon/durability/origins.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/disk_request.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Writes storages to disk, and keeps writers from them meanwhile. Owned by the strand.
class ArraySave {
 public:
  // Each in `list` can be saved. Destroy it only when it is done, or with its epoch.
  ArraySave(AgentLinks& links, ClusterFiles& cluster_files, Origins& origins, Admission& admission,
            StorageTable& storages, const StorageList& list, bool scratch, const Wake& wake);
  ArraySave(const ArraySave&) = delete;
  ArraySave& operator=(const ArraySave&) = delete;
  ~ArraySave();

  bool done() const;
  // The rest needs `done`.
  absl::Status status() const;
  // Makes the files the origin of the storages, and returns their size. Needs a good status.
  std::int64_t commit();

 private:
  struct Part {
    StorageList storages;
    std::shared_ptr<const std::string> path;
    std::optional<DiskRequest> request;
  };

  Origins& origins_;
  StorageTable& storages_;
  bool scratch_;
  Handle work_;
  std::list<Part> parts_;
};

// Starts saves. Owned by the strand.
class ArraySaver {
 public:
  ArraySaver(AgentLinks& links, ClusterFiles& cluster_files, Origins& origins, Admission& admission,
             StorageTable& storages)
      : links_(links),
        cluster_files_(cluster_files),
        origins_(origins),
        admission_(admission),
        storages_(storages) {}

  // Into the scratch folder, or else that of checkpoints. `wake` follows each file's result.
  std::unique_ptr<ArraySave> save(const StorageList& list, bool scratch, const Wake& wake) const {
    return std::make_unique<ArraySave>(links_, cluster_files_, origins_, admission_, storages_, list, scratch,
                                       wake);
  }

 private:
  AgentLinks& links_;
  ClusterFiles& cluster_files_;
  Origins& origins_;
  Admission& admission_;
  StorageTable& storages_;
};

}  // namespace tileyard
