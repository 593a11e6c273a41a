#include "client/cli/processes/program_output.h"

#include <absl/strings/str_cat.h>
#include <sys/mman.h>

#include <csignal>
#include <system_error>
#include <thread>

#include "client/cli/processes/process.h"
#include "core/cluster_directory.h"

namespace tileyard {

ProgramOutput output_of(const std::vector<std::string>& words) {
  constexpr std::chrono::milliseconds kPoll{2};
  const Descriptor output(memfd_create("tileyard", MFD_CLOEXEC));
  const Descriptor errors(memfd_create("tileyard", MFD_CLOEXEC));
  if (!output || !errors)
    throw std::system_error(errno, std::generic_category(), "cannot create a file in memory");
  Process process = Process::start(
      {.words = words, .output = output.number(), .errors = errors.number(), .orphan_signal = SIGKILL});
  for (auto polls = std::chrono::minutes(1) / kPoll; polls > 0 && process.running(); --polls)
    std::this_thread::sleep_for(kPoll);
  process.signal(SIGKILL);
  const auto text_of = [](const Descriptor& file) {
    return read_trimmed_file(absl::StrCat("/proc/self/fd/", file.number())).value_or("");
  };
  ProgramOutput result{process.wait(), text_of(output), text_of(errors)};
  if (result.exit != 0 && result.errors.empty()) result.errors = words[0] + ": " + process.last_words();
  return result;
}

}  // namespace tileyard
