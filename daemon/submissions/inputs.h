// The kept arrays that a workflow uses, bound when it arrives and pinned until it is over.
#pragma once

#include <set>

#include "daemon/arrays/named_arrays.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Owned by the strand.
class Inputs {
 public:
  static absl::StatusOr<Inputs> bind(const NamedArrays& arrays, const v1::Workflow& workflow);
  static Inputs restore(const stored::Request& request, const NamedArrays::Versions& versions);
  void record(stored::Request& request) const;

  // What is still awaited, in words, or nothing. `wake` follows a change. An input in `exclusive` also waits
  // for all who were bound to it earlier. A failed input gives its error, and so does one that a paused job
  // holds.
  absl::StatusOr<std::string> awaited(const std::set<std::string>& exclusive, const Wake& wake) const;

  // Needs nothing to be awaited.
  absl::Status fill(internal::Submission& submission) const;
  // Those that the workflow uses, of the inputs that exist; with `names`, only of these.
  StorageList storages(const std::set<std::string>* names = nullptr) const;

  // Why one of them, unless it is `spared`, could not be brought back.
  absl::Status loss(const std::set<std::uint64_t>& spared) const;
  // Whether a paused job holds one of them, as `awaited` finds.
  absl::Status check_not_paused(const std::set<std::string>& exclusive) const;
  std::set<std::int64_t> paused_holders(const std::set<std::string>& exclusive) const;
  void mark_paused(std::int64_t job, bool paused) const;

  bool has(const std::string& name) const { return by_name_.contains(name); }
  const ArrayVersion& version(const std::string& name) const { return *share(name); }
  const std::shared_ptr<ArrayVersion>& share(const std::string& name) const {
    return by_name_.at(name).version;
  }

 private:
  struct Input {
    std::shared_ptr<ArrayVersion> version;
    Handle pin;
  };

  std::map<std::string, Input> by_name_;
  std::map<std::string, ArrayPath> uses_;
};

// `status`, with the workflow's name and `line` in front if the line is known.
absl::Status located(const absl::Status& status, const v1::Workflow& workflow, std::int32_t line);

}  // namespace tileyard
