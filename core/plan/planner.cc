// The half of the planner that follows events: notices, finished tasks and finished transfers.
#include "core/plan/planner.h"

#include "core/byte_count.h"
#include "core/store/tile_store.h"

#include <utility>

namespace tileyard {

Planner::Planner(Port& port, AgentId self, std::int32_t agents, const PlannerLimits& limits, LoanPort* loans)
    : port_(port),
      self_(self),
      agents_(agents),
      limits_(limits),
      buffers_(port, limits.copy_bytes, limits.pin_bytes > 0),
      tree_(port, self, agents),
      relays_(port, buffers_),
      servings_(port, limits.served_bytes) {
  if (limits.pin_bytes > 0) {
    pins_ = std::make_unique<Pins>(port, limits.pin_bytes, [this](PlannedTask& task) {
      if (stopped_) return;
      satisfy(task);
      settle();
    });
  }
  if (loans != nullptr && agents > 1)
    loans_ = std::make_unique<Loans>(port, *loans, buffers_, copies_, self, agents, limits.workers);
}

Planner::~Planner() {
  for (const Copy& copy : copies_.all()) {
    if (!copy.mapped && copy.data != nullptr) port_.free(copy.data, copy.bytes);
  }
  for (const auto& [id, array] : arrays_) {
    if (!pages() && array->borrowed && array->written) array->tiles()->store().change(*array->tiles());
  }
}

bool Planner::quiet() const {
  if (stopped_) return running_ == 0 && transfers() == 0;
  return ended_ && in_window_ == 0 && dropping_ == 0 && (!lending_ || loans_->over());
}

void Planner::receive(AgentId from, const Notice& notice) {
  if (stopped_) return;
  bool expected = false;
  if (notice.kind >= Notice::Kind::appetite)
    expected = loans_ != nullptr && receive_of_loan(from, notice);
  else if (notice.kind >= Notice::Kind::arrive && notice.kind <= Notice::Kind::value)
    expected = tree_.receive(from, notice);
  else
    expected = receive_of_tile(from, notice);
  if (expected) return settle();
  fail(Port::Trouble::diverged,
       concat("agent ", index_of(from), " sent a notice that does not fit the task graph of agent ",
              index_of(self_), ", which is at call ", position_));
}

bool Planner::receive_of_tile(AgentId from, const Notice& notice) {
  if (static_cast<std::uint64_t>(notice.array) > arrays_added_) {
    early_[notice.array].emplace_back(from, notice);
    return true;
  }
  Version* oldest = nullptr;
  if (const auto found = arrays_.find(notice.array); found != arrays_.end()) {
    PlannedArray& array = *found->second;
    if (notice.tile >= array.tile_rows * array.tile_cols) return false;
    const Index i = array.row_of(notice.tile), j = array.col_of(notice.tile);
    if (notice.kind == Notice::Kind::ready || notice.kind == Notice::Kind::grant ||
        notice.kind == Notice::Kind::crowded)
      return receive_offer(from, notice, array, i, j);
    const Versions* versions = array.holds(i, j) ? &array.own(i, j) : array.find_copies(i, j);
    if (versions != nullptr) oldest = versions->oldest;
  }
  if (oldest != nullptr && oldest->own) return receive_as_owner(from, notice, static_cast<Supply&>(*oldest));
  auto* copy = static_cast<Copy*>(oldest);
  if (notice.kind != Notice::Kind::forward) return copy != nullptr && receive_as_reader(from, notice, *copy);
  relays_.forward(notice, copy);
  return true;
}

bool Planner::receive_offer(AgentId from, const Notice& notice, PlannedArray& array, Index i, Index j) {
  if (array.owner(i, j) != from || from == self_) return false;
  const bool exclusive = notice.kind == Notice::Kind::grant;
  const Versions* known = array.find_copies(i, j);
  if (known == nullptr && array.dropped) return false;
  Copy& copy = known != nullptr ? static_cast<Copy&>(*known->oldest)
                                : new_copy(array, i, j, array.add_copies(i, j), notice.mark, exclusive);
  if (copy.ready || copy.mark != notice.mark || copy.exclusive != exclusive) return false;
  copy.ready = true;
  copy.crowded = notice.kind == Notice::Kind::crowded;
  copy.where = notice.where;
  if (pages()) copy.bytes = static_cast<Index>(notice.where.key);
  if (copy.mapped) {
    copy.data = port_.map(copy);
    if (copy.data == nullptr) return false;
  }
  wake(copy);
  if (!copy.mapped && copy.claimed) buffers_.prefetch(copy);
  return true;
}

bool Planner::receive_as_owner(AgentId from, const Notice& notice, Supply& supply) {
  if (notice.kind == Notice::Kind::ask) return supply.ready && relays_.ask(from, notice, supply);
  // A serving holds its version, since the notices that follow `done` may overtake it.
  if (notice.kind == Notice::Kind::need) {
    if (!pages() || supply.holds++ == 0) return false;
    servings_.begin(from, supply, notice.where.key != 0);
    return true;
  }
  if (notice.kind == Notice::Kind::done) {
    if (!servings_.end(from, supply)) return false;
    unhold(supply);
    return true;
  }
  if (notice.kind == Notice::Kind::release) {
    const auto reader = std::ranges::find(supply.readers, from, &Supply::Reader::agent);
    if (!supply.ready || supply.holds == 0 || reader == supply.readers.end() || reader->mark != notice.mark)
      return false;
    unhold(supply);
    return true;
  }
  PlannedTask* grant = supply.granted;
  if (notice.kind != Notice::Kind::written || grant == nullptr || grant->place != from ||
      supply.mark != notice.mark)
    return false;
  supply.granted = nullptr;
  complete(supply);
  if (--grant->pending == 0) leave_window(*grant);
  return true;
}

bool Planner::receive_as_reader(AgentId from, const Notice& notice, Copy& copy) {
  if (notice.kind == Notice::Kind::here) {
    if (!pages() || copy.pins == 0 || from != copy.owner) return false;
    buffers_.transfer(copy, notice.where);
    return true;
  }
  if (!copy.crowded || copy.pins == 0 || copy.loaded != (notice.kind == Notice::Kind::relayed)) return false;
  if (notice.kind == Notice::Kind::relayed) {
    buffers_.unpin(copy);
    unhold(copy);
  } else if (notice.kind == Notice::Kind::relay) {
    buffers_.transfer_with(copy, from, notice.where);
  } else {
    buffers_.transfer_with(copy, copy.owner, copy.where);
  }
  return true;
}

bool Planner::receive_of_loan(AgentId from, const Notice& notice) {
  if (notice.kind == Notice::Kind::appetite || notice.kind == Notice::Kind::closed)
    return loans_->appetites().receive(from, notice);
  if (notice.kind == Notice::Kind::loan) {
    if (PlannedTask* task = loans_->borrow(from, notice)) advance(*task);
    return true;
  }
  PlannedTask* task = loans_->take_back(from, notice);
  if (task == nullptr) return false;
  if (notice.kind == Notice::Kind::repaid) {
    complete(*task);
  } else {
    ++running_;
    port_.run(*task);
  }
  return true;
}

void Planner::balance() {
  if (!lending_ || stopped_) return;
  running_ -= loans_->lend(running_);
  loans_->appetites().tell(running_ + fetching_);
  if (ended_ && in_window_ == 0) loans_->appetites().close();
}

void Planner::finished(PlannedTask& task) {
  --running_;
  if (stopped_) return;
  complete(task);
  if (limits_.most_bytes > 0) [[unlikely]]
    check_growth();
  settle();
}

void Planner::check_growth() {
  Index bytes = 0;
  for (const auto& [id, array] : arrays_) bytes += array->tiles()->store().state_of(*array->tiles()).bytes;
  if (bytes <= limits_.most_bytes) return;
  fail(
      Port::Trouble::out_of_memory,
      concat("the job's compressed tiles have outgrown the ",
             format_bytes(static_cast<double>(limits_.most_bytes)), " that it can have on agent ",
             index_of(self_),
             ", and it was told not to page: allow that, or use a larger tol, or more --memory or --agents"));
}

void Planner::complete(PlannedTask& task) {
  if (task.armed) buffers_.disarm(task);
  if (task.borrowed) [[unlikely]]
    return loans_->finished(task);
  if (pages()) [[unlikely]] {
    pins_->give_back(task);
    shut_ = 0;
  }
  for (const Access& access : task.accesses) {
    Version& version = *access.version;
    if (access.written && version.own)
      complete(static_cast<Supply&>(version));
    else if (!access.written || static_cast<Copy&>(version).mapped)
      unhold(version);  // else after its write-back
  }
  leave_window(task);
}

void Planner::transferred(Copy& copy) {
  const bool written_back = copy.loaded;
  buffers_.transferred(copy);
  if (stopped_) return;
  if (!written_back) {
    relays_.fetched(copy);
    wake(copy);
  } else if (copy.array == nullptr) {
    loans_->written_back(copy);
  } else {
    unhold(copy);
  }
  settle();
}

void Planner::advance(PlannedTask& task) {
  if (task.grant) {
    task.pending = static_cast<std::int32_t>(task.accesses.size());
    for (const Access& access : task.accesses) {
      auto& supply = static_cast<Supply&>(*access.version);
      supply.granted = &task;
      offer(Notice::Kind::grant, task.place, supply, supply.mark);
    }
  } else if (task.needs_buffers && !task.armed) {
    ++fetching_;
    buffers_.enqueue(task);
  } else {
    run(task);
  }
}

void Planner::run(PlannedTask& task) {
  if (task.uses_copies) {
    fetching_ -= task.armed ? 1 : 0;
    for (Access& access : task.accesses) {
      if (!access.version->own) access.data = static_cast<const Copy&>(*access.version).data;
    }
  }
  if (pages()) [[unlikely]]
    pins_->prepare(task);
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
  for (const Supply::Reader& reader : supply.readers) offer(supply, reader);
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
  if (--array.versions == 0 && array.dropped) spent_.push_back(&array);

  if (version.own) {
    auto& supply = static_cast<Supply&>(version);
    supply.state->oldest = supply.next;
    if (supply.next == nullptr) supply.state->newest = nullptr;
    if (supply.next_writer != nullptr) satisfy(*std::exchange(supply.next_writer, nullptr));
    supplies_.give_back(supply);
  } else {
    auto& copy = static_cast<Copy&>(version);
    const Index i = array.row_of(copy.tile), j = array.col_of(copy.tile);
    if (copy.next != nullptr)
      array.find_copies(i, j)->oldest = copy.next;
    else
      array.forget_copies(i, j);
    buffers_.evict(copy);
    port_.send(copy.owner, {.kind = copy.exclusive ? Notice::Kind::written : Notice::Kind::release,
                            .tile = copy.tile,
                            .mark = copy.mark,
                            .array = array.id()});
    copies_.give_back(copy);
  }
}

void Planner::leave_window(PlannedTask& task) {
  --in_window_;
  port_.delete_task(task);
}

void Planner::offer(const Supply& supply, const Supply::Reader& reader) {
  const bool crowded = std::ssize(supply.readers) > kTuning.direct_readers + 1 &&
                       supply.array->layout().tile_bytes(0, 0) >= limits_.relayed_bytes;
  offer(crowded ? Notice::Kind::crowded : Notice::Kind::ready, reader.agent, supply, reader.mark);
}

void Planner::offer(Notice::Kind kind, AgentId to, const Supply& supply, std::uint64_t mark) {
  port_.send(
      to, {.kind = kind,
           .tile = supply.tile,
           .mark = mark,
           .array = supply.array->id(),
           .where = pages() ? RemoteAddress{.key = static_cast<std::uint64_t>(stored_tile_of(supply).bytes)}
                            : port_.expose(to, supply.state->data)});
}

void Planner::settle_slowly() {
  if (stopped_) return;
  for (PlannedArray* array : spent_) {
    --dropping_;
    if (array->kept || array->borrowed) continue;
    array_bytes_ -= array->bytes;
    arrays_.erase(array->id());
  }
  spent_.clear();

  if (!buffers_.arm_waiting(runnable_)) {
    return fail(Port::Trouble::out_of_memory,
                concat("agent ", index_of(self_),
                       " has no room for the tiles that one task needs from other agents, beyond the ",
                       format_bytes(static_cast<double>(limits_.copy_bytes)),
                       " that the job has for them: use smaller tiles, or more --memory"));
  }
  for (PlannedTask* task : runnable_) run(*task);
  runnable_.clear();

  if (tree_.draining() && in_window_ == 0) tree_.drained();
}

void Planner::fail(Port::Trouble trouble, const std::string& message) {
  if (std::exchange(stopped_, true)) return;
  port_.fail(trouble, message);
}

}  // namespace tileyard
