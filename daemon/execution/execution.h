// A job on the agents, from StartJob until every agent has reported it quiet.
#pragma once

#include <set>

#include "daemon/durability/cluster_record.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/execution/job_size.h"
#include "daemon/execution/steering.h"
#include "daemon/membership/agent_links.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

struct Trace {
  std::vector<v1::TraceChunk> chunks;
  std::size_t bytes = 0;
};

// Collects the progress and the reports of the agents, and notices if they disagree or are stuck. Owned by
// the strand.
class Execution : private JobListener {
 public:
  // `wake` follows progress, room for a batch, and quiet.
  Execution(AgentLinks& links, const Membership& membership, JournalWriter& journal, ClusterRecord& record,
            std::int64_t job, Wake wake, Steering::Record record_steer);
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;

  // Sends `start` to each agent with its own byte counts. Do not call it for a job that is on them already.
  void start(internal::StartJob start, const JobSize& size, const BytesByAgent& slack);
  // While its snapshot is being written, the job stands still without being taken for stuck.
  void set_saving(bool saving) { saving_ = saving; }
  bool saving() const { return saving_; }
  // The job succeeds all the same if every agent has finished it before hearing of this.
  void stop(const absl::Status& reason);
  // Whether the agents have yet to be sent the last batch. `start` sets it.
  bool stream_open() const { return stream_open_; }
  void set_stream_open(bool open) { stream_open_ = open; }
  // At most a few batches are ahead of the slowest agent.
  bool wants_batch() const;
  void send(internal::Batch batch);
  Steering& steering() { return steering_; }
  // Fills in the counters and scalars.
  void describe(v1::Job& job) const;

  bool quiet() const { return reports_due_ == 0; }
  // The rest needs `quiet`.
  absl::Status verdict() const;
  // Whether it has failed only while it wrote the files of its outputs, which are whole.
  bool only_failed_to_write() const;
  internal::JobFailure::Snapshot snapshot_fault() const { return snapshot_fault_; }
  bool met_damaged_page() const { return damaged_page_; }
  // As the first agent reported them.
  const internal::JobReport& report() const { return first_report_; }
  // Takes them into the table.
  absl::StatusOr<std::map<std::string, std::shared_ptr<const Contents>>> adopt_outputs(
      StorageTable& storages, bool with_file_outputs) const;
  // What its results depend on.
  stored::Code code() const;
  const std::set<std::uint64_t>& written() const { return written_; }
  const std::set<std::string>& given_up() const { return given_up_; }
  Trace take_trace() { return std::move(trace_); }
  void retire(bool commit, bool keep_file_outputs = false);

 private:
  struct AgentState {
    internal::JobProgress progress;
    bool heard = false;  // in this round of heartbeats
    bool reported = false;
    bool finished = false;
    std::uint64_t results_hash = 0;
    std::int64_t batches_taken = 0;
  };

  void on_message(AgentId agent, internal::AgentMessage& message) override;
  void on_progress(AgentId agent, internal::JobProgress& progress) override;
  void take_report(AgentId agent, internal::JobReport& report);
  void take_trace_chunk(AgentId agent, v1::TraceChunk& chunk);
  void end_round();
  void fail(const absl::Status& error);
  std::int64_t batches_ahead() const;
  std::string positions() const;

  ClusterRecord& record_;
  AgentLinks& links_;
  const Membership& membership_;
  std::int64_t job_;
  Wake wake_;
  std::vector<AgentState> agents_;
  std::int32_t reports_due_;
  std::int32_t heartbeats_due_;
  std::vector<std::int64_t> last_counts_;
  int still_rounds_ = 0;
  bool stream_open_ = false;
  bool saving_ = false;
  std::int64_t batches_sent_ = 0;
  std::int64_t replicated_bytes_ = 0;
  absl::Status first_error_;  // or the reason to stop
  bool failed_ = false;
  internal::JobFailure::Snapshot snapshot_fault_ = internal::JobFailure::SOUND;
  internal::JobReport first_report_;
  bool computed_ = false;
  bool damaged_page_ = false;
  std::map<std::uint64_t, Index> packed_bytes_;
  std::set<std::uint64_t> written_;
  std::set<std::string> given_up_;
  Trace trace_;
  Steering steering_;
  Handle listening_;
};

}  // namespace tileyard
