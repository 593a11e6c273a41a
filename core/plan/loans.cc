#include "core/plan/loans.h"

#include <cstring>

namespace tileyard {
namespace {

constexpr std::size_t kMostLentTiles = 8;
constexpr Index kLongestPause = 256;

}  // namespace

Loans::Loans(Port& port, LoanPort& tasks, CopyBuffers& buffers, Recycler<Copy>& copies, AgentId self,
             std::int32_t agents, Index workers)
    : port_(port),
      tasks_(tasks),
      buffers_(buffers),
      copies_(copies),
      self_(self),
      workers_(workers),
      appetites_(port, self, agents, workers) {}

Index Loans::lend(Index running) {
  Index count = 0;
  while (appetites_.any_hungry() && running - count > kTuning.ample_load * workers_) {
    if (pause_ > 0) {
      --pause_;
      break;
    }
    PlannedTask* task = tasks_.take_spare();
    if (task == nullptr) break;
    if (!offer(*task, appetites_.next_hungry())) {
      port_.run(*task);
      pause();
      break;
    }
    ++count;
  }
  return count;
}

void Loans::pause() { pause_ = std::exchange(last_pause_, std::min(2 * last_pause_ + 1, kLongestPause)); }

// The parcel has the number of tiles in its first byte, then the tiles, and then the port's description.
bool Loans::offer(PlannedTask& task, AgentId borrower) {
  const double flops = task.stays || task.borrowed ? 0 : tasks_.flops_of(task);
  task.stays = !(flops >= kTuning.least_lent_flops) || task.accesses.size() > kMostLentTiles;
  if (task.stays) return false;
  const bool near = port_.maps(borrower);
  std::string parcel(1, static_cast<char>(task.accesses.size()));
  double moved = 0;
  for (const Access& access : task.accesses) {
    const Version& version = *access.version;
    const PlannedArray& array = *version.array;
    LentTile tile{.bytes = array.layout().tile_bytes(array.row_of(version.tile), array.col_of(version.tile)),
                  .holder = self_,
                  .written = access.written ? 1U : 0U};
    if (const auto* copy = version.own ? nullptr : static_cast<const Copy*>(&version); copy && copy->mapped) {
      if (!near) return false;
      tile.holder = copy->owner;
      tile.where = copy->where;
    } else {
      tile.where = port_.expose(borrower, access.data);
    }
    parcel.append(reinterpret_cast<const char*>(&tile), sizeof tile);
    moved += static_cast<double>(tile.bytes) * (access.written ? 2 : 1);
  }
  if (!near && flops / kTuning.core_flops * tasks_.link_rate() < kTuning.work_over_transfer * moved)
    return false;
  parcel += tasks_.describe(task);
  if (parcel.size() > Parcels::kMostBytes) return false;
  Parcels::send(port_, borrower, Notice::Kind::loan, task.number, parcel);
  lent_[task.number] = {&task, borrower};
  appetites_.lent_to(borrower);
  return true;
}

PlannedTask* Loans::take_back(AgentId from, const Notice& notice) {
  const auto loan = lent_.extract(notice.mark);
  if (loan.empty() || loan.mapped().borrower != from) return nullptr;
  if (notice.kind == Notice::Kind::declined)
    pause();
  else
    last_pause_ = 0;
  return loan.mapped().task;
}

PlannedTask* Loans::borrow(AgentId from, const Notice& piece) {
  const std::optional<std::string> parcel = parcels_.receive(from, piece);
  if (!parcel) return nullptr;
  appetites_.borrowed_from(from);
  std::vector<LentTile> tiles(static_cast<unsigned char>(parcel->front()));
  const std::size_t bytes =
      parcel->copy(reinterpret_cast<char*>(tiles.data()), tiles.size() * sizeof(LentTile), 1);
  PlannedTask* task = tasks_.new_borrowed(std::string_view(*parcel).substr(1 + bytes));
  if (task != nullptr) {
    // Its lender waits for it, so it goes before this agent's own.
    *task = {
        .number = piece.mark, .priority = INT64_MAX, .place = from, .uses_copies = true, .borrowed = true};
    if (take_tiles(*task, tiles)) {
      ++borrowed_;
      return task;
    }
    forget(*task);
  }
  port_.send(from, {.kind = Notice::Kind::declined, .mark = piece.mark});
  return nullptr;
}

bool Loans::take_tiles(PlannedTask& task, std::span<const LentTile> tiles) {
  Index buffered = 0;
  for (const LentTile& tile : tiles) {
    Copy& copy = copies_.take() = {};
    task.accesses.push_back({.task = &task, .version = &copy, .written = tile.written != 0});
    copy.holds = 1;
    copy.ready = copy.claimed = true;
    copy.owner = tile.holder;
    copy.where = tile.where;
    copy.bytes = tile.bytes;
    copy.exclusive = tile.written != 0;
    copy.mapped = tile.holder == self_ || port_.maps(tile.holder);
    if (copy.mapped ? (copy.data = port_.map(copy)) == nullptr : tile.holder != task.place) return false;
    buffered += copy.mapped ? 0 : copy.bytes;
  }
  task.needs_buffers = buffered > 0;
  // It must not wait for room, which tasks that this agent has lent may hold.
  return buffered == 0 || buffers_.has_room_for(buffered);
}

void Loans::finished(PlannedTask& task) {
  for (Access& access : task.accesses) {
    auto& copy = static_cast<Copy&>(*access.version);
    if (copy.mapped || !copy.exclusive) continue;
    copy.waiters = &access;
    ++task.pending;
  }
  if (task.pending == 0) repay(task);
}

void Loans::written_back(Copy& copy) {
  if (PlannedTask& task = *copy.waiters->task; --task.pending == 0) repay(task);
}

void Loans::repay(PlannedTask& task) {
  port_.send(task.place, {.kind = Notice::Kind::repaid, .mark = task.number});
  --borrowed_;
  forget(task);
}

void Loans::forget(PlannedTask& task) {
  for (const Access& access : task.accesses) {
    auto& copy = static_cast<Copy&>(*access.version);
    buffers_.evict(copy);
    copies_.give_back(copy);
  }
  port_.delete_task(task);
}

}  // namespace tileyard
