// bench: three ordinary jobs, of which the second is timed and the third checks it.
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "client/cli/commands/benchmarks.h"
#include "client/cli/commands/groups.h"
#include "client/cli/jobs/job_runner.h"
#include "client/cli/reports/job_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"
#include "core/workflow/function_names.h"

namespace tileyard {
namespace {

// Runs the stages of one benchmark, and knows what they have kept. The main thread owns it.
class BenchmarkRun {
 public:
  explicit BenchmarkRun(const Arguments& arguments) : session_(Session::for_computing(arguments)) {}

  v1::Job run(const BenchmarkStage& stage, const std::string& name, v1::SubmitJobRequest request = {}) {
    v1::Workflow& workflow = *request.mutable_workflow();
    workflow.set_name(name);
    (*workflow.mutable_params())[kFunctionsParameter] = "builtin";
    auto& arrays = *workflow.mutable_arrays();
    arrays.insert(stage.generated.begin(), stage.generated.end());
    for (const std::string& variable : stage.used) arrays[variable].set_use(kept_.at(variable).name());
    for (const std::string& variable : stage.consumed) {
      arrays[variable].set_use(kept_.extract(variable).mapped().name());
      arrays[variable].set_consume(true);
    }
    for (const std::string& step : stage.steps) workflow.add_steps()->set_call(step);
    for (const std::string& variable : stage.kept) {
      v1::Output& output = (*workflow.mutable_outputs())[variable];
      output.set_keep(session_.temporary_name());
      output.set_lease(session_.lease());
    }
    v1::Job job = run_job(session_, request);
    kept_.insert(job.kept().begin(), job.kept().end());
    std::int64_t bytes = 0;
    for (const auto& [variable, array] : kept_) bytes += array.bytes();
    kept_bytes_ = std::max(kept_bytes_, bytes);
    return job;
  }

  // The most that was kept at one time.
  std::int64_t kept_bytes() const { return kept_bytes_; }

 private:
  Session session_;
  std::map<std::string, v1::Array> kept_;
  std::int64_t kept_bytes_ = 0;
};

Report bench(const Arguments& arguments) {
  const Benchmark benchmark = Benchmark::from(arguments);
  const v1::SubmitJobRequest request = submission_from(arguments);
  const std::string name = arguments.text("JOB");
  BenchmarkRun jobs(arguments);
  const v1::Layout layout = jobs.run(benchmark.setup, "generate for " + name).kept().at("A").layout();
  v1::Job timed = jobs.run(benchmark.timed, name, request);
  const v1::Scalar checked = jobs.run(benchmark.check, "check " + name).scalars().at("residual");
  const double residual = checked.has_integer() ? static_cast<double>(checked.integer()) : checked.real();

  timed.set_flops(benchmark.flops);
  JsonObject json = job_json(timed);
  json.set("benchmark", name);
  json.set("n", arguments.integer("--n", 1).value_or(1));
  json.set("cols", layout.shape(1));
  json.set("tile", layout.tile_height());
  json.set("kept_bytes", jobs.kept_bytes());
  json.set("residual", residual);
  const double gups = static_cast<double>(benchmark.updates) / timed.seconds() / 1e9;
  if (benchmark.updates > 0) {
    json.set("updates", benchmark.updates);
    json.set("gups", gups);
  }
  if (!(residual <= benchmark.tolerance)) {  // NaN fails too
    Failure failure(Exit::job_failed, "failed",
                    absl::StrFormat("the result of %s is wrong: its residual is %g, and at most %g is right",
                                    name, residual, benchmark.tolerance));
    json.set("state", "failed");
    failure.context = json;
    throw Failure(failure);
  }
  const std::string rate =
      benchmark.flops > 0 ? ""
      : benchmark.updates > 0
          ? absl::StrFormat(", %.3g GUP/s", gups)
          : absl::StrFormat(", %.0f tasks/s", static_cast<double>(timed.tasks()) / timed.seconds());
  return {json, absl::StrFormat("%s %d x %d, tile %d, %s: %s%s, residual %.2g\n", name, layout.shape(0),
                                layout.shape(1), layout.tile_height(), counted(timed.agents(), "agent"),
                                progress_text(timed), rate, residual)};
}

}  // namespace

CommandGroup bench_commands() {
  return {"Measuring",
          {{"bench",
            "Time a routine on a generated matrix, and check its result.",
            Options{{"JOB", "", absl::StrJoin(Benchmark::names(), ", ") + ".", Option::required},
                    {"-n,--n", "N",
                     "Rows of the matrix; for empty-cholesky, tiles on a side; for gups, log2 of the table.",
                     Option::required},
                    {"--cols", "M", "For qr: columns. Default: N."},
                    {"--refine", "", "For solve: factor in single precision, and refine."},
                    {"--sweeps", "S", "For gauss-seidel. Default: 10."},
                    {"--deferred", "", "For gups: futures become ready only at the next progress."},
                    tile_option()} +
                submission_options() + Session::options(),
            {"bench cholesky --n 8192 --agents 2", "bench qr --n 65536 --cols 1024 --json"},
            bench}}};
}

}  // namespace tileyard
