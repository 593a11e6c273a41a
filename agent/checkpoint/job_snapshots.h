// A running job's tiles and its place in the flow: written to tile files, and read back into a new run.
#pragma once

#include "agent/checkpoint/stored_arrays.h"
#include "agent/checkpoint/tile_index.pb.h"
#include "agent/executor/job_flow.h"

namespace tileyard {

// An input that the job has not changed is left out. The answer is the same on every agent.
bool in_snapshot(const PlannedArray& array);

// How far a workflow has got, in its own terms.
struct WorkflowMark {
  Index iterations = 0;
  Index batches = 0;  // of a stream that it is done with
  std::uint64_t steps_before_batch = 0;
  Index tasks_before_batch = 0;
};

// Writes the snapshots of one run of a job. A tile that has not changed stays in the file that has it, unless
// little else of that file is still needed. One snapshot at a time.
class SnapshotWriter {
 public:
  struct Request {
    std::int64_t id = 0;
    std::int64_t base = 0;  // the request whose files may be built on, or 0
    std::string prefix;
  };
  // With an empty `error`, the snapshot is on disk. It runs on a thread of its own.
  using Done = std::function<void(const SavedFiles& files, const std::string& error)>;
  static constexpr const char* kStopped = "the job has stopped";

  // On the flow's stack, at a cut. Returns once the tiles may change again, which is before they are on disk.
  void write(JobFlow& flow, const Request& request, const WorkflowMark& mark, Done done);

 private:
  struct Snapshot;
  struct Draft;

  std::int64_t serial_ = 0;
  // The last base, and the one written since: the daemon may have kept either.
  std::map<std::int64_t, std::shared_ptr<Snapshot>> known_;
};

// A snapshot to go on from.
class SnapshotReader {
 public:
  // Reads where it was taken. `use` is as for SharedReads::Reader. Throws Error.
  SnapshotReader(SharedReads& reads, std::int64_t use, const std::vector<std::string>& paths);

  const WorkflowMark& mark() const { return mark_; }
  // Before the program runs: has it skip to the snapshot's step, and read the tiles there.
  void resume(JobFlow& flow) const;

 private:
  void restore(JobFlow& flow) const;

  SharedReads& reads_;
  std::int64_t use_;
  std::vector<std::string> paths_;
  tile_file::FlowRecord record_;
  WorkflowMark mark_;
};

}  // namespace tileyard
