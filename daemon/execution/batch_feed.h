// The batches of a streamed job: from the client to the spool and the agents, and after a restart of the job
// from the spool to the agents again. After a restart of the daemon the client sends them all once more, and
// those that the agents have already go only to the spool.
#pragma once

#include "daemon/durability/spool_file.h"
#include "daemon/execution/execution.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Owned by the strand.
class BatchFeed {
 public:
  // `file` has all of the job's batches if it is `closed`, and otherwise none. `wake` asks for `pump`.
  BatchFeed(std::shared_ptr<SpoolFile> file, bool closed, Wake wake)
      : file_(std::move(file)), closed_(closed), next_(file_->records()), wake_(std::move(wake)) {}

  // One batch from the client can wait here.
  bool has_room() const { return !waiting_; }
  void add(internal::Batch batch) { waiting_ = std::move(batch); }

  // For an execution that needs the batches from `first` on.
  void rewind(std::int64_t first) {
    next_ = first;
    reader_.reset();
  }
  // Sends as many as `execution` wants.
  absl::Status pump(Execution& execution);

  // Whether the last has been spooled.
  bool closed() const { return closed_; }
  const std::shared_ptr<SpoolFile>& file() const { return file_; }

 private:
  std::shared_ptr<SpoolFile> file_;
  bool closed_;
  std::int64_t next_;
  Wake wake_;
  std::optional<internal::Batch> waiting_;
  std::optional<SpoolReader> reader_;
};

}  // namespace tileyard
