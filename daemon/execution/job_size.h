// From a survey to a claim for memory and disk, and from what was granted to the figures in StartJob.
#pragma once

#include "core/plan/paging_shares.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/admission.h"

namespace tileyard {

// What one job needs on each agent. It pages only if it would not fit in memory even with nothing else there
// but the open streams, which have `held_open` and may never end before it does. Immutable.
class JobSize {
 public:
  enum class Paging : std::uint8_t { if_needed, refused, forced };

  JobSize(const v1::Estimate& estimate, const BytesByAgent& input_bytes, const Membership& membership,
          Paging paging, const BytesByAgent& held_open = {});

  // Whether it pins its tiles one by one, which a job with compressed tiles does even if it fits.
  bool pins() const { return !shares_.empty(); }
  // For a job that does not fit: what its users are told.
  const std::optional<v1::Paging>& paging() const { return paging_; }
  // As in Submission.
  Index cache_bytes() const;

  // Sets `need`, `slack` and `why_in_memory`.
  Admission::Request request() const;
  // Sets the byte counts.
  void describe(AgentId agent, const BytesByAgent& granted_slack, internal::StartJob& start) const;

 private:
  BytesByAgent array_bytes_;
  PagingNeeds needs_;
  Index copied_bytes_;                // of one task, if the job is in memory
  BytesByAgent slack_;                // likewise
  std::vector<PagingShares> shares_;  // by agent
  std::optional<v1::Paging> paging_;
  bool may_page_;
};

}  // namespace tileyard
