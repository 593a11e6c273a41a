#include "client/cli/traces/timeline_chart.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "client/cli/traces/html.h"

namespace tileyard {
namespace {

constexpr int kLabelWidth = 120;
constexpr int kPlotWidth = 960;
constexpr int kAxisHeight = 22;
constexpr int kAgentSpacing = 6;
// With more of these, tasks are merged into slices, and cores into a row for each agent.
constexpr std::int64_t kMostSingleTasks = 2500;
constexpr std::int64_t kMostCoreRows = 48;
// In all rows together.
constexpr std::int64_t kMostSlices = 24'000;

// One row's time in equal slices, each with how much of it went to each colour. The main thread owns it.
class Slices {
 public:
  Slices(std::int64_t count, std::int64_t duration)
      : scale_(static_cast<double>(count) / static_cast<double>(duration)), slices_(count) {}

  void add(std::int64_t start, std::int64_t end, std::size_t colour, double weight) {
    const double from = static_cast<double>(start) * scale_;
    const double to = static_cast<double>(end) * scale_;
    for (auto i = static_cast<std::size_t>(from); i < slices_.size() && i < to; ++i) {
      slices_[i][colour] += weight * (std::min<double>(to, i + 1) - std::max<double>(from, i));
    }
  }

  // For each colour, a path of the slices in which it leads. Each is as high as the slice is busy.
  std::array<std::string, kOtherKernels + 1> paths(int bottom, int height) const {
    const auto look = [&](std::size_t i) {
      double busy = 0;
      for (const double part : slices_[i]) busy += part;
      return std::pair(std::ranges::max_element(slices_[i]) - slices_[i].begin(),
                       busy > 0 ? std::clamp<long>(std::lround(busy * height), 1, height) : 0);
    };
    const double width = kPlotWidth / static_cast<double>(slices_.size());
    std::array<std::string, kOtherKernels + 1> paths;
    for (std::size_t first = 0, end = 0; first < slices_.size(); first = end) {
      while (end < slices_.size() && look(end) == look(first)) ++end;
      if (const auto [colour, bar] = look(first); bar > 0) {
        absl::StrAppendFormat(&paths[colour], "M%.5g %dv-%dh%.5gv%dz", first * width, bottom, bar,
                              (end - first) * width, bar);
      }
    }
    return paths;
  }

 private:
  const double scale_;
  std::vector<std::array<double, kOtherKernels + 1>> slices_;
};

// Draws from the top down. The main thread owns it.
class Painter {
 public:
  Painter(const Timeline& timeline, const JobProfile& profile)
      : timeline_(timeline),
        by_core_(profile.cores <= kMostCoreRows),
        merged_(!by_core_ || profile.tasks > kMostSingleTasks),
        colours_(timeline.kernels.size(), kOtherKernels) {
    const std::int64_t rows =
        std::max<std::int64_t>(by_core_ ? profile.cores : std::ssize(timeline.agents), 1);
    row_height_ = static_cast<int>(std::clamp<std::int64_t>(320 / rows, 12, 40));
    slices_ = std::clamp<std::int64_t>(kMostSlices / rows, 24, kPlotWidth);
    for (std::size_t rank = 0; rank < std::min(profile.kernels.size(), kOtherKernels); ++rank) {
      colours_[profile.kernels[rank].index] = rank;
    }
  }

  TimelineChart paint() {
    for (std::size_t id = 0; id < timeline_.agents.size(); ++id) {
      const std::span<const Timeline::Core> cores = timeline_.agents[id].cores;
      if (!by_core_) add_cores(absl::StrFormat("agent %d", id), cores);
      for (std::size_t core = 0; by_core_ && core < cores.size(); ++core) {
        add_cores(absl::StrFormat("agent %d, core %d", id, core), cores.subspan(core, 1));
      }
      add_transfers(timeline_.agents[id].transfers);
      y_ += by_core_ ? kAgentSpacing : 0;
    }
    return {absl::StrFormat(R"(<svg viewBox="%d 0 %d %d" role="img" aria-label="Timeline">%s%s</svg>)",
                            -kLabelWidth, kLabelWidth + kPlotWidth, y_ + kAxisHeight, axis(), svg_),
            merged_};
  }

 private:
  double x(std::int64_t time) const { return kPlotWidth * to_seconds(time) / to_seconds(timeline_.duration); }

  // Returns its bottom.
  int add_row(const std::string& label, int height) {
    absl::StrAppendFormat(&svg_, R"(<text class="row" x="-10" y="%d">%s</text>)", y_ + height / 2 + 4, label);
    absl::StrAppendFormat(&svg_, "<rect class=\"lane\" y=\"%d\" width=\"%d\" height=\"%d\"/>\n", y_,
                          kPlotWidth, height);
    y_ += height + 2;
    return y_ - 2;
  }

  void add_cores(const std::string& label, std::span<const Timeline::Core> cores) {
    const int bottom = add_row(label, row_height_);
    if (!merged_) {
      for (const Timeline::Task& task : cores.front()) add_task(task, bottom - row_height_);
      return;
    }
    Slices slices(slices_, timeline_.duration);
    for (const Timeline::Core& core : cores) {
      for (const Timeline::Task& task : core) {
        slices.add(task.start, task.end(), colours_[task.kernel], 1 / static_cast<double>(cores.size()));
      }
    }
    std::size_t colour = 0;
    for (const std::string& path : slices.paths(bottom, row_height_)) {
      if (!path.empty()) absl::StrAppendFormat(&svg_, "<path class=\"k%d\" d=\"%s\"/>\n", colour, path);
      ++colour;
    }
  }

  void add_task(const Timeline::Task& task, int top) {
    // Wide tasks give up a hairline, so that neighbours stay apart.
    const double width = x(task.duration);
    absl::StrAppendFormat(
        &svg_,
        "<rect class=\"k%d\" x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\"><title>%s, %s</title></rect>\n",
        colours_[task.kernel], x(task.start), top, width > 2 ? width - 0.4 : std::max(width, 0.1),
        row_height_, html_text(timeline_.kernels[task.kernel]), brief_time_text(to_seconds(task.duration)));
  }

  void add_transfers(const std::vector<Timeline::Transfer>& transfers) {
    constexpr int kHeight = 8;
    Slices slices(slices_, timeline_.duration);
    bool any = false;
    for (const Timeline::Transfer& transfer : transfers) {
      any = any || transfer.duration > 0;
      slices.add(transfer.start, transfer.end(), 0, 1);
    }
    if (!any) return;
    const int bottom = add_row(by_core_ ? "tiles arriving" : "", kHeight);
    absl::StrAppendFormat(&svg_, "<path class=\"data\" d=\"%s\"/>\n", slices.paths(bottom, kHeight).front());
  }

  std::string axis() const {
    // 1, 2 or 5 times a power of ten, for at most ten ticks.
    std::int64_t step = 1;
    for (int i = 0; step * 10 < timeline_.duration; ++i) step = i % 3 == 1 ? step / 2 * 5 : step * 2;
    std::string svg;
    for (std::int64_t time = 0; x(time) < kPlotWidth - 24; time += step) {
      absl::StrAppendFormat(&svg, R"(<path class="tick" d="M%.1f 0V%d"/><text x="%.1f" y="%d">%s</text>)",
                            x(time), y_ + 2, x(time), y_ + 16,
                            time == 0 ? "0" : brief_time_text(to_seconds(time)));
    }
    return svg;
  }

  const Timeline& timeline_;
  const bool by_core_;
  const bool merged_;
  // By the timeline's kernel.
  std::vector<std::size_t> colours_;
  int row_height_ = 0;
  std::int64_t slices_ = 0;
  int y_ = 0;
  std::string svg_;
};

}  // namespace

TimelineChart TimelineChart::of(const Timeline& timeline, const JobProfile& profile) {
  return Painter(timeline, profile).paint();
}

}  // namespace tileyard
