// Creates an array on the agents, and deals a client's blocks and entries out to the owners of their tiles.
#pragma once

#include <tileyard/v1/tileyard.pb.h>

#include "core/layout/rectangle.h"
#include "daemon/state/storage.h"

namespace tileyard {

// The caller bounds memory by storing more only while `has_room`. Owned by the strand.
class Upload {
 public:
  // `contents` is one new array with this layout. `wake` follows each step that the agents complete.
  Upload(AgentLinks& links, std::shared_ptr<const Contents> contents, const Layout& layout, Wake wake);

  // Stores the block and the entries, and may empty them. It checks every index and length, and leaves out
  // what lies outside the stored triangle.
  absl::Status take(v1::UploadArrayRequest& request);

  bool has_room() const;
  // Whether the agents have done all that was sent.
  bool settled() const { return progress_->steps_due == 0; }
  // The first error of an agent.
  const absl::Status& status() const { return progress_->status; }
  const std::shared_ptr<const Contents>& contents() const { return progress_->contents; }

 private:
  // The replies that are due own it, so the tiles are not dropped before they are written.
  struct Progress {
    std::shared_ptr<const Contents> contents;
    Wake wake;
    std::size_t steps_due = 0;
    absl::Status status;
  };
  using Requests = std::map<AgentId, internal::DataRequest>;  // kEveryAgent stands for all

  absl::Status store(v1::Block& block);
  absl::Status add(const v1::Entries& entries);
  void send(Requests& requests);

  AgentLinks& links_;
  Layout layout_;
  std::shared_ptr<Progress> progress_;
};

}  // namespace tileyard
