#pragma once

#include "daemon/durability/cluster_files.h"
#include "daemon/durability/spool_file.h"
#include "daemon/execution/batch_feed.h"
#include "daemon/execution/execution.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/job_record.h"

namespace tileyard {

// The tasks of a streamed job, and the client that sends them. Owned by the strand.
class JobStream {
 public:
  JobStream(Strand& strand, ClusterFiles& cluster_files, JobRecord& record, Wake wake)
      : strand_(strand),
        record_(record),
        feed_(std::make_shared<SpoolFile>(cluster_files, record.get().job(), record.get().batches()),
              spooled(), std::move(wake)) {}

  BatchFeed& feed() { return feed_; }
  const BatchFeed& feed() const { return feed_; }
  // Sends what `execution` wants, and notes in the record when the last batch is in the spool.
  absl::Status pump(Execution& execution) {
    absl::Status status = feed_.pump(execution);
    if (status.ok() && !spooled() && feed_.file()->written())
      record_.edit().set_batches(feed_.file()->records());
    return status;
  }
  // Whether the spool has been given all batches. It may have failed to keep them.
  bool spooled() const { return record_.get().batches() > 0; }
  // Whether the spool lacks some.
  bool at_risk() const { return !spooled() || !feed_.file()->status().ok(); }

  // For a stream that broke with an earlier daemon. `give_up` runs unless a client takes it over in `time`.
  void await_client(Seconds time, std::function<void()> give_up) {
    awaiting_client_ = strand_.after(time, [this, give_up = std::move(give_up)] {
      awaiting_client_ = {};
      give_up();
    });
  }
  // True, once, if a client is awaited.
  bool take_over() {
    const bool awaited = static_cast<bool>(awaiting_client_);
    awaiting_client_ = {};
    return awaited;
  }

 private:
  Strand& strand_;
  JobRecord& record_;
  BatchFeed feed_;
  Handle awaiting_client_;
};

}  // namespace tileyard
