#include "client/cli/reports/job_report.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>

#include "client/cli/reports/array_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cpp/client.h"
#include "core/byte_count.h"

namespace tileyard {
namespace {

constexpr const char* kWarning = "warning";

std::string size_text(std::int64_t bytes) { return format_bytes(static_cast<double>(bytes)); }

JsonObject texts_json(const google::protobuf::Map<std::string, std::string>& texts) {
  JsonObject json;
  for (const auto& [key, text] : sorted(texts)) json.set(key, text);
  return json;
}

}  // namespace

std::string state_text(const v1::Job& job) { return absl::AsciiStrToLower(v1::Job::State_Name(job.state())); }

JsonObject job_json(const v1::Job& job) {
  JsonObject json{{"job", job.id()},
                  {"name", job.name()},
                  {"state", state_text(job)},
                  {"seconds", job.seconds()},
                  {"tasks", job.tasks()},
                  {"total_tasks", job.total_tasks()},
                  {"agents", job.agents()},
                  {"fabric_bytes", job.fabric_bytes()},
                  {"replicated_bytes", job.replicated_bytes()},
                  {"priority", job.priority()},
                  {"restarts", job.restarts()},
                  {"flops", job.flops()}};
  if (job.seconds() > 0) {
    if (job.flops() > 0) json.set("gflops", job.flops() / job.seconds() * 1e-9);
    json.set("tasks_per_s", static_cast<double>(job.tasks()) / job.seconds());
  }
  if (job.has_paging()) {
    json.set("paging", JsonObject{{"array_bytes", job.paging().array_bytes()},
                                  {"memory_bytes", job.paging().memory_bytes()},
                                  {"read_bytes", job.paging().read_bytes()},
                                  {"written_bytes", job.paging().written_bytes()},
                                  {"disk_seconds", job.paging().disk_seconds()}});
  }
  JsonObject scalars;
  for (const auto& [name, scalar] : sorted(job.scalars())) {
    scalars.set(name, scalar_json(scalar));
    if (name == "residual" || name == kWarning) json.set(name, scalar_json(scalar));
  }
  json.set("scalars", scalars);
  JsonObject results;
  for (const auto& [name, array] : sorted(job.results())) results.set(name, elements_json(array));
  if (!job.results().empty()) json.set("results", results);
  if (!job.labels().empty()) json.set("labels", texts_json(job.labels()));
  if (!job.waiting_for().empty()) json.set("waiting_for", job.waiting_for());
  if (job.has_error()) json.set("error", Failure::from(job.error()).to_json());
  return json;
}

std::string progress_text(const v1::Job& job) {
  if (job.state() == v1::Job::QUEUED || job.state() == v1::Job::PAUSED) {
    return job.waiting_for().empty() ? "waiting" : "waiting for " + job.waiting_for();
  }
  std::string text = job.state() != v1::Job::SUCCEEDED && job.total_tasks() > job.tasks()
                         ? absl::StrCat(job.tasks(), " of ", job.total_tasks(), " tasks")
                         : counted(job.tasks(), "task");
  absl::StrAppend(&text, ", ", format_seconds(job.seconds()));
  if (job.flops() > 0 && job.seconds() > 0) {
    absl::StrAppendFormat(&text, ", %.4g GFLOP/s", job.flops() / job.seconds() * 1e-9);
  }
  if (job.restarts() > 0) absl::StrAppend(&text, ", ", counted(job.restarts(), "restart"));
  if (job.has_paging())
    absl::StrAppend(&text, is_final(job) ? ", paged: " : ", paging: ", paging_cost(job.paging()));
  return text;
}

std::string paging_cost(const v1::Paging& paging) {
  return absl::StrCat(size_text(paging.read_bytes()), " read and ", size_text(paging.written_bytes()),
                      " written in ", format_seconds(paging.disk_seconds()), " of disk time");
}

std::string paging_notice(const v1::Job& job) {
  const v1::Paging& paging = job.paging();
  if (paging.array_bytes() == 0)
    return absl::StrCat("job ", job.id(), " has outgrown its estimate, and pages to disk");
  const std::int64_t beyond = paging.array_bytes() - paging.memory_bytes();
  return absl::StrCat(
      "job ", job.id(), " pages to disk: its arrays take ", size_text(paging.array_bytes()),
      ", and the agents have ", size_text(paging.memory_bytes()), " of memory",
      beyond > 0 ? ", so at least " + size_text(beyond) + " must go through their disks" : "");
}

Report describe_job(const v1::Job& job) {
  std::string text =
      absl::StrCat("Job ", job.id(), job.name().empty() ? "" : " (" + plain_text(job.name()) + ")",
                   is_final(job) ? " " : " is ", state_text(job));
  if (job.agents() > 0) absl::StrAppend(&text, " on ", counted(job.agents(), "agent"));
  absl::StrAppend(&text, ": ", plain_text(progress_text(job)));
  if (job.fabric_bytes() > 0) {
    absl::StrAppend(&text, ", ", format_bytes(static_cast<double>(job.fabric_bytes())), " over the fabric");
  }
  text += ".\n";
  if (job.has_error())
    absl::StrAppend(&text, "error: ", plain_text(Failure::from(job.error()).sentence()), "\n");
  for (const auto& [name, scalar] : sorted(job.scalars())) {
    if (name != kWarning && !name.ends_with(kRankPicture))
      absl::StrAppend(&text, plain_text(name), " = ", scalar_text(scalar), "\n");
  }
  for (const auto& [name, array] : sorted(job.results()))
    absl::StrAppend(&text, name, " =\n", elements_text(array));
  return {job_json(job), text};
}

void conclude_job(const v1::Job& job) {
  if (const auto warning = job.scalars().find(kWarning); warning != job.scalars().end()) {
    warn(scalar_text(warning->second));
  }
  if (job.state() == v1::Job::SUCCEEDED) return;
  Failure failure = Failure::from(job.error(), job.has_start_time());
  failure.context = job_json(job);
  throw Failure(failure);
}

}  // namespace tileyard
