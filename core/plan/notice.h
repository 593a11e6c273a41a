// What the planners of one job tell each other. Notices may arrive in any order.
#pragma once

#include <cstdint>

#include "core/plan/flow_array.h"

namespace tileyard {

// Where a peer finds a tile. The planner only carries it.
struct RemoteAddress {
  std::uint64_t address = 0;
  std::uint64_t key = 0;
};

struct Notice {
  enum class Kind : std::uint32_t {  // NOLINT(performance-enum-size): leaves no padding on the wire
    ready,                           // owner to reader: this version is complete, at this address
    release,                         // reader to owner: I need this version no more
    grant,                           // owner to writer: nobody needs this version any more, so overwrite it
    written,                         // writer to owner: the next version is in place
    arrive,   // up the tree of agents: all before the fence has finished here and below
    proceed,  // down the tree: and everywhere else
  };

  Kind kind = Kind::ready;
  std::uint32_t tile = 0;
  ArrayId array{};
  std::uint64_t version = 0;
  RemoteAddress where;
  std::uint64_t run = 0;  // which job; for the transport to fill in
};

}  // namespace tileyard
