// The `tileyard` program.
#include <algorithm>
#include <cstdio>
#include <system_error>

#include "client/cli/commands/groups.h"
#include "client/cli/processes/slurm_job.h"
#include "client/cli/reports/version_report.h"
#include "client/cli/routines/routine_commands.h"
#include "client/cli/syntax/command_line.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "core/process_end.h"
#include "proto/transport.h"

namespace tileyard {
namespace {

int fail(const Failure& failure, bool as_json) {
  note(failure.sentence());
  JsonObject json = failure.context;
  json.set("error", failure.to_json());
  if (as_json) (void)std::puts(Json(json).text().c_str());
  (void)std::fflush(stdout);
  return static_cast<int>(failure.exit);
}

int run_main(const std::vector<std::string>& words) {
  const auto end = std::ranges::find(words, "--");
  const bool as_json = std::find(words.begin(), end, "--json") != end;
  use_system_resolver();
  try {
    catch_interruptions([as_json](const Failure& failure) { return fail(failure, as_json); });
    std::vector<CommandGroup> groups = {
        cluster_commands(),  array_commands(), linear_algebra_commands(), transform_commands(),
        workflow_commands(), job_commands(),   observing_commands(),      bench_commands(),
    };
    groups.push_back(setup_commands(groups));
    const Report report = run_command_line(groups, version_report, words);
    if (!report.printed) print(report, as_json);
    return report.exit;
  } catch (const Failure& failure) {
    return fail(with_slurm_cause(failure), as_json);
  } catch (const std::system_error& error) {  // such as a path that cannot be resolved
    return fail(bad_input(error.what()), as_json);
  } catch (const std::exception& error) {
    return fail(Failure(Exit::job_failed, "failed", error.what()), as_json);
  }
}

}  // namespace
}  // namespace tileyard

int main(int argc, char** argv) { tileyard::end_process(tileyard::run_main({argv + 1, argv + argc})); }
