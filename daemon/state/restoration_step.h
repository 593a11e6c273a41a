// The ways to put arrays back on the agents. Each claims its memory from an otherwise idle cluster.
#pragma once

#include "daemon/state/resources.h"

namespace tileyard {

// Destroy it only after its outcome, or with its epoch. Owned by the strand.
class RestorationStep {
 public:
  using Layouts = std::map<std::uint64_t, v1::Layout>;  // by storage

  // Reads some arrays of a saved origin.
  static std::unique_ptr<RestorationStep> load(Resources& resources, const Origin& origin,
                                               const std::vector<std::uint64_t>& storages, Wake wake);
  // Allocates a storage, and fills it from the spool if there is an `upload`.
  static std::unique_ptr<RestorationStep> fill(Resources& resources, const stored::Tiles& tiles,
                                               const SpoolFile* upload, Wake wake);
  // Runs a job again. `held` has its inputs.
  static std::unique_ptr<RestorationStep> repeat(Resources& resources, const Origin& origin,
                                                 const Layouts& held, Wake wake);

  virtual ~RestorationStep() = default;

  // Goes as far as it can, and returns whether it is over. `wake` asks for another call.
  virtual absl::StatusOr<bool> advance() = 0;
  // What the agents have gained if it has succeeded, and may have parts of if it has failed.
  const Layouts& made() const { return made_; }

 protected:
  RestorationStep(Resources& resources, Wake wake) : resources_(resources), wake_(std::move(wake)) {}

  // Whether the memory has been granted. The first call makes the claim.
  absl::StatusOr<bool> reserve(const std::function<Admission::Request()>& request);
  // The same, for the arrays in `made_`.
  absl::StatusOr<bool> reserve_made();

  Resources& resources_;
  Wake wake_;
  Layouts made_;
  std::optional<Admission::Claim> claim_;
};

}  // namespace tileyard
