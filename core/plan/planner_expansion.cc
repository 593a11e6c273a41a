// The half of the planner that follows the flow: it turns arrays and calls into versions and tasks.
#include <utility>

#include "core/byte_count.h"
#include "core/plan/planner.h"
#include "core/plan/range_call.h"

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

PlannedArray& Planner::add_array(const Layout& layout, std::string_view name,
                                 std::shared_ptr<TileSet> tiles) {
  const auto id = static_cast<ArrayId>(++arrays_added_);
  const ty_array& a = layout.info();
  for (const Index part : {a.rows, a.cols, a.tile_height, a.tile_width, Index{a.type}, Index{a.structure}})
    record(part);
  for (const std::int32_t part : {a.distribution, a.grid_rows, a.grid_cols}) record_aside(part);
  lending_ |=
      loans_ != nullptr && a.tile_rows * a.tile_cols > 1 && layout.tile_bytes(0, 0) >= limits_.lent_bytes;
  if (layout.packed()) buffers_.be_thrifty();
  PlannedArray& array = *(arrays_[id] = std::make_unique<PlannedArray>(id, layout, name, std::move(tiles)));
  if (!pages())
    array.for_each_own([&](Index i, Index j) { array.own(i, j).data = array.tiles()->at(i, j).data; });
  return array;
}

void Planner::receive_early(const PlannedArray& array) {
  const auto notices = early_.extract(array.id());
  if (notices.empty()) return;
  for (const auto& [from, notice] : notices.mapped()) receive(from, notice);
}

PlannedArray* Planner::create(const Layout& layout, std::string_view name) {
  const Index bytes = layout.bytes_by_agent(agents_)[index_of(self_)];
  std::shared_ptr<TileSet> tiles = layout.packed() && !pages() ? nullptr : port_.create(layout);
  if (tiles == nullptr) {
    fail(Port::Trouble::out_of_memory,
         concat(name, " needs ", format_bytes(static_cast<double>(bytes)), " on agent ", index_of(self_),
                ", which has not that much free"));
    return nullptr;
  }
  PlannedArray& array = add_array(layout, name, std::move(tiles));
  array_bytes_ += array.bytes = bytes;
  receive_early(array);
  return &array;
}

PlannedArray& Planner::borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> tiles) {
  PlannedArray& array = add_array(layout, name, std::move(tiles));
  array.borrowed = true;
  receive_early(array);
  return array;
}

void Planner::drop(PlannedArray& array) {
  if (stopped_ || array.dropped) return;
  record_aside(static_cast<std::uint64_t>(array.id()));
  array.for_each_own([&](Index i, Index j) {
    if (Version* newest = array.own(i, j).newest; newest != nullptr && newest->open) close(*newest);
  });
  close_copies(array, {0, array.tile_rows}, {0, array.tile_cols}, [](Index, Index) { return true; });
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
  tree_.enter_fence();
  settle();
}

void Planner::record_call(const Call& call) {
  std::uint64_t digest = call.kernel;
  for (const Operand& operand : call.operands) {
    digest = digest_with(digest, operand);
    if (operand.written && !operand.empty()) static_cast<PlannedArray&>(*operand.array).changed = true;
  }
  record(digest);
  ++position_;
}

void Planner::record_range(const RangeCall& range) {
  const IndexSpace& space = range.space;
  const auto digest_of = [&](std::uint64_t digest, const RangeOperand& operand) {
    const ty_steps& by = operand.steps;
    for (const Index step : {by.row_by_i, by.row_by_j, by.col_by_i, by.col_by_j})
      digest = mixed(digest, step);
    return digest_with(digest, operand.at(space.first()));
  };
  std::uint64_t digest = range.kernel;
  for (const Index bound :
       {space.i().begin, space.i().end, space.j().begin, space.j().end, space.least_gap(), space.most_gap()})
    digest = mixed(digest, bound);
  for (const RangeOperand& operand : range.operands) {
    digest = digest_of(digest, operand);
    if (operand.origin.written && !operand.origin.empty())
      static_cast<PlannedArray&>(*operand.origin.array).changed = true;
  }
  record(digest);
  if (range.place) record_aside(digest_of(position_, *range.place));
  call_ = std::exchange(position_, position_ + space.numbers());
}

bool Planner::submit(const Call& call) {
  call_ = position_;
  if (!enter(call, 0)) return false;
  if (stopped_) return true;
  record_call(call);
  if (call.place) record_aside(mixed(position_, static_cast<std::uint64_t>(*call.place)));
  return true;
}

bool Planner::enter(const Call& call, std::uint64_t turn) {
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
  if (!local && !grants) {
    expand_remote(call, place, nullptr);
    return true;
  }
  if (in_window_ >= window_) return false;
  if (pages() && local && !can_pin(call)) [[unlikely]]
    return stopped_;
  PlannedTask* task = port_.new_task(!local);
  if (task == nullptr) {
    stop();
    return true;
  }
  task->number = call_ + turn;
  task->priority = call.priority;
  task->pending = 1;  // until all its tiles have been looked at
  task->place = place;
  task->grant = !local;
  task->stays = call.place || place == kEveryAgent;
  task->uses_copies = task->needs_buffers = task->armed = task->borrowed = false;
  task->accesses.clear();
  ++in_window_;
  if (local)
    expand_local(call, *task);
  else
    expand_remote(call, place, task);
  if (!stopped_) {
    if (pages() && local) [[unlikely]]
      pins_->take(*task, call);
    satisfy(*task);
    settle();
  }
  return true;
}

bool Planner::can_pin(const Call& call) {
  for (const Operand& o : call.operands) {
    if (!o.written || o.empty() || !o.array->layout().packed()) continue;
    o.for_each_tile([&](Index i, Index j) {
      if (!static_cast<PlannedArray&>(*o.array).holds(i, j))
        fail(Port::Trouble::bad_call,
             concat("a packed tile of ", o.array->name, " must be written where it lies"));
    });
  }
  const Index bytes = pins_->bytes_for(call);
  if (pins_->has_room_for(bytes)) return !stopped_;
  if (!pins_->empty()) {
    shut_ = window_ - in_window_;
  } else if (pins_->make_room_for(bytes)) {
    return !stopped_;
  } else {
    const Operand largest = std::ranges::max(call.operands, {}, [](const Operand& o) {
      return o.empty() ? 0 : o.rows * o.cols * o.array->layout().tile_bytes(0, 0);
    });
    fail(Port::Trouble::out_of_memory,
         concat("one task on ", largest.array->name, " needs ", format_bytes(static_cast<double>(bytes)),
                " of tiles on agent ", index_of(self_),
                ", which has not that much beside the job's copies and other work: use smaller tiles, or "
                "more --memory"));
  }
  return false;
}

void Planner::skip(const Call& call) {
  if (!place_of(call)) return fail(Port::Trouble::bad_call, fault_of(call));
  record_call(call);
  count_writes(call);
}

void Planner::count_writes(const Call& call) {
  for (const Operand& operand : call.operands) {
    if (!operand.written) continue;
    auto& array = static_cast<PlannedArray&>(*operand.array);
    operand.for_each_tile([&](Index i, Index j) {
      if (array.holds(i, j)) ++array.own(i, j).writes;
    });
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
      Access& access = *next++ = {.task = &task, .written = operand.written};
      if (!array.holds(i, j)) {
        Copy& copy = claim_copy(array, i, j, operand);
        task.uses_copies = true;
        task.needs_buffers |= !copy.mapped;
        return hold(copy, access);
      }
      access.data = array.own(i, j).data;
      if (operand.written) {
        access.version = &next_supply(array, i, j, task);
        return;
      }
      hold(current_supply(array, i, j), access);
      if (task.place != kEveryAgent || array.layout().replicated()) return;
      for (std::int32_t reader = 0; reader < agents_; ++reader) {
        if (reader != index_of(self_)) supply(array, i, j, AgentId{reader});
      }
    });
  }
}

void Planner::expand_remote(const Call& call, AgentId place, PlannedTask* grant) {
  for (const Operand& operand : call.operands) {
    auto& array = static_cast<PlannedArray&>(*operand.array);
    if (array.layout().replicated()) continue;
    operand.for_each_tile([&](Index i, Index j) {
      const bool own = array.holds(i, j);
      if (!operand.written) {
        if (own) supply(array, i, j, place);
      } else if (own) {
        array.written = true;
        grant->accesses.push_back(
            {.task = grant, .version = &next_supply(array, i, j, *grant), .written = true});
      } else {
        written_elsewhere(array, i, j);
      }
    });
  }
}

void Planner::close_copies(PlannedArray& array, Span rows, Span cols,
                           absl::FunctionRef<bool(Index, Index)> chosen) {
  array.for_each_copied(rows, cols, [&](Index i, Index j, const Versions& copies) {
    if (copies.newest->open && chosen(i, j)) closing_.push_back(copies.newest);
  });
  for (Version* copy : closing_) close(*copy);
  closing_.clear();
}

void Planner::supply(PlannedArray& array, Index i, Index j, AgentId reader) {
  Supply& version = current_supply(array, i, j);
  if (std::ranges::find(version.readers, reader, &Supply::Reader::agent) != version.readers.end()) return;
  version.readers.push_back({reader, call_});
  ++version.holds;
  if (version.ready) offer(version, version.readers.back());
}

void Planner::append(Version& version, PlannedArray& array, std::uint32_t tile, Versions& versions) {
  version = {.array = &array, .tile = tile, .mark = call_, .stamp = stamps_.next()};
  (versions.newest != nullptr ? versions.newest->next : versions.oldest) = &version;
  versions.newest = &version;
  ++array.versions;
}

Supply& Planner::new_supply(PlannedArray& array, Index i, Index j) {
  Supply& version = supplies_.take();
  version.state = &array.own(i, j);
  append(version, array, array.tile_at(i, j), *version.state);
  version.own = version.open = true;
  version.readers.clear();
  version.askers = 0;
  return version;
}

Supply& Planner::current_supply(PlannedArray& array, Index i, Index j) {
  if (Version* newest = array.own(i, j).newest) return static_cast<Supply&>(*newest);
  Supply& version = new_supply(array, i, j);
  version.ready = true;
  return version;
}

Supply& Planner::next_supply(PlannedArray& array, Index i, Index j, PlannedTask& writer) {
  TileState& state = array.own(i, j);
  ++state.writes;
  if (auto* previous = static_cast<Supply*>(state.newest)) {
    // Nobody needs it or any earlier version, so its record will do for the next.
    if (previous->holds == 0) {
      previous->mark = call_;
      previous->stamp = stamps_.next();
      previous->ready = false;
      previous->holds = 1;
      previous->readers.clear();
      previous->askers = 0;
      return *previous;
    }
    previous->next_writer = &writer;
    ++writer.pending;
    previous->open = false;
  }
  Supply& version = new_supply(array, i, j);
  version.holds = 1;
  return version;
}

Copy& Planner::new_copy(PlannedArray& array, Index i, Index j, Versions& versions, std::uint64_t mark,
                        bool exclusive) {
  Copy& copy = copies_.take();
  append(copy, array, array.tile_at(i, j), versions);
  copy.mark = mark;
  copy.owner = array.owner(i, j);
  copy.bytes = array.layout().tile_bytes(i, j);
  copy.mapped = !pages() && port_.maps(copy.owner);
  copy.data = nullptr;
  copy.loaded = copy.fetched = copy.claimed = copy.blank = copy.crowded = false;
  copy.exclusive = exclusive;
  return copy;
}

Copy& Planner::claim_copy(PlannedArray& array, Index i, Index j, const Operand& operand) {
  const bool exclusive = operand.written;
  if (exclusive) written_elsewhere(array, i, j);
  Versions& versions = array.add_copies(i, j);
  auto* copy = static_cast<Copy*>(versions.newest);
  if (copy != nullptr && copy->open) {
    if (pages() && copy->data == nullptr && copy->holds == 0) buffers_.prefetch(*copy);
    return *copy;
  }
  if (copy == nullptr || copy->claimed) copy = &new_copy(array, i, j, versions, call_, exclusive);
  if (copy->mark != call_ || copy->exclusive != exclusive) {
    fail(Port::Trouble::diverged,
         concat("agent ", index_of(copy->owner), " offered a tile of ", array.name, " for call ", copy->mark,
                ", but agent ", index_of(self_), " needs it for call ", call_));
  }
  copy->claimed = true;
  copy->open = !exclusive;
  copy->blank = operand.blank;
  if (pages() && copy->ready) buffers_.prefetch(*copy);
  return *copy;
}

}  // namespace tileyard
