#pragma once

#include "daemon/memory/admission.h"
#include "daemon/memory/arrays_in_use.h"
#include "daemon/memory/loader.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// The memory of one action of a rebuild, with its inputs in it. Owned by the strand.
class Reservation {
 public:
  Reservation(Strand& strand, Admission& admission, StorageTable& storages, Loader& loader,
              StorageList inputs, Wake wake)
      : strand_(strand),
        admission_(admission),
        wake_(std::move(wake)),
        inputs_(storages, loader, std::move(inputs)) {}

  // Whether the memory has been granted, and the inputs are in it. The first call makes the claim, for what
  // `request` gives.
  absl::StatusOr<bool> reserve(const std::function<Admission::Request()>& request) {
    if (!claim_) {
      Admission::Request wish = request();
      wish.since = strand_.now();
      wish.arrays = &inputs_;
      claim_ = std::make_unique<Admission::Claim>(admission_, std::move(wish), wake_);
    }
    const auto& decision = claim_->decision();
    if (!decision) return false;
    if (!decision->ok()) return decision->status();
    if (!work_) work_ = admission_.note_work();
    return inputs_.settled(wake_);
  }
  // What was granted on top of the need.
  const BytesByAgent& slack() const { return **claim_->decision(); }
  // For when an array has taken the memory, and is counted by itself.
  void release() { claim_ = nullptr; }
  ArraysInUse& inputs() { return inputs_; }

 private:
  Strand& strand_;
  Admission& admission_;
  Wake wake_;
  ArraysInUse inputs_;
  std::unique_ptr<Admission::Claim> claim_;
  Handle work_;  // from the grant on
};

}  // namespace tileyard
