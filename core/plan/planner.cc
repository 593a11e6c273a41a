// The half of the planner that follows events: notices, finished tasks and finished transfers.
#include "core/plan/planner.h"

#include <utility>

namespace tileyard {
namespace {

// Fences use a tree with agent 0 at its root.
constexpr std::int32_t kFanOut = 4;

std::int32_t first_child(AgentId agent) { return index_of(agent) * kFanOut + 1; }
AgentId parent(AgentId agent) { return AgentId{(index_of(agent) - 1) / kFanOut}; }

}  // namespace

Planner::Planner(Port& port, AgentId self, std::int32_t agents, const PlannerLimits& limits)
    : port_(port), self_(self), agents_(agents), limits_(limits), buffers_(port, limits.copy_bytes) {}

Planner::~Planner() {
  for (const Copy& copy : copies_.all()) {
    if (!copy.mapped && copy.data != nullptr) port_.free(copy.data, copy.bytes);
  }
  for (const auto& [id, array] : arrays_) free_tiles(*array);
}

bool Planner::quiet() const {
  return stopped_ ? running_ == 0 && transfers() == 0 : ended_ && in_window_ == 0 && dropping_ == 0;
}

std::vector<std::byte*> Planner::take_tiles(PlannedArray& array) {
  array.borrowed = true;
  std::vector<std::byte*> tiles;
  tiles.reserve(array.tiles.size());
  for (const TileState& state : array.tiles) tiles.push_back(state.data);
  return tiles;
}

void Planner::receive(AgentId from, const Notice& notice) {
  if (stopped_) return;
  bool expected = false;
  if (notice.kind == Notice::Kind::arrive) {
    expected = from != AgentId{0} && parent(from) == self_;
    ++arrivals_;
  } else if (notice.kind == Notice::Kind::proceed) {
    expected = fence_ == Fence::arrived;
    if (expected) pass_fence();
  } else if (static_cast<std::uint64_t>(notice.array) > arrays_added_) {
    early_[notice.array].emplace_back(from, notice);
    return;
  } else if (const auto found = arrays_.find(notice.array);
             found != arrays_.end() && notice.tile < found->second->tiles.size()) {
    Version* oldest = found->second->tiles[notice.tile].oldest;
    if (notice.kind == Notice::Kind::ready || notice.kind == Notice::Kind::grant) {
      expected = receive_offer(from, notice, *found->second);
    } else if (oldest != nullptr && oldest->own) {
      expected = receive_answer(from, notice, static_cast<Supply&>(*oldest));
    }
  }
  if (expected) return settle();
  fail(Port::Trouble::diverged,
       concat("agent ", index_of(from), " sent a notice that does not fit the task graph of agent ",
              index_of(self_), ", which is at call ", position_));
}

bool Planner::receive_offer(AgentId from, const Notice& notice, PlannedArray& array) {
  if (array.owner(notice.tile % array.tile_rows, notice.tile / array.tile_rows) != from || from == self_)
    return false;
  const bool exclusive = notice.kind == Notice::Kind::grant;
  Version* oldest = array.tiles[notice.tile].oldest;
  if (oldest == nullptr && array.dropped) return false;
  Copy& copy = oldest != nullptr ? static_cast<Copy&>(*oldest)
                                 : new_copy(array, notice.tile, notice.version, exclusive);
  if (copy.ready || copy.number != notice.version || copy.exclusive != exclusive) return false;
  copy.ready = true;
  copy.where = notice.where;
  if (copy.mapped) {
    copy.data = port_.map(copy);
    if (copy.data == nullptr) return false;
  }
  wake(copy);
  if (!copy.mapped && copy.claimed) buffers_.prefetch(copy);
  return true;
}

bool Planner::receive_answer(AgentId from, const Notice& notice, Supply& supply) {
  if (notice.kind == Notice::Kind::release) {
    if (!supply.ready || supply.holds == 0 || supply.number != notice.version ||
        std::ranges::find(supply.readers, from) == supply.readers.end())
      return false;
    unhold(supply);
    return true;
  }
  PlannedTask* grant = supply.granted;
  if (notice.kind != Notice::Kind::written || grant == nullptr || grant->place != from ||
      supply.number != notice.version + 1)
    return false;
  supply.granted = nullptr;
  complete(supply);
  if (--grant->pending == 0) leave_window(*grant);
  return true;
}

void Planner::finished(PlannedTask& task) {
  --running_;
  if (stopped_) return;
  if (task.armed) buffers_.disarm(task);
  for (const Access& access : task.accesses) {
    Version& version = *access.version;
    if (access.written && version.own)
      complete(static_cast<Supply&>(version));
    else if (!access.written || static_cast<Copy&>(version).mapped)
      unhold(version);  // else after its write-back
  }
  leave_window(task);
  settle();
}

void Planner::transferred(Copy& copy) {
  const bool written_back = copy.loaded;
  buffers_.transferred(copy);
  if (stopped_) return;
  if (written_back)
    unhold(copy);
  else
    wake(copy);
  settle();
}

void Planner::advance(PlannedTask& task) {
  if (task.grant) {
    task.pending = static_cast<std::int32_t>(task.accesses.size());
    for (const Access& access : task.accesses) {
      static_cast<Supply&>(*access.version).granted = &task;
      offer(Notice::Kind::grant, task.place, *access.version, access.version->number - 1);
    }
  } else if (task.needs_buffers && !task.armed) {
    buffers_.enqueue(task);
  } else {
    run(task);
  }
}

void Planner::run(PlannedTask& task) {
  if (task.uses_copies) {
    for (Access& access : task.accesses) {
      if (!access.version->own) access.data = static_cast<const Copy&>(*access.version).data;
    }
  }
  ++running_;
  port_.run(task);
}

void Planner::wake(Version& version) {
  for (Access* waiter = std::exchange(version.waiters, nullptr); waiter != nullptr;) {
    satisfy(*std::exchange(waiter, waiter->next_waiter)->task);
  }
}

void Planner::complete(Supply& supply) {
  supply.ready = true;
  for (const AgentId reader : supply.readers) offer(Notice::Kind::ready, reader, supply, supply.number);
  wake(supply);
  unhold(supply);
}

void Planner::close(Version& version) {
  version.open = false;
  if (version.holds == 0) retire(version);
}

// Versions of a tile retire in order, because each is ready only after the one before has retired everywhere.
void Planner::retire(Version& version) {
  PlannedArray& array = *version.array;
  TileState& state = array.tiles[version.tile];
  state.oldest = version.next;
  if (state.oldest == nullptr) state.newest = nullptr;
  if (--array.versions == 0 && array.dropped) spent_.push_back(&array);

  if (version.own) {
    auto& supply = static_cast<Supply&>(version);
    supply.readers.clear();
    if (supply.next_writer != nullptr) satisfy(*std::exchange(supply.next_writer, nullptr));
    supplies_.give_back(supply);
  } else {
    auto& copy = static_cast<Copy&>(version);
    buffers_.evict(copy);
    port_.send(copy.owner, {copy.exclusive ? Notice::Kind::written : Notice::Kind::release, copy.tile,
                            array.id(), copy.number});
    copies_.give_back(copy);
  }
}

void Planner::leave_window(PlannedTask& task) {
  --in_window_;
  port_.delete_task(task);
}

void Planner::offer(Notice::Kind kind, AgentId to, const Version& version, std::uint64_t number) {
  port_.send(to, {kind, version.tile, version.array->id(), number,
                  port_.expose(to, version.array->tiles[version.tile].data)});
}

void Planner::settle_slowly() {
  if (stopped_) return;
  for (PlannedArray* array : spent_) {
    --dropping_;
    if (array->kept || array->borrowed) continue;
    array_bytes_ -= array->bytes;
    free_tiles(*array);
    arrays_.erase(array->id());
  }
  spent_.clear();

  if (!buffers_.arm_waiting(runnable_)) {
    return fail(Port::Trouble::out_of_memory,
                concat("agent ", index_of(self_),
                       " has no room for the tiles that one task needs from other agents"));
  }
  for (PlannedTask* task : runnable_) run(*task);
  runnable_.clear();

  const std::int32_t children = std::clamp(agents_ - first_child(self_), 0, kFanOut);
  if (fence_ != Fence::draining || in_window_ > 0 || arrivals_ < children) return;
  arrivals_ = 0;
  fence_ = Fence::arrived;
  if (self_ == AgentId{0})
    pass_fence();
  else
    port_.send(parent(self_), {Notice::Kind::arrive});
}

void Planner::pass_fence() {
  fence_ = Fence::none;
  for (std::int32_t child = first_child(self_); child < std::min(agents_, first_child(self_) + kFanOut);
       ++child) {
    port_.send(AgentId{child}, {Notice::Kind::proceed});
  }
}

void Planner::free_tiles(PlannedArray& array) {
  if (array.borrowed) return;
  array.layout().for_each_tile([&](Index i, Index j) {
    if (std::byte* data = array.tiles[array.tile_at(i, j)].data)
      port_.free(data, array.layout().tile_bytes(i, j));
  });
}

void Planner::fail(Port::Trouble trouble, const std::string& message) {
  if (std::exchange(stopped_, true)) return;
  port_.fail(trouble, message);
}

}  // namespace tileyard
