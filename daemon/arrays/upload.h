// Creates an array on the agents, and deals a client's blocks and entries out to the owners of their tiles.
#pragma once

#include <tileyard/v1/tileyard.pb.h>

#include <optional>

#include "core/layout/rectangle.h"
#include "daemon/membership/agent_links.h"
#include "daemon/memory/storage.h"
#include "daemon/strand/wake.h"

namespace tileyard {

// Tells a complex symmetric matrix from a Hermitian one, and from one triangle with anything in the other.
// The elements come in any order and are not kept. So the imaginary parts of each triangle are added up, with
// scattered weights that an element shares with its mirror image, and the two sums are compared.
class SymmetryWatch {
 public:
  explicit SymmetryWatch(ElementType type);

  // `element` need not be aligned.
  void see(Index row, Index col, const char* element);
  absl::Status verdict() const;

 private:
  bool single_;
  double tolerance_;
  std::optional<Index> complex_on_diagonal_;
  long double below_ = 0;
  long double above_ = 0;
  long double squares_ = 0;  // of the magnitudes of the elements that went into `below_`
};

// The caller bounds memory by storing more only while `has_room`. Owned by the strand.
class Upload {
 public:
  // `contents` is one new array with this layout. `wake` follows each block, or set of entries, that the
  // agents have stored.
  Upload(AgentLinks& links, std::shared_ptr<const Contents> contents, const Layout& layout, Wake wake);

  // Stores the block and the entries, and may empty them. It checks every index and length, and leaves out
  // what lies outside the stored triangle.
  absl::Status take(v1::UploadArrayRequest& request);

  // Once all is taken: whether the array's structure would make another matrix of what the client sent.
  absl::Status check_structure() const { return watch_ ? watch_->verdict() : absl::OkStatus(); }

  bool has_room() const;
  // Whether the agents have done all that was sent.
  bool settled() const { return progress_->sends_due == 0; }
  // The first error of an agent.
  const absl::Status& status() const { return progress_->status; }
  const std::shared_ptr<const Contents>& contents() const { return progress_->contents; }

 private:
  // The replies that are due own it, so the tiles are not dropped before they are written.
  struct Progress {
    std::shared_ptr<const Contents> contents;
    Wake wake;
    std::size_t sends_due = 0;
    absl::Status status;
  };
  using Requests = std::map<AgentId, internal::DataRequest>;  // kEveryAgent stands for all

  absl::Status store(v1::Block& block);
  absl::Status add(const v1::Entries& entries);
  void send(Requests& requests);

  AgentLinks& links_;
  Layout layout_;
  std::optional<SymmetryWatch> watch_;  // of a Hermitian array
  std::shared_ptr<Progress> progress_;
};

}  // namespace tileyard
