#pragma once

#include "daemon/execution/job_size.h"
#include "daemon/memory/arrays_in_use.h"

namespace tileyard {

// The memory and disk of one attempt at a job: what it has reserved, and its inputs. Owned by the strand.
class JobMemory {
 public:
  // The contents of the inputs in `blank` do not matter, since a snapshot has them.
  JobMemory(Admission& admission, StorageTable& storages, Loader& loader, StorageList inputs,
            std::set<std::uint64_t> blank)
      : admission_(admission), inputs_(storages, loader, std::move(inputs), std::move(blank)) {}

  // Call one of these two. The second is for a job that an earlier daemon has started.
  void claim(JobSize size, const v1::Job& job, bool streamed, Seconds since, const Wake& wake);
  void take_over(const stored::Placement& placement);
  // The job has left the agents. Its inputs stay there.
  void release();

  const ArraysInUse& inputs() const { return inputs_; }
  bool pins() const { return pins_; }
  // These three need a claim, and the last needs it to be granted.
  const JobSize& size() const { return size_.value(); }
  const std::optional<absl::StatusOr<BytesByAgent>>& decision() const { return claim_->decision(); }
  void describe(stored::Placement& placement) const;

 private:
  Admission& admission_;
  ArraysInUse inputs_;
  bool pins_ = false;
  std::optional<JobSize> size_;
  std::unique_ptr<Admission::Claim> claim_;
  Handle taken_over_;  // in place of the claim that an earlier daemon granted
};

}  // namespace tileyard
