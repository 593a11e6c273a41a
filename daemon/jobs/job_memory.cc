#include "daemon/jobs/job_memory.h"

namespace tileyard {

void JobMemory::claim(JobSize size, const v1::Job& job, bool streamed, Seconds since, const Wake& wake) {
  Admission::Request request = size.request();
  pins_ = size.pins();
  if (!pins_) inputs_.hold();
  request.subject = absl::StrCat("job ", job.id());
  request.priority = job.priority();
  request.open_ended = streamed;
  request.since = since;
  request.arrays = &inputs_;
  size_ = std::move(size);
  claim_ = std::make_unique<Admission::Claim>(admission_, std::move(request), wake);
}

void JobMemory::take_over(const stored::Placement& placement) {
  pins_ = placement.pins();
  if (!pins_) inputs_.hold();
  inputs_.take();
  taken_over_ = admission_.charge(Demand{{placement.bytes().begin(), placement.bytes().end()},
                                         {placement.total().begin(), placement.total().end()}});
}

void JobMemory::release() {
  claim_ = nullptr;
  taken_over_ = {};
}

void JobMemory::describe(stored::Placement& placement) const {
  Demand demand = size().request().need;
  for (BytesByAgent* bytes : {&demand.memory, &demand.total}) add_to(*bytes, **decision());
  placement.mutable_bytes()->Assign(demand.memory.begin(), demand.memory.end());
  placement.mutable_total()->Assign(demand.total.begin(), demand.total.end());
  placement.set_pins(pins_);
}

}  // namespace tileyard
