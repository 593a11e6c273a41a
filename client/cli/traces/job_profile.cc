#include "client/cli/traces/job_profile.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "client/cli/terminal/console.h"

namespace tileyard {
namespace {

struct Span {
  std::int64_t start = 0;
  std::int64_t end = 0;
};

// When at least one was under way: in order, and apart.
std::vector<Span> spans_of(const std::vector<Timeline::Transfer>& transfers) {
  std::vector<Span> spans;
  for (const Timeline::Transfer& transfer : transfers) {
    if (spans.empty() || spans.back().end < transfer.start) spans.push_back({transfer.start, transfer.start});
    spans.back().end = std::max(spans.back().end, transfer.end());
  }
  return spans;
}

std::int64_t overlap(const std::vector<Span>& spans, Span gap) {
  std::int64_t sum = 0;
  for (auto span = std::ranges::upper_bound(spans, gap.start, {}, &Span::end);
       span != spans.end() && span->start < gap.end; ++span) {
    sum += std::min(span->end, gap.end) - std::max(span->start, gap.start);
  }
  return sum;
}

// From the first task to the last; empty if there is none.
Span working_span(const Timeline& timeline) {
  Span span{timeline.duration, 0};
  for (const Timeline::Agent& agent : timeline.agents) {
    for (const Timeline::Core& core : agent.cores) {
      if (!core.empty())
        span = {std::min(span.start, core.front().start), std::max(span.end, core.back().end())};
    }
  }
  return {std::min(span.start, span.end), span.end};
}

void divide_time(const Timeline& timeline, JobProfile& profile) {
  const Span working = working_span(timeline);
  const auto share = [&](std::int64_t time) {
    return to_seconds(time) / profile.seconds / static_cast<double>(profile.cores);
  };
  JobProfile::Shares& shares = profile.shares;
  shares.start_and_end = 1 - to_seconds(working.end - working.start) / profile.seconds;
  for (const Timeline::Agent& agent : timeline.agents) {
    const std::vector<Span> arriving = spans_of(agent.transfers);
    const auto wait = [&](Span gap) {
      const std::int64_t for_data = overlap(arriving, gap);
      shares.data += share(for_data);
      shares.idle += share(gap.end - gap.start - for_data);
    };
    std::int64_t busy = 0;
    for (const Timeline::Core& core : agent.cores) {
      std::int64_t time = working.start;
      for (const Timeline::Task& task : core) {
        if (&task != &core.front() && task.start - time <= JobProfile::kOverheadGap) {
          shares.overhead += share(task.start - time);
        } else {
          wait({time, task.start});
        }
        busy += task.duration;
        time = task.end();
      }
      wait({time, working.end});
    }
    shares.kernels += share(busy);
    profile.busy.push_back(to_seconds(busy) / profile.seconds / static_cast<double>(agent.cores.size()));
  }
}

void measure_kernels(const Timeline& timeline, JobProfile& profile) {
  profile.kernels.resize(timeline.kernels.size());
  std::vector<std::pair<double, double>> rates;  // GFLOP/s, and the flops done at that rate
  double flops = 0;
  for (const Timeline::Agent& agent : timeline.agents) {
    for (const Timeline::Core& core : agent.cores) {
      for (const Timeline::Task& task : core) {
        JobProfile::Kernel& kernel = profile.kernels[task.kernel];
        kernel = {task.kernel, kernel.tasks + 1, kernel.seconds + to_seconds(task.duration),
                  kernel.flops + task.flops};
        if (!(task.flops > 0) || task.duration == 0) continue;
        rates.emplace_back(task.flops / static_cast<double>(task.duration + task.suspended), task.flops);
        flops += task.flops;
      }
    }
  }
  std::erase_if(profile.kernels, [](const JobProfile::Kernel& kernel) { return kernel.tasks == 0; });
  std::ranges::stable_sort(profile.kernels, std::greater(), &JobProfile::Kernel::seconds);

  profile.gflops = flops / profile.seconds * 1e-9;
  std::ranges::sort(rates, std::greater());
  double faster = 0;
  for (const auto& [rate, amount] : rates) {
    profile.attainable_gflops = std::max(profile.gflops, rate * static_cast<double>(profile.cores));
    if ((faster += amount) >= flops / 10) break;
  }
}

double delay_seconds(const Timeline& timeline) {
  std::map<std::pair<std::size_t, double>, std::vector<std::int64_t>> equals;
  for (const Timeline::Agent& agent : timeline.agents) {
    for (const Timeline::Core& core : agent.cores) {
      for (const Timeline::Task& task : core) {
        if (task.flops > 0 && task.suspended == 0) equals[{task.kernel, task.flops}].push_back(task.duration);
      }
    }
  }
  std::int64_t delay = 0;
  for (auto& [work, durations] : equals) {
    std::ranges::sort(durations);
    const std::int64_t usual = durations[durations.size() / 4];
    for (const std::int64_t duration : durations) delay += std::max<std::int64_t>(duration - 2 * usual, 0);
  }
  return to_seconds(delay);
}

std::vector<JobProfile::Traffic> traffic_of(const Timeline& timeline) {
  std::map<std::tuple<std::size_t, std::size_t, bool>, JobProfile::Traffic> routes;
  for (std::size_t to = 0; to < timeline.agents.size(); ++to) {
    for (const Timeline::Transfer& transfer : timeline.agents[to].transfers) {
      const bool shared = transfer.duration == 0;
      JobProfile::Traffic& route = routes[{transfer.from, to, shared}];
      route = {transfer.from,
               to,
               shared,
               route.transfers + 1,
               route.bytes + transfer.bytes,
               route.seconds + to_seconds(transfer.duration)};
    }
  }
  std::vector<JobProfile::Traffic> traffic;
  traffic.reserve(routes.size());
  for (const auto& [key, route] : routes) traffic.push_back(route);
  std::ranges::stable_sort(traffic, std::greater(), &JobProfile::Traffic::bytes);
  return traffic;
}

}  // namespace

JobProfile JobProfile::of(const Timeline& timeline) {
  JobProfile profile;
  profile.tasks = timeline.recorded_tasks();
  profile.cores = timeline.cores();
  profile.seconds = to_seconds(timeline.duration);
  profile.traffic = traffic_of(timeline);
  profile.delayed = delay_seconds(timeline) / profile.seconds / static_cast<double>(profile.cores);
  divide_time(timeline, profile);
  measure_kernels(timeline, profile);
  return profile;
}

std::string percent_text(double fraction) { return absl::StrFormat("%.0f%%", std::max(fraction, 0.0) * 100); }

std::string brief_time_text(double seconds) {
  if (seconds < 0.9995e-6) return absl::StrFormat("%.0f ns", seconds * 1e9);
  if (seconds < 0.9995e-3) return absl::StrFormat("%.3g µs", seconds * 1e6);
  return format_seconds(seconds);
}

}  // namespace tileyard
