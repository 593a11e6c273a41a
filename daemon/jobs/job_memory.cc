#include "daemon/jobs/job_memory.h"

namespace tileyard {

void JobMemory::claim(JobSize size, const v1::Job& job, Seconds since, const Wake& wake) {
  Admission::Request request = size.request(inputs_);
  request.subject = absl::StrCat("job ", job.id());
  request.priority = job.priority();
  request.since = since;
  request.arrays = &inputs_;
  size_ = std::move(size);
  claim_ = std::make_unique<Admission::Claim>(admission_, std::move(request), wake);
}

void JobMemory::take_over(BytesByAgent bytes) {
  inputs_.bring_into_memory();
  taken_over_ = admission_.charge(std::move(bytes));
}

void JobMemory::release() {
  claim_ = nullptr;
  taken_over_ = {};
}

bool JobMemory::has_made_room(const Wake& wake) {
  if (room_ == Room::wanted && !spiller_.spilling()) {
    if (!spiller_.all_idle_can_go(wake)) return false;
    inputs_.make_room(admission_.budgets());
    room_ = Room::made;
  }
  if (room_ == Room::as_surveyed || !spiller_.spilling()) return true;
  spiller_.spilled().wait(wake);
  return false;
}

}  // namespace tileyard
