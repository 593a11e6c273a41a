// The ways to put arrays back on the agents. Each claims its memory as a job does, so idle arrays make way.
#pragma once

#include "daemon/state/resources.h"

namespace tileyard {

// Destroy it only after its outcome, or with its epoch. Owned by the strand.
class RebuildStep {
 public:
  // By the id that the origin knows each by. The storages are temporaries, or the arrays themselves.
  using Arrays = std::map<std::uint64_t, std::shared_ptr<Storage>>;

  // Reads storages whose origin is saved. Each is then in memory, or has an error.
  static std::unique_ptr<RebuildStep> load(Resources& resources, StorageList storages, Wake wake);
  // Sends an upload again, from the spool.
  static std::unique_ptr<RebuildStep> upload(Resources& resources, const Origin& origin, Wake wake);
  // Runs a job again.
  static std::unique_ptr<RebuildStep> repeat(Resources& resources, const Origin& origin, Arrays inputs,
                                             Wake wake);

  virtual ~RebuildStep() = default;

  // Goes as far as it can, and returns whether it is over. `wake` asks for another call.
  virtual absl::StatusOr<bool> advance() = 0;
  // If it has succeeded: temporaries in memory, with the arrays of the origin.
  const Arrays& made() const { return made_; }

 protected:
  RebuildStep(Resources& resources, StorageList inputs, Wake wake)
      : resources_(resources), wake_(std::move(wake)), residence_(resources, std::move(inputs)) {}

  // Whether the memory has been granted, and the inputs are in it. The first call makes the claim.
  absl::StatusOr<bool> reserve(const std::function<Admission::Request()>& request);

  Resources& resources_;
  Wake wake_;
  Arrays made_;
  Residence residence_;
  std::optional<Admission::Claim> claim_;
  Handle work_;  // from the grant on
};

}  // namespace tileyard
