#include "client/cli/jobs/prediction.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>

#include <nlohmann/json.hpp>

#include "client/cli/terminal/failure.h"
#include "client/cli/traces/job_profile.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

using Answer = nlohmann::ordered_json;

struct Range {
  const char* option;
  double least, most;
};
constexpr std::array<Range, 4> kRanges = {{{"--network-gbps", 0.001, 100'000},
                                           {"--network-latency", 0, 10},
                                           {"--core-gflops", 0.001, 100'000},
                                           {"--disk-rate", 0.001, 100'000}}};

Json converted(const Answer& value) {
  if (value.is_array()) return Json::list(value, converted);
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  JsonObject object;
  for (auto member = value.begin(); member != value.end(); ++member)
    object.set(member.key(), converted(member.value()));
  return object;
}

}  // namespace

Options prediction_options() {
  const std::string heading =
      "For a prediction, with --dry-run, --agents, and --cores and --memory if you like";
  return {
      {"--network-gbps", "G", "Each node's link, in Gb/s each way. Default: 100.", Option::optional, heading},
      {"--network-latency", "SECONDS", "From node to node. Default: 2e-6.", Option::optional, heading},
      {"--core-gflops", "G", "One core's rate for every kernel. Default: time them on this machine.",
       Option::optional, heading},
      {"--disk-rate", "G", "Each node's disk, in GB/s, for a job that pages. Default: 1.", Option::optional,
       heading},
      {"--thorough", "", "Simulate even a job for which that takes minutes.", Option::optional, heading}};
}

void refuse_prediction_options(const Arguments& arguments) {
  for (const Option& option : prediction_options()) {
    if (arguments.has(option.names))
      throw bad_input(option.names, " is only for a prediction: give --dry-run and --agents N too");
  }
}

std::vector<std::string> prediction_words(const Arguments& arguments) {
  if (!arguments.has("--dry-run") || !arguments.has("--agents")) {
    refuse_prediction_options(arguments);
    return {};
  }
  std::vector<std::string> words = {"--predict"};
  for (const auto& [option, least, most] : kRanges) {
    if (!arguments.has(option)) continue;
    double value = 0;
    if (!absl::SimpleAtod(arguments.text(option), &value) || !(value >= least && value <= most)) {
      throw bad_input(option, " must be a number from ", least, " to ", most, ", not '",
                      arguments.text(option), "'");
    }
    words.insert(words.end(), {option, absl::StrFormat("%.17g", value)});
  }
  if (const std::optional<std::int64_t> cores = arguments.integer("--cores", 1))
    words.insert(words.end(), {"--cores", absl::StrCat(*cores)});
  if (arguments.has("--memory")) words.insert(words.end(), {"--memory", arguments.text("--memory")});
  for (const char* flag : {"--thorough", "--no-journal"}) {
    if (arguments.has(flag)) words.emplace_back(flag);
  }
  return words;
}

void add_prediction(const std::string& answer, Report& report) {
  const Answer prediction = Answer::parse(answer);
  report.json.set("prediction", converted(prediction));

  const auto number = [&](const char* key) { return prediction.at(key).get<double>(); };
  const auto time = [&](const char* key) { return brief_time_text(number(key)); };
  const bool simulated = prediction.at("method").get<std::string>() == "simulated";
  const bool partial = !prediction.at("complete").get<bool>();
  const Answer& link = prediction.at("busiest_link");
  std::vector<std::vector<std::string>> rows = {
      {"predicted time",
       absl::StrCat(simulated ? "" : "at least ", time("seconds"), partial ? ", for part of the job" : "")},
      {"cores in kernels", absl::StrCat(simulated ? "" : "at most ", percent_text(number("efficiency")))},
      {"busiest agent's work", time("work_seconds")},
      {"critical path", time("critical_path_seconds")},
      {"survey, before the start", time("survey_seconds")},
      {"expansion", time("expansion_seconds")},
      {"memory, with copies", format_bytes(number("memory_with_copies"))},
      {"traffic per agent", format_bytes(number("moved_bytes_per_agent"))}};
  if (number("disk_seconds") > 0) {
    rows.push_back({"paging", absl::StrCat(format_bytes(number("disk_read_bytes")), " read, ",
                                           format_bytes(number("disk_written_bytes")),
                                           " written; a disk is busy for ", time("disk_seconds"))});
  }
  if (const auto bytes = link.at("bytes").get<double>(); bytes > 0) {
    rows.push_back(
        {"busiest link",
         absl::StrCat(link.at("direction").get<std::string>() == "out" ? "out of" : "into", " agent ",
                      link.at("agent").get<std::int64_t>(), ": ", format_bytes(bytes), ", busy for ",
                      percent_text(link.at("busy").get<double>()), " of the time")});
  }
  absl::StrAppendFormat(&report.text, "\n%s, for a node each with %s, %g Gb/s and a latency of %s:\n%s",
                        simulated ? "Simulated" : "Estimated",
                        counted(prediction.at("cores").get<std::int64_t>(), "core"), number("network_gbps"),
                        time("network_latency_seconds"), format_table(rows));
  for (const Answer& caveat : prediction.at("caveats"))
    absl::StrAppend(&report.text, caveat.get<std::string>(), "\n");
}

}  // namespace tileyard
