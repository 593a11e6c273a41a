// The contents of the files that a job reads, as they were at its submission. A job that starts at once finds
// their checksums as it loads them. For one that has to wait, the agents read the files beforehand.
#pragma once

#include "core/disk/file_mark.h"
#include "daemon/durability/cluster_files.h"
#include "daemon/membership/agent_links.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"
#include "daemon/submissions/job_record.h"

namespace tileyard {

// It keeps what it learns in the job's record. Owned by the strand.
class JobFiles : private JobListener {
 public:
  // `wake` follows when it is no longer `reading`, and when a file has become known.
  JobFiles(Strand& strand, AgentLinks& links, ClusterFiles& cluster_files, JobRecord& record, Wake wake);
  JobFiles(const JobFiles&) = delete;
  JobFiles& operator=(const JobFiles&) = delete;
  ~JobFiles() override;

  void expect(const std::set<std::string>& paths);
  void take_survey(const internal::SurveyResult& survey);
  // For Submission.files.
  google::protobuf::Map<std::string, std::string> marks() const;
  // Whether each file so far has its checksums.
  bool known() const;

  // Has the agents read those that have none: now, or unless the job starts soon. They need a ready cluster.
  void read();
  void read_soon();
  bool reading() const { return !asked_.empty(); }
  // Why a file could not be read.
  const absl::Status& status() const { return status_; }
  // The job starts on the agents, or leaves them.
  void start_over();

 private:
  struct Parts {
    FileMark sum;
    std::set<AgentId> from;
  };

  void on_message(AgentId agent, internal::AgentMessage& message) override;
  absl::Status add(AgentId agent, const internal::FileChecksums& part);

  Strand& strand_;
  AgentLinks& links_;
  ClusterFiles& cluster_files_;
  JobRecord& record_;
  Wake wake_;
  std::map<std::string, Parts> parts_;
  std::set<std::string> asked_;  // and not answered yet
  absl::Status status_;
  Handle input_links_;
  Handle alarm_;
  Handle listening_;
};

}  // namespace tileyard
