// What a job does to the named arrays. It is promised on submission, so that later arrivals wait for it, and
// settled when the job ends.
#pragma once

#include <tileyard/v1/job.pb.h>

#include "daemon/arrays/named_arrays.h"
#include "daemon/memory/storage.h"
#include "daemon/submissions/inputs.h"

namespace tileyard {

// By key in the workflow.
using Outputs = std::map<std::string, std::shared_ptr<const Contents>>;

// Its owner must call `commit` or `fail`, once. Owned by the strand.
class Effects {
 public:
  // Whether the workflow's outputs can be kept.
  static absl::Status check(const NamedArrays& arrays, const v1::Workflow& workflow);
  // Removes the consumed names, and promises the others. `written` holds texts of `use`.
  Effects(NamedArrays& arrays, const v1::Workflow& workflow, const Inputs& inputs,
          const std::set<std::string>& written);
  // Takes over the promises that an earlier daemon made.
  Effects(NamedArrays& arrays, const stored::Request& request, const NamedArrays::Versions& versions);
  void record(stored::Request& request) const;

  // The names of the inputs that no one else may use while the job runs.
  const std::set<std::string>& exclusive() const { return exclusive_; }
  // Shows the shapes that a survey found, by key, on the pending arrays.
  void foresee(const google::protobuf::Map<std::string, v1::Layout>& layouts);

  // With 0, the job is not paused.
  void mark_paused(std::int64_t job);

  // `outputs` has every key with `keep`. `given_up` holds texts of `use`. Fills in the job's `kept`.
  void commit(const Inputs& inputs, const Outputs& outputs, const std::set<std::string>& given_up,
              v1::Job& job);
  // The inputs get their names back, but for those with `spoilt` storage, which the job has changed for good.
  void fail(const Inputs& inputs, const absl::Status& cause, const std::set<std::uint64_t>& spoilt,
            std::int64_t job);

 private:
  NamedArrays& arrays_;
  std::set<std::string> exclusive_;
  std::map<std::string, std::shared_ptr<ArrayVersion>> changed_;  // inputs after the job, by name
  std::map<std::string, std::shared_ptr<ArrayVersion>> kept_;     // by key
};

}  // namespace tileyard
