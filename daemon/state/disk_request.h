// Has all agents write or read files of tiles.
#pragma once

#include <list>

#include "daemon/state/storage.h"

namespace tileyard {

struct Resources;

// One SaveJob, SaveArrays or LoadArrays. Destroy it only after its result, or with its epoch. Owned by the
// strand.
class DiskRequest : private JobListener {
 public:
  // Numbers `message` and sends it.
  DiskRequest(AgentLinks& links, internal::DaemonMessage message, Wake on_result);
  DiskRequest(const DiskRequest&) = delete;
  DiskRequest& operator=(const DiskRequest&) = delete;

  std::int64_t id() const { return id_; }
  bool done() const { return answers_due_ == 0; }
  // The first error of an agent.
  absl::Status status() const;
  // Of all agents together.
  const internal::DiskResult& result() const { return result_; }

 private:
  void on_message(AgentId agent, internal::AgentMessage& message) override;

  std::int64_t id_;
  std::int32_t answers_due_;
  bool answered_ = false;
  internal::DiskResult result_;
  Wake on_result_;
  Handle listening_;
};

// Writes storages to disk, and keeps writers from them meanwhile. Owned by the strand.
class ArraySave {
 public:
  // Each of `storages` can be saved. Destroy it only when it is done, or with its epoch.
  ArraySave(Resources& resources, const StorageList& storages, bool scratch, const Wake& wake);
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

  Resources& resources_;
  bool scratch_;
  Handle work_;
  std::list<Part> parts_;
};

}  // namespace tileyard
