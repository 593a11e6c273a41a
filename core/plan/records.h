// The planner's graph: tasks, and the tile versions that they wait on.
#pragma once

#include <boost/container/small_vector.hpp>
#include <boost/intrusive/list_hook.hpp>

#include "core/plan/flow_array.h"
#include "core/plan/notice.h"

namespace tileyard {

struct PlannedArray;
struct PlannedTask;
struct TileState;
struct Version;

// One tile of one task.
struct Access {
  PlannedTask* task;
  Version* version;  // the one read; or the one written, or for another agent's tile overwritten
  Access* next_waiter;
  std::byte* data;      // set by the time that the task is ready
  std::uint64_t stamp;  // of the version read; 0 if the tile is written
  bool written;
};

// Of two tasks that are ready, the greater runs first.
struct Urgency {
  Index priority;
  std::uint64_t number;

  bool operator<(const Urgency& other) const {
    return priority != other.priority ? priority < other.priority : number > other.number;
  }
};

// A call in the window. It either runs here, or is a grant: it runs elsewhere and writes tiles of this agent.
struct PlannedTask {
  std::uint64_t number = 0;  // its position in the flow
  Index priority = 0;
  std::int32_t pending = 0;  // things that it waits for in its present stage
  AgentId place{};
  bool grant = false;
  bool uses_copies = false;    // some tile is another agent's
  bool needs_buffers = false;  // some tile comes over the fabric
  bool armed = false;          // and it has them
  bool stays = false;          // its call names a place, so it is not lent
  bool borrowed = false;       // it is a task of the agent at `place`
  // Every tile of every operand, in order. For a grant, only those of this agent that it writes.
  boost::container::small_vector<Access, 3> accesses;

  Urgency urgency() const { return {priority, number}; }
  bool more_urgent_than(const PlannedTask& other) const { return other.urgency() < urgency(); }
};

// One version of one tile, for as long as this agent has a part in it.
struct Version {
  PlannedArray* array = nullptr;  // null for a tile of a borrowed task
  std::uint32_t tile = 0;
  std::int32_t holds = 0;  // who still needs it
  std::uint64_t mark = 0;  // of a copy or a grant, as in Notice
  std::uint64_t stamp = 0;
  Access* waiters = nullptr;
  Version* next = nullptr;  // of the same tile
  bool own = false;         // a Supply; otherwise a Copy
  bool ready = false;       // complete, or for a copy, offered by its owner
  bool open = false;        // later calls may still read it
};

// A version of this agent's tile. Its writer, its readers here and each agent that it is supplied to hold it.
struct Supply : Version {
  struct Reader {
    AgentId agent;
    std::uint64_t mark;
  };

  TileState* state = nullptr;
  PlannedTask* next_writer = nullptr;
  PlannedTask* granted = nullptr;  // while another agent is writing it
  // Elsewhere. The first are those that have asked where to fetch it, in that order.
  boost::container::small_vector<Reader, 1> readers;
  std::size_t askers = 0;
};

// A version of another agent's tile, held by the tasks here that use it.
struct Copy : Version,
              boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  AgentId owner{};
  AgentId source{};  // of the transfer under way: the owner, or a relay
  RemoteAddress where, at_source;
  Index bytes = 0;
  std::byte* data = nullptr;  // the owner's own memory if `mapped`; otherwise a buffer, or null
  std::int32_t pins = 0;      // armed tasks and transfers that use the buffer
  bool mapped = false;
  bool loaded = false;
  bool fetched = false;    // at some time; its buffer may have gone since
  bool claimed = false;    // the flow here has got to it; an offer can come sooner
  bool exclusive = false;  // to be overwritten by a task here
  bool blank = false;      // without being read
  bool crowded = false;    // its owner is to be asked before it is fetched
};

}  // namespace tileyard
