#include "agent/simulation/prediction.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "core/plan/planned_array.h"

namespace tileyard {
namespace {

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }
const char* truth(bool value) { return value ? "true" : "false"; }

std::string busiest_link(const Prediction& prediction) {
  const std::vector<Traffic>& traffic = prediction.traffic;
  const auto most = [](const Traffic& t) { return std::max(t.sent, t.received); };
  const auto busiest = std::ranges::max_element(traffic, {}, most);
  return absl::StrFormat(R"({"agent":%d,"direction":"%s","bytes":%d,"busy":%.9g})", busiest - traffic.begin(),
                         busiest->sent >= busiest->received ? "out" : "in", most(*busiest),
                         ratio(prediction.conditions.seconds_to_move(most(*busiest)), prediction.seconds));
}

// Kernels' names are identifiers, and caveats are our own words, so neither needs escaping.
void append_kernel(std::string* out, const KernelTotals& kernel) {
  absl::StrAppendFormat(
      out, R"({"name":"%s","tasks":%d,"seconds":%.9g,"flops":%.17g,"gflops":%.9g,"measured":%s})",
      kernel.name, kernel.tasks, kernel.seconds, kernel.flops, ratio(kernel.flops * 1e-9, kernel.seconds),
      truth(kernel.measured));
}
void append_caveat(std::string* out, const std::string& caveat) { absl::StrAppend(out, "\"", caveat, "\""); }

}  // namespace

std::string to_json(const Prediction& p) {
  const Conditions& given = p.conditions;
  double kernel_seconds = 0;
  for (const KernelTotals& kernel : p.kernels) kernel_seconds += kernel.seconds;
  Index moved = 0;
  for (const Traffic& traffic : p.traffic) moved += traffic.sent;
  return absl::StrFormat(
      R"({"method":"%s","complete":%s,"seconds":%.9g,"efficiency":%.9g,"cores":%d,"network_gbps":%.9g,)"
      R"("network_latency_seconds":%.9g,"work_seconds":%.9g,"critical_path_seconds":%.9g,)"
      R"("expansion_seconds":%.9g,"survey_seconds":%.9g,"memory_with_copies":%d,"moved_bytes_per_agent":%d,)"
      R"("disk_read_bytes":%d,"disk_written_bytes":%d,"disk_seconds":%.9g,)"
      R"("tile_state_bytes":%d,"busiest_link":%s,"kernels":[%s],"caveats":[%s]})",
      p.simulated ? "simulated" : "lower_bound", truth(p.complete), p.seconds,
      ratio(kernel_seconds, p.seconds * given.agents * given.cores), given.cores, given.network_gbps,
      given.network_latency, p.work_seconds, p.critical_path_seconds, p.expansion_seconds, p.survey_seconds,
      p.memory, moved / given.agents, p.disk_read_bytes, p.disk_written_bytes, p.disk_seconds,
      kTileStateBytes, busiest_link(p), absl::StrJoin(p.kernels, ",", append_kernel),
      absl::StrJoin(p.caveats, ",", append_caveat));
}

}  // namespace tileyard
