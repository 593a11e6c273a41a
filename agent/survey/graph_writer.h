// A job's task graph in the DOT language, coloured by agent.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>

#include "core/plan/call.h"

namespace tileyard {

// A solid edge carries a tile from its writer; a dashed one holds a writer back until a reader has finished.
class GraphWriter {
 public:
  static constexpr Index kMaxTasks = 100'000;

  // False if there are too many tasks.
  bool add(std::string_view label, const Call& call, AgentId place);
  std::string dot() const;

 private:
  struct TileHistory {
    Index writer = -1;
    std::vector<Index> readers;  // since that write
  };

  Index tasks_ = 0;
  std::string body_;
  absl::flat_hash_map<std::tuple<ArrayId, Index, Index>, TileHistory> tiles_;
};

}  // namespace tileyard
