#include "core/plan/copy_buffers.h"

#include <utility>

namespace tileyard {
namespace {

constexpr int kOldestCopies = 16;  // how far a fetch looks for copies that are not wanted

template <class Visit>
void for_each_buffered(PlannedTask& task, const Visit& visit) {
  for (Access& access : task.accesses) {
    if (access.version->own) continue;
    auto& copy = static_cast<Copy&>(*access.version);
    if (!copy.mapped) visit(access, copy);
  }
}

}  // namespace

bool CopyBuffers::arm_waiting(std::vector<PlannedTask*>& runnable) {
  while (!waiting_.empty()) {
    PlannedTask& task = *waiting_.top();
    const Index before = pinned_;
    if (thrifty_) {
      Index needed = 0;
      for_each_buffered(task, [&](Access&, Copy& copy) { needed += copy.bytes; });
      budget_ = std::clamp(kTuning.thrifty_tasks * needed, budget_, largest_budget_);
    }
    const Index limit = armed_.empty() || task.more_urgent_than(**armed_.rbegin()) ? budget_ : budget_ / 2;
    for_each_buffered(task, [&](Access&, Copy& copy) { pin(copy); });
    // A task that is alone may exceed the budget, if the agent has the memory: a survey can miss a streamed
    // one.
    if (pinned_ > limit && pinned_ > before && before > 0) {
      for_each_buffered(task, [&](Access&, Copy& copy) { unpin(copy); });
      return true;
    }
    waiting_.pop();
    armed_.insert(&task);
    task.armed = true;
    bool allocated = true;
    for_each_buffered(task, [&](Access& access, Copy& copy) {
      if (copy.blank) allocated = allocated && (copy.loaded = allocate(copy));
      if (copy.loaded || !allocated) return;
      allocated = copy.data != nullptr || start_fetch(copy);
      access.next_waiter = std::exchange(copy.waiters, &access);
      ++task.pending;
    });
    if (!allocated) return false;
    if (task.pending == 0) runnable.push_back(&task);
  }
  fetch_ahead();
  return true;
}

void CopyBuffers::disarm(PlannedTask& task) {
  armed_.erase(&task);
  for_each_buffered(task, [&](Access&, Copy& copy) {
    if (!copy.exclusive) return unpin(copy);
    transfer_with(copy, copy.owner, copy.where);
  });
}

void CopyBuffers::prefetch(Copy& copy) {
  if (paging_) return ahead_.push_back(&copy);
  if (copy.data == nullptr && !copy.blank && waiting_.empty() && allocated_ + copy.bytes <= budget_ / 2)
    start_fetch(copy);
}

// In the order of the window, and in place of copies that it does not read.
void CopyBuffers::fetch_ahead() {
  for (; !ahead_.empty(); ahead_.pop_front()) {
    Copy& copy = *ahead_.front();
    if (copy.holds == 0 || !copy.ready || copy.data != nullptr || copy.blank || copy.array == nullptr)
      continue;
    if (allocated_ + copy.bytes > budget_) evict_unwanted(allocated_ + copy.bytes - budget_);
    if (allocated_ + copy.bytes > budget_ || !start_fetch(copy)) return;
  }
}

void CopyBuffers::evict_unwanted(Index bytes) {
  const Index goal = allocated_ - bytes;
  auto next = cache_.begin();
  for (int looked = 0; looked < kOldestCopies && next != cache_.end() && allocated_ > goal; ++looked) {
    if (Copy& copy = *next++; copy.holds == 0) evict(copy);
  }
}

// The copy has a pin.
bool CopyBuffers::allocate(Copy& copy) {
  fetched_again_ |= std::exchange(copy.fetched, true);
  if (!fetched_again_) evict_unwanted(copy.bytes);
  while (allocated_ + copy.bytes > budget_ && !cache_.empty()) evict(cache_.front());
  copy.data = port_.allocate(copy.bytes);
  if (copy.data != nullptr) allocated_ += copy.bytes;
  return copy.data != nullptr;
}

bool CopyBuffers::start_fetch(Copy& copy) {
  pin(copy);
  if (!allocate(copy)) {
    unpin(copy);
    return false;
  }
  if (copy.crowded)
    port_.send(copy.owner, {.kind = Notice::Kind::ask, .tile = copy.tile, .array = copy.array->id()});
  else
    transfer_with(copy, copy.owner, copy.where);
  return true;
}

void CopyBuffers::transfer_with(Copy& copy, AgentId source, RemoteAddress where) {
  copy.source = source;
  if (!needs_pin_at_source(copy)) return transfer(copy, where);
  port_.send(source, {.kind = Notice::Kind::need,
                      .tile = copy.tile,
                      .array = copy.array->id(),
                      .where = {.key = copy.loaded ? 1U : 0U}});
}

void CopyBuffers::transfer(Copy& copy, RemoteAddress where) {
  copy.at_source = where;
  ++transfers_;
  if (copy.loaded)
    port_.write_back(copy);
  else
    port_.fetch(copy);
}

void CopyBuffers::transferred(Copy& copy) {
  --transfers_;
  if (needs_pin_at_source(copy))
    port_.send(copy.owner, {.kind = Notice::Kind::done, .tile = copy.tile, .array = copy.array->id()});
  copy.loaded = true;
  unpin(copy);
}

void CopyBuffers::evict(Copy& copy) {
  if (copy.mapped || copy.data == nullptr) return;
  cache_.erase(cache_.iterator_to(copy));
  port_.free(std::exchange(copy.data, nullptr), copy.bytes);
  copy.loaded = false;
  allocated_ -= copy.bytes;
}

void CopyBuffers::pin(Copy& copy) {
  if (copy.pins++ > 0) return;
  pinned_ += copy.bytes;
  if (copy.data != nullptr) cache_.erase(cache_.iterator_to(copy));
}

void CopyBuffers::unpin(Copy& copy) {
  if (--copy.pins > 0) return;
  pinned_ -= copy.bytes;
  if (copy.data != nullptr) cache_.push_back(copy);
}

}  // namespace tileyard
