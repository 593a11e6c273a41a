#include "daemon/execution/batch_feed.h"

#include "daemon/calls/failure.h"

namespace tileyard {

absl::Status BatchFeed::pump(Execution& execution) {
  while (execution.wants_batch() && next_ < file_->records()) {
    if (!reader_) reader_.emplace(*file_, next_, wake_);
    internal::Batch batch;
    const absl::StatusOr<bool> arrived = reader_->take(*batch.mutable_batch());
    if (absl::IsUnavailable(arrived.status())) return arrived.status();
    if (!arrived.ok()) {
      return failure(v1::Error::DATA_LOST, "the tasks that were streamed cannot be run again (",
                     arrived.status().message(), "): submit them again");
    }
    if (!*arrived) return absl::OkStatus();
    batch.set_last(++next_ == file_->records() && closed_);
    execution.send(std::move(batch));
  }
  if (!waiting_) return absl::OkStatus();
  const std::int64_t number = file_->records();
  const bool repeated = number < next_;
  const bool fits =
      execution.stream_open() ? !repeated || !waiting_->last() : waiting_->last() == (number + 1 == next_);
  if (!fits) {
    return failure(v1::Error::DATA_LOST,
                   "the stream of tasks was sent again with another number of batches: submit it anew");
  }
  if ((!repeated && !execution.wants_batch()) || !file_->has_room(wake_)) return absl::OkStatus();
  internal::Batch batch = *std::exchange(waiting_, std::nullopt);
  file_->append(batch.batch());
  closed_ = batch.last();
  if (closed_) file_->close(wake_);
  if (repeated) return absl::OkStatus();
  ++next_;
  execution.send(std::move(batch));
  return absl::OkStatus();
}

}  // namespace tileyard
