#include "client/cli/traces/timeline.h"

#include <algorithm>

namespace tileyard {
namespace {

template <class Visit>
void for_each_event_list(Timeline& timeline, const Visit& visit) {
  for (Timeline::Agent& agent : timeline.agents) {
    for (Timeline::Core& core : agent.cores) visit(core);
    visit(agent.transfers);
  }
}

template <class Count>
std::int64_t add_up(const Timeline& timeline, const Count& count) {
  std::int64_t sum = 0;
  for (const Timeline::Agent& agent : timeline.agents) sum += count(agent);
  return sum;
}

}  // namespace

void Timeline::arrange() {
  // An agent's estimate of the daemon's clock can put its first events just before the start.
  std::int64_t first = 0;
  for_each_event_list(*this, [&](auto& events) {
    std::ranges::stable_sort(events, {}, [](const auto& event) { return event.start; });
    if (!events.empty()) first = std::min(first, events.front().start);
  });
  for_each_event_list(*this, [&](auto& events) {
    for (auto& event : events) {
      event.start -= first;
      duration = std::max(duration, event.end());
    }
  });
  for (Agent& agent : agents) {
    for (Core& core : agent.cores) {
      for (std::size_t i = 1; i < core.size(); ++i) {
        Task& before = core[i - 1];
        before.suspended = std::max<std::int64_t>(before.end() - core[i].start, 0);
        before.duration -= before.suspended;
      }
    }
  }
}

void Timeline::cut_at(std::int64_t time) {
  for (Agent& agent : agents) {
    std::erase_if(agent.transfers, [&](const Transfer& transfer) { return transfer.start > time; });
    for (Core& core : agent.cores) {
      std::erase_if(core, [&](const Task& task) { return task.start > time; });
      if (core.empty() || core.back().end() <= time) continue;
      Task& last = core.back();
      last.flops *= to_seconds(time - last.start) / to_seconds(last.duration);
      last.duration = time - last.start;
    }
  }
  duration = time;
}

std::int64_t Timeline::complete_until() const {
  std::int64_t time = duration;
  if (recorded_tasks() >= tasks) return time;
  for (const Agent& agent : agents) {
    if (agent.dropped == 0) continue;
    // An agent's cores have equal room, so those with the most events are those that ran out of it.
    std::size_t most = 1;
    for (const Core& core : agent.cores) most = std::max(most, core.size());
    for (const Core& core : agent.cores) {
      if (core.size() == most) time = std::min(time, core.back().end());
    }
  }
  return std::max<std::int64_t>(time, 1);
}

std::int64_t Timeline::cores() const {
  return add_up(*this, [](const Agent& agent) { return std::ssize(agent.cores); });
}

std::int64_t Timeline::recorded_tasks() const {
  return add_up(*this, [](const Agent& agent) {
    std::int64_t count = 0;
    for (const Core& core : agent.cores) count += std::ssize(core);
    return count;
  });
}

std::int64_t Timeline::recorded_transfers() const {
  return add_up(*this, [](const Agent& agent) { return std::ssize(agent.transfers); });
}

std::int64_t Timeline::dropped() const {
  return add_up(*this, [](const Agent& agent) { return agent.dropped; });
}

std::string Timeline::title() const {
  return "Job " + std::to_string(job) + (name.empty() ? "" : ": " + name);
}

}  // namespace tileyard
