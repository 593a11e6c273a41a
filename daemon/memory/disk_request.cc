#include "daemon/memory/disk_request.h"

#include "daemon/calls/failure.h"

namespace tileyard {

DiskRequest::DiskRequest(AgentLinks& links, internal::DaemonMessage message, Wake on_result)
    : id_(links.next_request()),
      answers_due_(links.agents()),
      on_result_(std::move(on_result)),
      listening_(links.listen(id_, *this, AgentLinks::Topic::disk)) {
  if (message.has_save_job()) message.mutable_save_job()->set_request(id_);
  if (message.has_save_arrays()) message.mutable_save_arrays()->set_request(id_);
  if (message.has_load_arrays()) message.mutable_load_arrays()->set_request(id_);
  links.broadcast(message);
}

absl::Status DiskRequest::status() const {
  return result_.has_error() ? as_status(result_.error()) : absl::OkStatus();
}

void DiskRequest::on_message(AgentId /*agent*/, internal::AgentMessage& message) {
  if (done()) return;
  const internal::DiskResult& part = message.disk_result();
  if (part.has_error() && !result_.has_error()) *result_.mutable_error() = part.error();
  result_.set_used_plugins(result_.used_plugins() || part.used_plugins());
  result_.set_ended(result_.ended() || part.ended());
  result_.mutable_files()->MergeFrom(part.files());
  result_.set_bytes(result_.bytes() + part.bytes());
  result_.set_written_bytes(result_.written_bytes() + part.written_bytes());
  for (const std::uint64_t storage : part.written()) {
    if (std::ranges::count(result_.written(), storage) == 0) result_.add_written(storage);
  }
  result_.set_batches(std::exchange(answered_, true) ? std::min(result_.batches(), part.batches())
                                                     : part.batches());
  if (--answers_due_ == 0) on_result_();
}

}  // namespace tileyard
