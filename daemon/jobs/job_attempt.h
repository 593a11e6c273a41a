#pragma once

#include "daemon/arrays/named_arrays.h"
#include "daemon/durability/origins.h"
#include "daemon/execution/dispatcher.h"
#include "daemon/execution/execution.h"
#include "daemon/execution/survey.h"
#include "daemon/jobs/job_memory.h"
#include "daemon/jobs/job_outputs.h"
#include "daemon/membership/agent_links.h"
#include "daemon/membership/membership.h"
#include "daemon/memory/admission.h"
#include "daemon/memory/loader.h"
#include "daemon/memory/storage.h"
#include "daemon/rebuild/rebuilder.h"
#include "daemon/settings/settings.h"
#include "daemon/strand/handle.h"
#include "daemon/submissions/accepted_job.h"

namespace tileyard {

// One passage of a job through its phases: it waits for its inputs, is surveyed, waits for memory, runs, and
// hands over its outputs. It holds all that the job has on the agents. Destroy it only when they are quiet,
// or with its epoch. Owned by the strand.
class JobAttempt {
 public:
  struct Uses {
    const Settings& settings;
    Origins& origins;
    AgentLinks& links;
    const Membership& membership;
    Admission& admission;
    StorageTable& storages;
    Loader& loader;
    NamedArrays& arrays;
    const Dispatcher& dispatcher;
    Rebuilder& rebuilder;
  };

  enum class Phase : std::uint8_t { inputs, rebuild, survey, memory, loading, running, replies, done };

  // How a phase, or the whole attempt, stands. Any state but the first two ends the attempt, and has a cause.
  struct Outcome {
    enum class State : std::uint8_t {
      waiting,
      done,
      failed,
      input_held,  // by a paused job
      refused,     // before it ran, perhaps for something that this cluster lacks
      does_not_fit,
      outgrown,           // it has needed more memory than its survey found, and can page
      page_damaged,       // and it can start again
      snapshot_damaged,   // one of its files cannot be read
      snapshot_unusable,  // as after a change of the code
    };

    State state;
    absl::Status cause;
  };

  // Both must outlive it.
  JobAttempt(const Uses& uses, AcceptedJob& job) : uses_(uses), job_(job) {}

  // Goes on with the job where an earlier daemon has left it on the agents.
  void take_over(const internal::JobStanding& standing);
  // Goes as far as it can. Needs a ready cluster.
  Outcome advance();
  // Once it is done: the job takes effect. It may still have failed to write its files.
  absl::Status commit();

  Phase phase() const { return phase_; }
  // Null until the job is on the agents.
  Execution* execution() const { return execution_.get(); }
  // The storages of the inputs that the job has changed, in this attempt or before its snapshot.
  std::set<std::uint64_t> written() const;
  // Whether tiles are on their way that the snapshot is to fill. They must not pass for the array's, so the
  // job cannot end now. It is woken when they have come.
  bool loading_blank_inputs() const;

 private:
  // Each is done when its phase is over, having begun the next.
  Outcome advance_phase();
  Outcome await_inputs();
  Outcome await_rebuild();
  Outcome await_survey();
  Outcome await_memory();
  Outcome await_loading();
  Outcome await_agents();

  void start();
  void follow_agents();
  bool feed_agents();
  // False if the job's order has changed, so that it is surveyed again.
  bool settle_order(const JobSize& size);
  JobSize::Paging paging() const;
  std::optional<Outcome::State> reason_to_start_again(const absl::Status& verdict) const;
  Outcome take_outputs(absl::Status verdict);

  const Uses& uses_;
  AcceptedJob& job_;
  Phase phase_ = Phase::inputs;
  Handle work_;
  std::shared_ptr<RebuildOrder> rebuild_;
  std::unique_ptr<Survey> survey_;
  bool ordered_ = false;
  BytesByAgent held_open_;  // by streams, when it was sized
  std::optional<JobMemory> memory_;
  std::unique_ptr<Execution> execution_;
  std::optional<JobOutputs> outputs_;
};

}  // namespace tileyard
