// The outputs that ride in a job's reply.
#pragma once

#include <list>

#include "daemon/arrays/download.h"
#include "daemon/membership/agent_links.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/effects.h"

namespace tileyard {

// Downloads them. A record gives one result for each of its arrays, as "KEY.FIELD". Owned by the strand.
class Replies {
 public:
  using Results = google::protobuf::Map<std::string, v1::InlineArray>;

  // Whether arrays with these layouts, by key, are small enough for those of them that have `reply`.
  static absl::Status check_size(const v1::Workflow& workflow,
                                 const std::vector<std::pair<std::string, v1::Layout>>& layouts);

  // `wake` follows each arrival.
  Replies(AgentLinks& links, const v1::Workflow& workflow, const Outputs& outputs, const Wake& wake);

  // Takes in what has arrived. True once the results are complete.
  absl::StatusOr<bool> collect();
  Results& results() { return results_; }

 private:
  std::list<std::pair<std::string, Download>> downloads_;
  Results results_;
};

}  // namespace tileyard
