#pragma once

#include "daemon/execution/job_size.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/arrays_in_use.h"
#include "daemon/memory/spiller.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// The memory of one attempt at a job: what it has reserved, and its inputs. A job that outgrows its survey is
// run once more, after all idle arrays have been spilled. Owned by the strand.
class JobMemory {
 public:
  // The contents of the inputs in `blank` do not matter, since a snapshot has them.
  JobMemory(Admission& admission, StorageTable& storages, Spiller& spiller, StorageList inputs,
            std::set<std::uint64_t> blank)
      : admission_(admission),
        spiller_(spiller),
        inputs_(storages, spiller, std::move(inputs), std::move(blank)) {}

  // Call one of these two. The second is for a job that an earlier daemon has started with `bytes`.
  void claim(JobSize size, const v1::Job& job, Seconds since, const Wake& wake);
  void take_over(BytesByAgent bytes);
  // The job has left the agents. Its inputs stay in memory.
  void release();

  const ArraysInUse& inputs() const { return inputs_; }
  // These three need a claim, and the last needs it to be granted.
  const std::optional<absl::StatusOr<BytesByAgent>>& decision() const { return claim_->decision(); }
  const BytesByAgent& array_bytes() const { return size_->array_bytes(); }
  BytesByAgent copy_bytes() const { return size_->copy_bytes(**claim_->decision()); }

  // Whether a second run could have more room. It is then asked for, and waited for.
  bool can_have_more_room() const { return room_ == Room::as_surveyed && claim_ && spiller_.can_make_room(); }
  void want_more_room() { room_ = Room::wanted; }
  // True at once if none is wanted. Otherwise `wake` follows a change.
  bool has_made_room(const Wake& wake);

 private:
  enum class Room : std::uint8_t { as_surveyed, wanted, made };

  Admission& admission_;
  Spiller& spiller_;
  ArraysInUse inputs_;
  std::optional<JobSize> size_;
  std::unique_ptr<Admission::Claim> claim_;
  Handle taken_over_;  // in place of the claim that an earlier daemon granted
  Room room_ = Room::as_surveyed;
};

}  // namespace tileyard
