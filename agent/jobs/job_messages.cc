#include "agent/jobs/job_messages.h"

#include "core/utf8.h"
#include "core/workflow/messages.h"

namespace tileyard {
namespace {

constexpr std::size_t kLongestText = 4000;
constexpr std::size_t kEventsPerChunk = 20'000;

}  // namespace

std::string printable(std::string_view text) { return valid_utf8(text.substr(0, kLongestText)); }

v1::Error to_message(const Failure& failure) {
  v1::Error error;
  if (failure.reason == kResultIsScalar) error.set_cause(v1::Error::RESULT_IS_SCALAR);
  if (failure.reason == kNotSymmetric) error.set_cause(v1::Error::NOT_SYMMETRIC);
  error.set_reason(
      error.cause() == v1::Error::CAUSE_UNSPECIFIED
          ? static_cast<v1::Error::Reason>(failure.reason == kDamagedPage ? kDataLost : failure.reason)
          : v1::Error::INVALID_INPUT);
  error.set_message(printable(failure.message));
  error.set_index(failure.index);
  error.set_task(printable(failure.task));
  error.set_line(std::max(failure.line, 0));  // a streamed task has none
  return error;
}

internal::AgentMessage failure_message(std::int64_t job, Failure failure) {
  internal::AgentMessage message;
  internal::JobFailure& news = *message.mutable_job_failure();
  news.set_job(job);
  news.set_damaged_page(failure.reason == kDamagedPage);
  if (failure.reason == kStaleSnapshot) news.set_snapshot(internal::JobFailure::STALE);
  if (failure.reason == kDamagedSnapshot) news.set_snapshot(internal::JobFailure::DAMAGED);
  if (news.snapshot() != internal::JobFailure::SOUND) failure.reason = kDataLost;
  *news.mutable_error() = to_message(failure);
  return message;
}

v1::Scalar scalar_message(const Value& scalar) {
  return to_message((scalar.is_text() ? Value(printable(scalar.text())) : scalar).raw());
}

internal::JobProgress to_message(std::int64_t job, const JobProgress& progress, AgentId self) {
  internal::JobProgress message;
  message.set_job(job);
  message.set_tasks(progress.tasks);
  message.set_flops(progress.flops);
  message.set_fabric_bytes(progress.fabric_bytes);
  message.set_position(static_cast<std::int64_t>(progress.position));
  message.set_hash(progress.hash);
  message.set_idle(progress.idle);
  message.set_notices_sent(progress.notices_sent);
  message.set_notices_received(progress.notices_received);
  if (progress.traffic.busy > 0) {
    message.mutable_paging()->set_read_bytes(progress.traffic.read_bytes);
    message.mutable_paging()->set_written_bytes(progress.traffic.written_bytes);
    message.mutable_paging()->set_disk_seconds(static_cast<double>(progress.traffic.busy) / kSecond);
  }
  if (self != AgentId{0}) return message;
  for (const auto& [name, scalar] : progress.scalars)
    (*message.mutable_scalars())[printable(name)] = scalar_message(scalar);
  return message;
}

std::vector<v1::TraceChunk> take_trace(Job& job, AgentId self, Nanoseconds origin) {
  std::vector<TaskEvent> tasks;
  std::vector<TransferEvent> transfers;
  const Index dropped = job.take_trace(tasks, transfers);
  std::vector<v1::TraceChunk> chunks(std::max(tasks.size(), transfers.size()) / kEventsPerChunk + 1);
  for (v1::TraceChunk& chunk : chunks) chunk.set_agent(index_of(self));
  chunks.back().set_dropped(dropped);

  absl::flat_hash_map<std::pair<const v1::TraceChunk*, const ty_kernel*>, int> numbers;
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    v1::TraceChunk& chunk = chunks[i / kEventsPerChunk];
    const auto [number, added] = numbers.try_emplace({&chunk, tasks[i].kernel}, chunk.kernels_size());
    if (added) chunk.add_kernels(tasks[i].kernel->signature.name);
    chunk.add_task_kernel(number->second);
    chunk.add_task_worker(tasks[i].worker);
    chunk.add_task_start(tasks[i].start - origin);
    chunk.add_task_duration(tasks[i].duration);
    chunk.add_task_flops(tasks[i].flops);
  }
  for (std::size_t i = 0; i < transfers.size(); ++i) {
    v1::TraceChunk& chunk = chunks[i / kEventsPerChunk];
    chunk.add_transfer_from(index_of(transfers[i].from));
    chunk.add_transfer_to(index_of(transfers[i].to));
    chunk.add_transfer_start(transfers[i].start - origin);
    chunk.add_transfer_duration(transfers[i].duration);
    chunk.add_transfer_bytes(transfers[i].bytes);
  }
  return chunks;
}

}  // namespace tileyard
