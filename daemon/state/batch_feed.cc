#include "daemon/state/batch_feed.h"

namespace tileyard {

absl::Status BatchFeed::pump(Execution& execution) {
  while (execution.wants_batch() && next_ < file_->records()) {
    if (!reader_) reader_.emplace(*file_, next_, wake_);
    internal::Batch batch;
    const absl::StatusOr<bool> arrived = reader_->take(*batch.mutable_batch());
    if (!arrived.ok()) {
      return failure(v1::Error::DATA_LOST, "the tasks that were streamed cannot be run again (",
                     arrived.status().message(), "): submit them again");
    }
    if (!*arrived) return absl::OkStatus();
    batch.set_last(++next_ == file_->records() && closed_);
    execution.send(std::move(batch));
  }
  if (!waiting_ || !execution.wants_batch() || !file_->has_room(wake_)) return absl::OkStatus();
  file_->append(waiting_->batch());
  ++next_;
  closed_ = waiting_->last();
  if (closed_) file_->close({});
  execution.send(*std::exchange(waiting_, std::nullopt));
  return absl::OkStatus();
}

}  // namespace tileyard
