#pragma once

#include "daemon/durability/cluster_record.h"
#include "daemon/durability/journal_writer.h"
#include "daemon/execution/execution.h"
#include "daemon/execution/job_size.h"
#include "daemon/execution/steering.h"
#include "daemon/execution/survey.h"
#include "daemon/membership/agent_links.h"
#include "daemon/membership/membership.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Puts jobs on the agents of the present epoch, be they new or repeated by a rebuild. Owned by the strand.
class Dispatcher {
 public:
  Dispatcher(AgentLinks& links, const Membership& membership, JournalWriter& journal, ClusterRecord& record)
      : links_(links), membership_(membership), journal_(journal), record_(record) {}

  // Asks for the size of a job that is to run.
  std::unique_ptr<Survey> survey(const internal::Submission& submission, Wake on_result) const {
    return std::make_unique<Survey>(links_, submission, false, std::move(on_result));
  }
  JobSize size_of(const v1::Estimate& estimate, const BytesByAgent& input_bytes, JobSize::Paging paging,
                  const BytesByAgent& held_open = {}) const {
    return {estimate, input_bytes, membership_, paging, held_open};
  }
  // The caller starts it, unless the job is on the agents already.
  std::unique_ptr<Execution> follow(std::int64_t job, Wake wake,
                                    Steering::Record record_steer = nullptr) const {
    return std::make_unique<Execution>(links_, membership_, journal_, record_, job, std::move(wake),
                                       std::move(record_steer));
  }

 private:
  AgentLinks& links_;
  const Membership& membership_;
  JournalWriter& journal_;
  ClusterRecord& record_;
};

}  // namespace tileyard
