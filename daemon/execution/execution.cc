#include "daemon/execution/execution.h"

#include <algorithm>

#include "daemon/calls/failure.h"
#include "daemon/calls/limits.h"
#include "daemon/strand/clocks.h"

namespace tileyard {
namespace {

constexpr std::int64_t kBatchesAhead = 4;
// Two rounds would do if heartbeats were never held up; the third allows for a burst after a delay.
constexpr int kStillRoundsWhenStuck = 3;
constexpr std::size_t kMaxPositionsShown = 32;

}  // namespace

Execution::Execution(AgentLinks& links, const Membership& membership, JournalWriter& journal,
                     ClusterRecord& record, std::int64_t job, Wake wake, Steering::Record record_steer)
    : record_(record),
      links_(links),
      membership_(membership),
      job_(job),
      wake_(std::move(wake)),
      agents_(links_.agents()),
      reports_due_(links_.agents()),
      heartbeats_due_(links_.agents()),
      steering_(links_, journal, job_, std::move(record_steer)),
      listening_(links_.listen(job_, *this)) {}

void Execution::start(internal::StartJob start, const JobSize& size, const BytesByAgent& slack) {
  stream_open_ = start.submission().streamed();
  replicated_bytes_ = static_cast<std::int64_t>(start.submission().ByteSizeLong());
  start.set_run(record_.next_run());
  start.set_daemon_nanoseconds(steady_nanoseconds());
  internal::DaemonMessage message;
  *message.mutable_start_job() = std::move(start);
  for (std::int32_t agent = 0; agent < links_.agents(); ++agent) {
    size.describe(AgentId{agent}, slack, *message.mutable_start_job());
    links_.send(AgentId{agent}, message);
  }
}

void Execution::stop(const absl::Status& reason) {
  if (!first_error_.ok()) return;
  first_error_ = reason;
  if (quiet()) return;
  internal::DaemonMessage message;
  message.mutable_stop_job()->set_job(job_);
  links_.broadcast(message);
}

void Execution::fail(const absl::Status& error) {
  failed_ = true;
  stop(error);
}

// Negative if agents have taken batches of an earlier daemon.
std::int64_t Execution::batches_ahead() const {
  return batches_sent_ - std::ranges::min_element(agents_, {}, &AgentState::batches_taken)->batches_taken;
}

bool Execution::wants_batch() const {
  return stream_open_ && first_error_.ok() && batches_ahead() < kBatchesAhead;
}

void Execution::send(internal::Batch batch) {
  batch.set_job(job_);
  stream_open_ = !batch.last();
  ++batches_sent_;
  still_rounds_ = 0;
  replicated_bytes_ += static_cast<std::int64_t>(batch.ByteSizeLong());
  internal::DaemonMessage message;
  *message.mutable_batch() = std::move(batch);
  links_.broadcast(message);
}

void Execution::on_message(AgentId agent, internal::AgentMessage& message) {
  if (message.has_job_failure()) {
    if (first_error_.ok()) {
      snapshot_fault_ = message.job_failure().snapshot();
      damaged_page_ = message.job_failure().damaged_page();
    }
    fail(as_status(message.job_failure().error()));
  }
  if (message.has_job_report()) take_report(agent, *message.mutable_job_report());
  if (message.has_job_trace()) take_trace_chunk(agent, *message.mutable_job_trace()->mutable_chunk());
  if (message.has_held()) {
    still_rounds_ = 0;
    steering_.on_held(message.held());
  }
  if (message.has_batch_taken()) {
    ++agents_[index_of(agent)].batches_taken;
    if (wants_batch()) wake_();
  }
}

void Execution::take_report(AgentId agent, internal::JobReport& report) {
  AgentState& state = agents_[index_of(agent)];
  if (std::exchange(state.reported, true)) return;
  state.finished = report.finished();
  state.progress = std::move(*report.mutable_progress());
  state.results_hash = report.results_hash();
  computed_ = computed_ || report.computed();
  written_.insert(report.written().begin(), report.written().end());
  given_up_.insert(report.consumed().begin(), report.consumed().end());
  for (const auto& [storage, bytes] : report.packed_bytes()) packed_bytes_[storage] += bytes;
  if (agent == AgentId{0}) first_report_ = std::move(report);
  --reports_due_;
  if (!state.finished && first_error_.ok()) {
    fail(failure(v1::Error::FAILED, membership_.name_of(agent), " gave up job ", job_, ": see its log"));
  }
  if (quiet()) wake_();
}

void Execution::take_trace_chunk(AgentId agent, v1::TraceChunk& chunk) {
  chunk.set_agent(index_of(agent));
  const std::size_t bytes = chunk.SpaceUsedLong();
  if (trace_.bytes + bytes <= kMaxTraceBytes) {
    trace_.bytes += bytes;
    trace_.chunks.push_back(std::move(chunk));
    return;
  }
  v1::TraceChunk& note = trace_.chunks.emplace_back();
  note.set_agent(chunk.agent());
  note.set_dropped(chunk.dropped() + chunk.task_kernel_size() + chunk.transfer_from_size());
}

void Execution::on_progress(AgentId agent, internal::JobProgress& progress) {
  AgentState& state = agents_[index_of(agent)];
  if (state.reported) {
    state.progress.set_notices_sent(progress.notices_sent());
    state.progress.set_notices_received(progress.notices_received());
  } else {
    state.progress = std::move(progress);
  }
  if (!std::exchange(state.heard, true) && --heartbeats_due_ == 0) end_round();
}

void Execution::end_round() {
  heartbeats_due_ = links_.agents();
  std::vector<std::int64_t> counts;
  std::int64_t notices_in_flight = 0;
  bool idle = !quiet() && !saving_ && !steering_.holding() && !(stream_open_ && batches_ahead() <= 0);
  for (AgentState& state : agents_) {
    const internal::JobProgress& p = state.progress;
    state.heard = false;
    idle = idle && (p.idle() || state.reported);
    notices_in_flight += p.notices_sent() - p.notices_received();
    counts.insert(counts.end(), {p.tasks(), p.position(), p.notices_sent(), p.notices_received()});
  }
  const bool moved = counts != last_counts_;
  last_counts_ = std::move(counts);
  if (moved) {
    still_rounds_ = 0;
    wake_();
  }
  still_rounds_ = idle && notices_in_flight == 0 ? still_rounds_ + 1 : 0;
  if (still_rounds_ < kStillRoundsWhenStuck || !first_error_.ok()) return;
  fail(failure(v1::Error::DIVERGED, "job ", job_, " is stuck, with every agent waiting for another (",
               positions(), "): a routine must make the same calls on every agent"));
}

absl::Status Execution::verdict() const {
  if (failed_ || !std::ranges::all_of(agents_, &AgentState::finished)) return first_error_;
  const internal::JobProgress& first = agents_.front().progress;
  const auto agrees = [&](const AgentState& state) {
    return state.progress.position() == first.position() && state.progress.hash() == first.hash();
  };
  if (std::ranges::all_of(agents_, agrees)) return absl::OkStatus();
  return failure(v1::Error::DIVERGED, "the agents built different task graphs for job ", job_, " (",
                 positions(),
                 "): a routine must make the same calls, with the same arguments, on every agent");
}

bool Execution::only_failed_to_write() const {
  const auto agrees = [&](const AgentState& state) {
    return state.results_hash == first_report_.results_hash();
  };
  return failed_ && computed_ && std::ranges::all_of(agents_, agrees);
}

absl::StatusOr<std::map<std::string, std::shared_ptr<const Contents>>> Execution::adopt_outputs(
    StorageTable& storages, bool with_file_outputs) const {
  std::map outputs(first_report_.outputs().begin(), first_report_.outputs().end());
  if (with_file_outputs)
    outputs.insert(first_report_.file_outputs().begin(), first_report_.file_outputs().end());
  std::map<std::string, std::shared_ptr<const Contents>> adopted;
  for (const auto& [key, value] : outputs) {
    auto contents = storages.adopt(value);
    if (!contents.ok()) return contents.status();
    adopted[key] = *std::move(contents);
  }
  for (const auto& [id, bytes] : packed_bytes_) storages.measure(*storages.find(id), bytes);
  return adopted;
}

stored::Code Execution::code() const {
  stored::Code code = membership_.code();
  if (!first_report_.used_plugins()) code.clear_plugins();
  if (first_report_.used_team()) code.set_team_size(links_.agents());
  return code;
}

std::string Execution::positions() const {
  std::string text;
  for (std::size_t agent = 0; agent < std::min(agents_.size(), kMaxPositionsShown); ++agent) {
    const internal::JobProgress& progress = agents_[agent].progress;
    absl::StrAppend(&text, agent > 0 ? ", " : "", membership_.name_of(static_cast<AgentId>(agent)),
                    " at call ", progress.position(), " with hash ", absl::Hex(progress.hash()));
  }
  return agents_.size() > kMaxPositionsShown ? text + ", ..." : text;
}

void Execution::describe(v1::Job& job) const {
  job.set_tasks(0);
  job.set_flops(0);
  job.set_fabric_bytes(0);
  Index read = 0, written = 0;
  double seconds = 0;
  for (const AgentState& state : agents_) {
    job.set_tasks(job.tasks() + state.progress.tasks());
    job.set_flops(job.flops() + state.progress.flops());
    job.set_fabric_bytes(job.fabric_bytes() + state.progress.fabric_bytes());
    read += state.progress.paging().read_bytes();
    written += state.progress.paging().written_bytes();
    seconds = std::max(seconds, state.progress.paging().disk_seconds());
  }
  if (job.has_paging() || read + written > 0) {
    job.mutable_paging()->set_read_bytes(read);
    job.mutable_paging()->set_written_bytes(written);
    job.mutable_paging()->set_disk_seconds(seconds);
  }
  *job.mutable_scalars() = agents_.front().progress.scalars();
  job.set_replicated_bytes(replicated_bytes_);
}

void Execution::retire(bool commit, bool keep_file_outputs) {
  internal::DaemonMessage message;
  message.mutable_retire_job()->set_job(job_);
  message.mutable_retire_job()->set_commit(commit);
  message.mutable_retire_job()->set_keep_file_outputs(keep_file_outputs);
  links_.broadcast(message);
}

}  // namespace tileyard
