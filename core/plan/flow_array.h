// An array as one job's flow knows it.
#pragma once

#include <array>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/layout/layout.h"

namespace tileyard {

// Counts a job's arrays from 1 in the order of the flow, so it means the same on every agent.
enum class ArrayId : std::uint64_t {};

// Its ty_array is the handle that routines hold. It belongs to whoever expands the flow.
class FlowArray : public ty_array {
 public:
  FlowArray(ArrayId id, const Layout& layout, std::string_view label);
  FlowArray(const FlowArray&) = delete;
  FlowArray& operator=(const FlowArray&) = delete;

  static FlowArray& of(const ty_array* handle) {
    return *static_cast<FlowArray*>(const_cast<ty_array*>(handle));
  }

  ArrayId id() const { return id_; }
  // As created: `relabel` changes neither the stored tiles nor their owners.
  const Layout& layout() const { return layout_; }
  // The tile's owner in the low half, and in the high half a hash of the array and the place in it.
  std::uint64_t key(Index i, Index j) const { return row_part_[i] + col_part_[j]; }
  static AgentId owner_in(std::uint64_t key) { return AgentId{static_cast<std::int32_t>(key)}; }
  // Layout::owner without a division.
  AgentId owner(Index i, Index j) const { return owner_in(key(i, j)); }

  // An unchanging copy of the present description, which lasts as long as the array. Tasks hold these.
  const ty_array* description() const { return description_; }
  void relabel(Structure new_structure, std::int32_t new_dimensions, std::string_view label);

  // Where the tiles of a view lie. Calls reach the planner with those of `whole`, which is no view.
  struct View {
    FlowArray* whole = nullptr;
    Index row = 0, col = 0;
  };
  const View& view() const { return view_; }
  // A view with one reference. It lasts as long as this array, since tasks hold its description.
  FlowArray& add_view(Index row, Index col, const Layout& layout, std::string_view label);

  std::int32_t references = 1;
  bool writable = true;
  bool written = false;  // by some task expanded so far that runs here or writes a tile of this agent

 private:
  struct Description {
    ty_array info;
    std::string name;
  };

  ArrayId id_;
  Layout layout_;
  std::vector<std::uint64_t> row_part_;
  std::vector<std::uint64_t> col_part_;
  View view_;
  std::multimap<std::array<Index, 4>, std::unique_ptr<FlowArray>> views_;  // by place and size
  std::list<Description> descriptions_;
  const ty_array* description_ = nullptr;
};

}  // namespace tileyard
