// top, trace and report.
#include <algorithm>

#include "client/cli/commands/groups.h"
#include "client/cli/commands/top_command.h"
#include "client/cli/launching/session.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/traces/perfetto_trace.h"
#include "client/cli/traces/report_page.h"
#include "core/formats/output/atomic_file.h"

namespace tileyard {
namespace {

// Returns false if the chunk contradicts itself or the cluster.
bool add_chunk(const v1::TraceChunk& chunk, Timeline& timeline) {
  const auto within = [](int index, const auto& list) { return index >= 0 && index < std::ssize(list); };
  const int tasks = chunk.task_kernel_size();
  const int transfers = chunk.transfer_from_size();
  if (!within(chunk.agent(), timeline.agents) || chunk.task_worker_size() != tasks ||
      chunk.task_start_size() != tasks || chunk.task_duration_size() != tasks ||
      chunk.task_flops_size() != tasks || chunk.transfer_to_size() != transfers ||
      chunk.transfer_start_size() != transfers || chunk.transfer_duration_size() != transfers ||
      chunk.transfer_bytes_size() != transfers) {
    return false;
  }
  std::vector<std::size_t> kernels;
  for (const std::string& name : chunk.kernels()) {
    kernels.push_back(std::ranges::find(timeline.kernels, name) - timeline.kernels.begin());
    if (kernels.back() == timeline.kernels.size()) timeline.kernels.push_back(name);
  }
  Timeline::Agent& agent = timeline.agents[chunk.agent()];
  agent.dropped += chunk.dropped();
  for (int i = 0; i < tasks; ++i) {
    if (!within(chunk.task_worker(i), agent.cores) || !within(chunk.task_kernel(i), kernels)) return false;
    agent.cores[chunk.task_worker(i)].push_back({.start = chunk.task_start(i),
                                                 .duration = chunk.task_duration(i),
                                                 .flops = chunk.task_flops(i),
                                                 .kernel = kernels[chunk.task_kernel(i)]});
  }
  for (int i = 0; i < transfers; ++i) {
    if (!within(chunk.transfer_to(i), timeline.agents)) return false;
    timeline.agents[chunk.transfer_to(i)].transfers.push_back(
        {chunk.transfer_start(i), chunk.transfer_duration(i), chunk.transfer_bytes(i),
         static_cast<std::size_t>(chunk.transfer_from(i))});
  }
  return true;
}

Timeline fetch_timeline(const Arguments& arguments, std::int64_t id) {
  const Session session = Session::connect(arguments);
  const v1::Job job = must(session.client().get_job(id));
  if (!is_final(job)) {
    Failure failure(Exit::bad_input, "wrong_state", absl::StrCat("job ", id, " has no trace until it ends"));
    failure.remedy =
        absl::StrCat("'tileyard wait ", id, "' waits for that, and 'tileyard top' shows it meanwhile.");
    throw Failure(failure);
  }
  Timeline timeline{.job = id, .name = job.name(), .state = state_text(job), .tasks = job.tasks()};
  if (job.has_error()) timeline.error = Failure::from(job.error()).sentence();
  for (const auto& [name, scalar] : job.scalars()) {
    if (name.ends_with(kRankPicture) && (timeline.ranks.empty() || name == kRankPicture))
      timeline.ranks = scalar.text();
  }
  if (job.has_paging()) timeline.paging = paging_cost(job.paging());
  if (job.has_start_time()) {
    timeline.duration =
        std::max<std::int64_t>((job.end_time().seconds() - job.start_time().seconds()) * 1'000'000'000 +
                                   job.end_time().nanos() - job.start_time().nanos(),
                               1);
  }
  for (const v1::Agent& agent : session.cluster().agents()) {
    timeline.agents.push_back({agent.host(), std::vector<Timeline::Core>(std::max(agent.cores(), 1))});
  }
  if (job.agents() > 0 && job.agents() != std::ssize(timeline.agents) && !timeline.agents.empty()) {
    warn("agents have joined or left since this job ran, so hosts and cores are those of the present ones");
    timeline.agents.resize(job.agents(), Timeline::Agent{"an unknown host", timeline.agents.back().cores});
  }
  bool damaged = false;
  const absl::Status status = session.client().get_trace(id, [&](const v1::TraceChunk& chunk) {
    damaged = damaged || !add_chunk(chunk, timeline);
    return absl::OkStatus();
  });
  if (!status.ok()) {
    Failure failure = Failure::from(status);
    if (failure.reason == "wrong_state") failure.remedy = "Run it again with --trace.";
    throw Failure(failure);
  }
  if (damaged) throw Failure(Exit::job_failed, "failed", "the daemon sent a damaged trace");
  timeline.arrange();
  return timeline;
}

// What both commands begin with.
struct Export {
  explicit Export(const Arguments& arguments) : Export(arguments, arguments.integer("ID", 0).value_or(0)) {}
  Export(const Arguments& arguments, std::int64_t id)
      : file(must_accept(AtomicFile::create(arguments.text("--output")))),
        timeline(fetch_timeline(arguments, id)),
        report{{{"job", id},
                {"file", arguments.text("--output")},
                {"tasks", timeline.recorded_tasks()},
                {"transfers", timeline.recorded_transfers()},
                {"dropped", timeline.dropped()}},
               absl::StrCat(plain_text(arguments.text("--output")), ": ",
                            counted(timeline.recorded_tasks(), "task"), " and ",
                            counted(timeline.recorded_transfers(), "transfer"), " of job ", id, ".\n")} {
    if (timeline.dropped() == 0) return;
    dropped =
        absl::StrCat(counted(timeline.dropped(), "event"),
                     " did not fit into the trace, and were dropped. Larger tiles or a smaller case give a "
                     "whole one.");
    warn(dropped);
  }

  AtomicFile file;
  Timeline timeline;
  Report report;
  // What to say about events that are missing, if any are.
  std::string dropped;
};

Report trace(const Arguments& arguments) {
  Export job(arguments);
  write_perfetto_trace(job.timeline, [&](std::string_view text) { must_accept(job.file.append(text)); });
  must_accept(job.file.commit());
  job.report.text += "Perfetto and chrome://tracing open it.\n";
  return job.report;
}

void add_profile(const Timeline& timeline, const JobProfile& profile, JsonObject& json) {
  json.set("seconds", profile.seconds);
  json.set("gflops", profile.gflops);
  json.set("attainable_gflops", profile.attainable_gflops);
  json.set("shares", JsonObject{{"in_kernels", profile.shares.kernels},
                                {"overhead", profile.shares.overhead},
                                {"waiting_for_data", profile.shares.data},
                                {"idle", profile.shares.idle},
                                {"start_and_end", profile.shares.start_and_end}});
  json.set("busy_by_agent", Json::list(profile.busy));
  json.set("kernels", Json::list(profile.kernels, [&](const JobProfile::Kernel& kernel) {
             return JsonObject{{"name", timeline.kernels[kernel.index]},
                               {"tasks", kernel.tasks},
                               {"seconds", kernel.seconds},
                               {"flops", kernel.flops}};
           }));
  json.set("traffic", Json::list(profile.traffic, [](const JobProfile::Traffic& route) {
             return JsonObject{{"from", route.from},
                               {"to", route.to},
                               {"shared_memory", route.shared_memory},
                               {"transfers", route.transfers},
                               {"bytes", route.bytes}};
           }));
}

Report report(const Arguments& arguments) {
  Export job(arguments);
  Timeline& timeline = job.timeline;
  std::vector<std::string> caveats;
  if (!timeline.error.empty()) caveats.push_back("The job did not finish: " + timeline.error);
  if (!job.dropped.empty()) caveats.push_back(job.dropped);
  // Beyond that, missing tasks would pass for idle cores.
  if (const std::int64_t until = timeline.complete_until(); until < timeline.duration) {
    absl::StrAppend(&caveats.back(), " This page covers the first ", brief_time_text(to_seconds(until)),
                    " of ", brief_time_text(to_seconds(timeline.duration)), ".");
    timeline.cut_at(until);
  }
  const JobProfile profile = JobProfile::of(timeline);
  const std::vector<Advice> advice = advise(profile, timeline.paging);
  must_accept(job.file.append(report_page(timeline, profile, advice, caveats)));
  must_accept(job.file.commit());

  add_profile(timeline, profile, job.report.json);
  job.report.json.set("advice", Json::list(advice, [](const Advice& item) {
                        return JsonObject{
                            {"kind", item.kind}, {"finding", item.finding}, {"remedy", item.remedy}};
                      }));
  for (const Advice& item : advice) absl::StrAppend(&job.report.text, item.finding, " ", item.remedy, "\n");
  return job.report;
}

}  // namespace

CommandGroup observing_commands() {
  const Option id{"ID", "", "The number of a job that ran with --trace.", Option::required};
  return {"Observing",
          {top_command(),
           {"trace",
            "Write a job's tasks and transfers as a Perfetto trace.",
            {id, {"-o,--output", "FILE.json", "Where to write it.", Option::required}},
            {"trace 7 -o trace.json"},
            trace},
           {"report",
            "Write a page on where a job's time went, with advice.",
            {id, {"-o,--output", "FILE.html", "Where to write it.", Option::required}},
            {"report 7 -o report.html", "report 7 -o report.html --json"},
            report}}};
}

}  // namespace tileyard
