#include "client/cli/traces/report_page.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <algorithm>
#include <ranges>

#include "client/cli/traces/html.h"
#include "client/cli/traces/timeline_chart.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

constexpr std::size_t kMostKernels = 30;
constexpr std::size_t kMostRoutes = 16;

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1c2430;--soft:#5d6877;--line:#e1e5ea;--lane:#eef0f4}
@media(prefers-color-scheme:dark){:root{--page:#14181e;--card:#1d232b;--ink:#e5e9ef;--soft:#9ba6b4;
--line:#333c48;--lane:#272f39}}
*{box-sizing:border-box;print-color-adjust:exact}
body{margin:0 auto;max-width:1180px;padding:24px;background:var(--page);color:var(--ink);
font:14px/1.45 system-ui,sans-serif;overflow-wrap:anywhere}
h1{margin:0;font-size:24px}h2{margin:0 0 10px;font-size:15px}p{margin:0}
section{margin-top:14px;padding:14px 18px;background:var(--card);border:1px solid var(--line);border-radius:8px}
.soft,th{color:var(--soft)}.small{margin-top:8px;font-size:12px;color:var(--soft)}
.side{display:flex;flex-wrap:wrap;gap:0 14px}.side>section{flex:1 1 420px}.side>.figure{flex-basis:180px}
.figure b{display:block;font-size:26px;line-height:1.25}
.advice{border-left:4px solid #e8a23a}.advice.none{border-left-color:#3fa37a}.caveat{border-left:4px solid #d65a54}
table{width:100%;border-collapse:collapse;font-variant-numeric:tabular-nums}
th{font-size:12px;font-weight:400}td{border-top:1px solid var(--line)}
td,th{padding:4px 0 4px 12px;text-align:right;white-space:nowrap}
td:first-child,th:first-child{padding-left:0;text-align:left}td:has(.bar){width:24%}
.bar{display:flex;height:10px;border-radius:3px;overflow:hidden;background:var(--lane)}
.bar.wide{height:20px}.bar span,i{background:var(--colour)}
i{display:inline-block;width:10px;height:10px;margin-right:6px;border-radius:2px}
.legend{display:flex;flex-wrap:wrap;gap:2px 12px;margin-top:8px;font-size:12px}
svg{display:block;width:100%}svg *{fill:var(--colour)}svg text{fill:var(--soft);font-size:12px;text-anchor:middle}
svg .row{text-anchor:end}svg .lane{fill:var(--lane)}svg .tick{stroke:var(--line)}
.k0{--colour:#3b78c3}.k1{--colour:#e8a23a}.k2{--colour:#3fa37a}.k3{--colour:#d65a54}.k4{--colour:#9a6b4f}
.k5{--colour:#53bcd1}.k6{--colour:#d987b5}.k7{--colour:#a3ad45}.k8{--colour:#8b95a3}
.work{--colour:#34567f}.overhead{--colour:#c9733a}.data{--colour:#7a5aa6}.idle{--colour:#aab3bf}
.ends{--colour:#d3d8df}.bar:has(.work){background:#d3d8df}
</style>
)";

std::string section(std::string_view title, const std::string& body) {
  return absl::StrCat("<section><h2>", title, "</h2>\n", body, "</section>\n");
}

std::string small_print(std::string_view text) { return absl::StrCat("<p class=\"small\">", text, "</p>"); }

std::string segment(std::string_view colour, double fraction) {
  return absl::StrFormat(R"(<span class="%s" style="width:%.2f%%"></span>)", colour, fraction * 100);
}

std::string bar(std::string_view colour, double part, double whole) {
  return absl::StrCat(R"(<div class="bar">)", segment(colour, whole > 0 ? part / whole : 0), "</div>");
}

std::string key(std::string_view colour, std::string_view text) {
  return absl::StrFormat(R"(<span><i class="%s"></i>%s</span>)", colour, html_text(text));
}

std::string row(std::string_view tag, const std::vector<std::string>& cells) {
  std::string html = "<tr>";
  for (const std::string& cell : cells) absl::StrAppend(&html, "<", tag, ">", cell, "</", tag, ">");
  return html + "</tr>\n";
}

std::string colour_of(std::size_t rank) { return absl::StrCat("k", std::min(rank, kOtherKernels)); }

std::string rate_text(double gflops) {
  return gflops < 100 ? absl::StrFormat("%.3g", gflops) : absl::StrFormat("%.0f", gflops);
}

std::string figures(const JobProfile& profile) {
  std::string html;
  const auto add = [&](const std::string& value, const std::string& meaning) {
    absl::StrAppend(&html, R"(<section class="figure"><b>)", value, R"(</b><span class="soft">)", meaning,
                    "</span></section>\n");
  };
  add(brief_time_text(profile.seconds), "for " + counted(profile.tasks, "task"));
  if (profile.gflops > 0) {
    add(rate_text(profile.gflops) + " GFLOP/s",
        absl::StrCat(percent_text(profile.gflops / profile.attainable_gflops), " of an attainable ",
                     rate_text(profile.attainable_gflops)));
  } else {
    add(absl::StrFormat("%.0f", profile.tasks / profile.seconds), "tasks a second; none counts flops");
  }
  add(percent_text(profile.shares.kernels), "of the cores' time in kernels");
  double bytes = 0;
  double shared = 0;
  for (const JobProfile::Traffic& route : profile.traffic)
    (route.shared_memory ? shared : bytes) += route.bytes;
  add(format_bytes(bytes > 0 ? bytes : shared),
      bytes == 0 && shared > 0 ? "read through shared memory" : "moved over the fabric");
  return absl::StrCat(R"(<div class="side">)", html, "</div>\n");
}

std::string timeline_section(const Timeline& timeline, const JobProfile& profile) {
  const TimelineChart chart = TimelineChart::of(timeline, profile);
  std::string legend;
  for (std::size_t rank = 0; rank < std::min(profile.kernels.size(), kOtherKernels + 1); ++rank) {
    legend +=
        key(colour_of(rank), rank < kOtherKernels ? timeline.kernels[profile.kernels[rank].index] : "others");
  }
  const std::string merged = small_print(
      absl::StrCat("Tasks are merged into slices of time. A slice is as high as it is busy, and has "
                   "the colour of its main kernel. <code>tileyard trace ",
                   timeline.job, " -o trace.json</code> has every task."));
  return section("Timeline", absl::StrCat(chart.svg, R"(<div class="legend">)", legend, "</div>",
                                          chart.merged ? merged : ""));
}

std::string shares_section(const JobProfile::Shares& shares) {
  std::string segments;
  std::string legend;
  const auto add = [&](std::string_view colour, std::string_view name, double share) {
    segments += segment(colour, share);
    legend += key(colour, absl::StrCat(name, " ", percent_text(share)));
  };
  add("work", "kernels", shares.kernels);
  add("overhead", "overhead", shares.overhead);
  add("data", "waiting for data", shares.data);
  add("idle", "idle", shares.idle);
  add("ends", "start and end", shares.start_and_end);
  return section(
      "Where the cores' time went",
      absl::StrCat(R"(<div class="bar wide">)", segments, R"(</div><div class="legend">)", legend, "</div>",
                   small_print(absl::StrCat("Overhead is the gaps of up to ",
                                            brief_time_text(to_seconds(JobProfile::kOverheadGap)),
                                            " between a core's tasks."))));
}

std::string speed_section(const JobProfile& profile) {
  const double most = profile.attainable_gflops;
  return section(
      "Achieved and attainable GFLOP/s",
      most == 0 ? R"(<p class="soft">No kernel of this job counts its flops.</p>)"
                : absl::StrCat(R"(<div class="bar wide">)", segment("work", profile.gflops / most),
                               R"(</div><div class="legend">)",
                               key("work", "achieved " + rate_text(profile.gflops)),
                               key("ends", "attainable " + rate_text(most)), "</div>",
                               small_print(absl::StrCat(
                                   "Attainable is an estimate: ", counted(profile.cores, "core"), " at ",
                                   rate_text(most / profile.cores),
                                   " GFLOP/s, the rate that the fastest tenth of this job's flops reached. "
                                   "Another tile size may reach more."))));
}

std::string kernels_section(const Timeline& timeline, const JobProfile& profile) {
  const double all = profile.shares.kernels * profile.seconds * profile.cores;
  std::string rows = row("th", {"kernel", "", "share", "time", "tasks", "each", "GFLOP/s"});
  std::size_t rank = 0;
  for (const JobProfile::Kernel& kernel : profile.kernels | std::views::take(kMostKernels)) {
    const std::string colour = colour_of(rank++);
    rows +=
        row("td",
            {key(colour, timeline.kernels[kernel.index]), bar(colour, kernel.seconds, all),
             percent_text(all > 0 ? kernel.seconds / all : 0), brief_time_text(kernel.seconds),
             absl::StrCat(kernel.tasks), brief_time_text(kernel.seconds / kernel.tasks),
             kernel.flops > 0 && kernel.seconds > 0 ? rate_text(kernel.flops / kernel.seconds * 1e-9) : "–"});
  }
  return section(
      "Time by kernel",
      absl::StrCat("<table>", rows, "</table>",
                   rank < profile.kernels.size() ? small_print("With --json, all kernels are listed.") : ""));
}

std::string traffic_section(const JobProfile& profile) {
  constexpr std::string_view kTitle = "Traffic between agents";
  if (profile.traffic.empty())
    return section(kTitle, R"(<p class="soft">No agent used another's tiles.</p>)");
  std::string rows = row("th", {"agents", "", "bytes", "tiles", "through", "each"});
  for (const JobProfile::Traffic& route : profile.traffic | std::views::take(kMostRoutes)) {
    rows += row("td", {absl::StrCat(route.from, " → ", route.to),
                       bar("data", route.bytes, profile.traffic[0].bytes), format_bytes(route.bytes),
                       absl::StrCat(route.transfers), route.shared_memory ? "shared memory" : "fabric",
                       route.shared_memory ? "–" : brief_time_text(route.seconds / route.transfers)});
  }
  const std::string more = small_print(absl::StrCat("These are the busiest of ", profile.traffic.size(),
                                                    " routes. With --json, all are listed."));
  return section(kTitle,
                 absl::StrCat("<table>", rows, "</table>", profile.traffic.size() > kMostRoutes ? more : ""));
}

std::string ranks_section(const std::string& picture) {
  if (picture.empty()) return "";
  const auto colour = [](char letter) {
    return letter == '#'
               ? "#1c2430"
               : absl::StrFormat("hsl(%d,70%%,%d%%)", 210 - 10 * (letter - 'a'), 88 - 2 * (letter - 'a'));
  };
  std::string cells, legend;
  int x = 0, y = 0, width = 1;
  for (const char letter : picture) {
    if (letter == '/') x = 0, ++y;
    if (letter != '#' && (letter < 'a' || letter > 'z')) continue;
    absl::StrAppendFormat(&cells, R"(<rect x="%d" y="%d" width=".94" height=".94" style="--colour:%s"/>)", x,
                          y, colour(letter));
    width = std::max(width, ++x);
  }
  for (const char letter : std::string_view("aegikmoqs#")) {
    absl::StrAppendFormat(&legend, R"(<span><i style="--colour:%s"></i>%s</span>)", colour(letter),
                          letter == '#' ? "dense" : absl::StrCat((1 << (letter - 'a') / 2) - 1));
  }
  return section(
      "Ranks of the compressed tiles",
      absl::StrFormat(
          R"(<svg viewBox="0 0 %d %d" style="max-width:420px">%s</svg><div class="legend">%s</div>%s)", width,
          y, cells, legend,
          small_print("Where a square stands for several tiles, it shows their largest rank.")));
}

}  // namespace

std::string report_page(const Timeline& timeline, const JobProfile& profile,
                        const std::vector<Advice>& advice, const std::vector<std::string>& caveats) {
  const std::string title = html_text(timeline.title());
  std::string page = absl::StrCat(kHead, "<title>", title, "</title></head><body>\n<h1>", title,
                                  "</h1>\n<p class=\"soft\">Tileyard report: ", timeline.state, " on ",
                                  counted(std::ssize(timeline.agents), "agent"), " with ",
                                  counted(profile.cores, "core"), " in all</p>\n");
  for (const std::string& caveat : caveats) {
    absl::StrAppend(&page, R"(<section class="caveat">)", html_text(caveat), "</section>\n");
  }
  page += figures(profile);
  for (const Advice& item : advice) {
    absl::StrAppend(&page, R"(<section class="advice )", item.kind, R"("><b>)", html_text(item.finding),
                    "</b> ", html_text(item.remedy), "</section>\n");
  }
  return absl::StrCat(page, timeline_section(timeline, profile), R"(<div class="side">)",
                      shares_section(profile.shares), speed_section(profile), R"(</div><div class="side">)",
                      kernels_section(timeline, profile), traffic_section(profile), "</div>\n",
                      ranks_section(timeline.ranks), "</body></html>\n");
}

}  // namespace tileyard
