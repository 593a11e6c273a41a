// The half of the planner that follows the flow: it turns arrays and calls into versions and tasks.
#include <utility>

#include "core/byte_count.h"
#include "core/plan/planner.h"

namespace tileyard {
namespace {

// Waits, if need be, for a version that the access then holds.
void hold(Version& version, Access& access) {
  access.version = &version;
  if (!access.written) access.stamp = version.stamp;
  ++version.holds;
  if (version.ready) return;
  access.next_waiter = std::exchange(version.waiters, &access);
  ++access.task->pending;
}

bool writes_tile_of(AgentId agent, const Call& call) {
  bool found = false;
  for (const Operand& operand : call.operands) {
    if (operand.written)
      operand.for_each_tile([&](Index i, Index j) { found |= operand.array->owner(i, j) == agent; });
  }
  return found;
}

// The usual call, which can have no fault and needs no grant: single tiles, of which it writes only the last.
bool is_plain(const Call& call) {
  if (call.operands.empty() || call.place) return false;
  const Operand& last = call.operands.back();
  for (const Operand& o : call.operands) {
    if (o.rows != 1 || o.cols != 1 || !o.first_stored()) return false;
    if (&o != &last && (o.written || (o.array == last.array && o.row == last.row && o.col == last.col)))
      return false;
  }
  return last.written && last.array->writable && !last.array->layout().replicated();
}

}  // namespace

PlannedArray& Planner::add_array(const Layout& layout, std::string_view name) {
  const auto id = static_cast<ArrayId>(++arrays_added_);
  const ty_array& a = layout.info();
  for (const Index part : {a.rows, a.cols, a.tile_height, a.tile_width, Index{a.type}, Index{a.structure}})
    record(part);
  for (const std::int32_t part : {a.distribution, a.grid_rows, a.grid_cols}) record_aside(part);
  return *(arrays_[id] = std::make_unique<PlannedArray>(id, layout, name));
}

void Planner::receive_early(const PlannedArray& array) {
  const auto notices = early_.extract(array.id());
  if (notices.empty()) return;
  for (const auto& [from, notice] : notices.mapped()) receive(from, notice);
}

PlannedArray* Planner::create(const Layout& layout, std::string_view name) {
  PlannedArray& array = add_array(layout, name);
  Index missing = 0;
  layout.for_each_tile([&](Index i, Index j) {
    if (!layout.holds(self_, i, j)) return;
    const Index bytes = layout.tile_bytes(i, j);
    std::byte* data = missing == 0 ? port_.allocate(bytes) : nullptr;
    array.tiles[array.tile_at(i, j)].data = data;
    (data != nullptr ? array.bytes : missing) += bytes;
  });
  array_bytes_ += array.bytes;
  if (missing > 0) {
    fail(Port::Trouble::out_of_memory,
         concat(name, " needs ", format_bytes(static_cast<double>(array.bytes + missing)), " on agent ",
                index_of(self_), ", which has only ", format_bytes(static_cast<double>(array.bytes)),
                " free"));
    return nullptr;
  }
  receive_early(array);
  return &array;
}

PlannedArray& Planner::borrow(const Layout& layout, std::string_view name,
                              std::span<std::byte* const> tiles) {
  PlannedArray& array = add_array(layout, name);
  array.borrowed = true;
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) array.tiles[tile].data = tiles[tile];
  receive_early(array);
  return array;
}

void Planner::drop(PlannedArray& array) {
  if (stopped_ || array.dropped) return;
  record_aside(static_cast<std::uint64_t>(array.id()));
  for (const TileState& state : array.tiles) {
    if (state.newest != nullptr && state.newest->open) close(*state.newest);
  }
  array.dropped = true;
  ++dropping_;
  if (array.versions == 0) spent_.push_back(&array);
  settle();
}

void Planner::end() {
  std::vector<ArrayId> ids;
  ids.reserve(arrays_.size());
  for (const auto& [id, array] : arrays_) {
    if (!array->dropped) ids.push_back(id);
  }
  std::ranges::sort(ids);
  for (const ArrayId id : ids) drop(*arrays_.at(id));
  ended_ = true;
}

void Planner::fence() {
  record_aside(~position_);
  fence_ = Fence::draining;
  settle();
}

void Planner::record_call(const Call& call) {
  std::uint64_t digest = call.kernel;
  for (const Operand& operand : call.operands) digest = digest_with(digest, operand);
  record(digest);
  ++position_;
}

bool Planner::submit(const Call& call) {
  if (stopped_) return true;
  AgentId place{};
  bool grants = false;
  if (is_plain(call)) [[likely]] {
    const Operand& written = call.operands.back();
    place = written.array->owner(written.row, written.col);
  } else {
    const std::optional<AgentId> found = place_of(call);
    place = found.value_or(self_);
    grants = found && writes_tile_of(self_, call);
    if (!found || ((grants || place == self_ || place == kEveryAgent) && repeats_written_tile(call))) {
      fail(Port::Trouble::bad_call, fault_of(call));
      return true;
    }
  }
  const bool local = place == self_ || place == kEveryAgent;
  PlannedTask* task = nullptr;
  if (local || grants) {
    if (in_window_ >= window_) return false;
    task = port_.new_task(!local);
    if (task == nullptr) {
      stop();
      return true;
    }
    task->number = position_;
    task->priority = call.priority;
    task->pending = 1;  // until all its tiles have been looked at
    task->place = place;
    task->grant = !local;
    task->uses_copies = task->needs_buffers = task->armed = false;
    task->accesses.clear();
    ++in_window_;
  }

  record_call(call);
  if (call.place) record_aside(mixed(position_, static_cast<std::uint64_t>(place)));

  if (local)
    expand_local(call, *task);
  else
    expand_remote(call, place, task);
  if (task != nullptr && !stopped_) {
    satisfy(*task);
    settle();
  }
  return true;
}

void Planner::skip(const Call& call) {
  if (!place_of(call)) return fail(Port::Trouble::bad_call, fault_of(call));
  record_call(call);
  for (const Operand& operand : call.operands) {
    if (!operand.written) continue;
    auto& array = static_cast<PlannedArray&>(*operand.array);
    operand.for_each_tile([&](Index i, Index j) { ++array.tiles[array.tile_at(i, j)].version; });
  }
}

void Planner::expand_local(const Call& call, PlannedTask& task) {
  std::size_t tiles = 0;
  for (const Operand& operand : call.operands) tiles += operand.rows * operand.cols;
  task.accesses.resize(tiles, boost::container::default_init);  // all at once, as waiters point into it

  Access* next = task.accesses.data();
  for (const Operand& operand : call.operands) {
    auto& array = static_cast<PlannedArray&>(*operand.array);
    if (operand.written && !operand.empty()) array.written = true;
    operand.for_each_tile([&](Index i, Index j) __attribute__((always_inline)) {
      const std::uint32_t tile = array.tile_at(i, j);
      const AgentId owner = array.owner(i, j);
      Access& access = *next++ = {.task = &task, .data = array.tiles[tile].data, .written = operand.written};
      if (owner != self_ && owner != kEveryAgent) {
        Copy& copy = claim_copy(array, tile, operand.written);
        task.uses_copies = true;
        task.needs_buffers |= !copy.mapped;
        hold(copy, access);
      } else if (operand.written) {
        access.version = &next_supply(array, tile, task);
      } else {
        hold(current_supply(array, tile), access);
        if (task.place != kEveryAgent || owner == kEveryAgent) return;
        for (std::int32_t reader = 0; reader < agents_; ++reader) {
          if (reader != index_of(self_)) supply(array, tile, AgentId{reader});
        }
      }
    });
  }
}

void Planner::expand_remote(const Call& call, AgentId place, PlannedTask* grant) {
  for (const Operand& operand : call.operands) {
    auto& array = static_cast<PlannedArray&>(*operand.array);
    operand.for_each_tile([&](Index i, Index j) {
      const std::uint32_t tile = array.tile_at(i, j);
      const bool own = array.owner(i, j) == self_;
      if (!operand.written) {
        if (own) supply(array, tile, place);
      } else if (own) {
        array.written = true;
        grant->accesses.push_back(
            {.task = grant, .version = &next_supply(array, tile, *grant), .written = true});
      } else {
        written_elsewhere(array.tiles[tile]);
      }
    });
  }
}

void Planner::supply(PlannedArray& array, std::uint32_t tile, AgentId reader) {
  Supply& version = current_supply(array, tile);
  if (std::ranges::find(version.readers, reader) != version.readers.end()) return;
  version.readers.push_back(reader);
  ++version.holds;
  if (version.ready) offer(Notice::Kind::ready, reader, version, version.number);
}

void Planner::append(Version& version, PlannedArray& array, std::uint32_t tile, std::uint64_t number,
                     bool own) {
  version = {.array = &array, .tile = tile, .number = number, .stamp = stamps_.next(), .own = own};
  TileState& state = array.tiles[tile];
  (state.newest != nullptr ? state.newest->next : state.oldest) = &version;
  state.newest = &version;
  ++array.versions;
}

Supply& Planner::current_supply(PlannedArray& array, std::uint32_t tile) {
  TileState& state = array.tiles[tile];
  if (state.newest != nullptr) return static_cast<Supply&>(*state.newest);
  Supply& version = supplies_.take();
  append(version, array, tile, state.version, true);
  version.ready = version.open = true;
  return version;
}

Supply& Planner::next_supply(PlannedArray& array, std::uint32_t tile, PlannedTask& writer) {
  TileState& state = array.tiles[tile];
  if (auto* previous = static_cast<Supply*>(state.newest)) {
    // Nobody needs it or any earlier version, so its record will do for the next.
    if (previous->holds == 0) {
      previous->number = ++state.version;
      previous->stamp = stamps_.next();
      previous->ready = false;
      previous->holds = 1;
      previous->readers.clear();
      return *previous;
    }
    previous->next_writer = &writer;
    ++writer.pending;
    previous->open = false;
  }
  Supply& version = supplies_.take();
  append(version, array, tile, ++state.version, true);
  version.open = true;
  version.holds = 1;
  return version;
}

Copy& Planner::new_copy(PlannedArray& array, std::uint32_t tile, std::uint64_t number, bool exclusive) {
  Copy& copy = copies_.take();
  append(copy, array, tile, number, false);
  const Index i = tile % array.tile_rows;
  const Index j = tile / array.tile_rows;
  copy.owner = array.owner(i, j);
  copy.bytes = array.layout().tile_bytes(i, j);
  copy.mapped = port_.maps(copy.owner);
  copy.data = nullptr;
  copy.loaded = copy.fetched = copy.claimed = false;
  copy.exclusive = exclusive;
  return copy;
}

Copy& Planner::claim_copy(PlannedArray& array, std::uint32_t tile, bool exclusive) {
  TileState& state = array.tiles[tile];
  if (state.newest != nullptr && state.newest->open) {
    if (!exclusive) return static_cast<Copy&>(*state.newest);
    close(*state.newest);
  }
  auto* copy = static_cast<Copy*>(state.newest);
  if (copy == nullptr || copy->claimed) copy = &new_copy(array, tile, state.version, exclusive);
  if (copy->number != state.version || copy->exclusive != exclusive) {
    fail(Port::Trouble::diverged, concat("agent ", index_of(copy->owner), " offered version ", copy->number,
                                         " of a tile of ", array.name, " where agent ", index_of(self_),
                                         " needs version ", state.version, ", at call ", position_));
  }
  copy->claimed = true;
  copy->open = !exclusive;
  if (exclusive) ++state.version;
  return *copy;
}

}  // namespace tileyard
