#include "client/cli/launching/daemon_keeper.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "client/cli/terminal/console.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/interruption.h"
#include "client/cpp/supervision.h"
#include "core/cluster_directory.h"
#include "core/formats/output/atomic_file.h"

namespace tileyard {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kKeeperPoll{100};
constexpr int kPollsBetweenReaping = 10;
constexpr std::size_t kMostRestarts = 10;
constexpr std::chrono::minutes kRestartWindow{5};
// Process::wait gives more than this for a signal.
constexpr int kLastExitCode = 128;

}  // namespace

DaemonKeeper::DaemonKeeper(Plan plan, std::vector<Process>& processes)
    : plan_(std::move(plan)), processes_(processes) {
  if (!plan_.restart.words.empty()) {
    AtomicFile file = must_accept(AtomicFile::create(plan_.location.path_of(kSupervisorFile)));
    must_accept(file.append(absl::StrCat("version 1\n", this_host(), "\n", getpid(), "\n")));
    must_accept(file.commit());
  }
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

DaemonKeeper::~DaemonKeeper() {
  thread_.request_stop();
  thread_.join();
  plan_.location.remove(kSupervisorFile);
}

bool DaemonKeeper::outlasts(std::chrono::milliseconds time) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, interruption(), time, [&] { return ended_; });
  pause_for({});
  return !ended_;
}

std::string DaemonKeeper::loss() {
  const std::scoped_lock lock(mutex_);
  return loss_;
}

void DaemonKeeper::run(const std::stop_token& stop) {
  const auto rest = [&] {
    std::unique_lock lock(mutex_);
    return !changed_.wait_for(lock, stop, kKeeperPoll, [&] { return stop.stop_requested(); });
  };
  Process& daemon = processes_.front();
  for (std::int64_t polls = 0; rest(); ++polls) {
    if (polls % kPollsBetweenReaping == 0) std::ranges::for_each(processes_, &Process::running);
    if (daemon.running()) {
      if (take_checkpoint_request()) daemon.signal(SIGUSR1);
      continue;
    }
    if (daemon.wait() == 0) return end_with("");
    // Whatever killed it may be about to kill the agents, or to stop this process.
    if (!rest()) return;
    if (const std::string why = revive(); !why.empty()) return end_with(why);
  }
}

std::string DaemonKeeper::revive() {
  Process& daemon = processes_.front();
  const ClusterLocation& location = plan_.location;
  std::string loss = absl::StrCat("the daemon at ", plan_.address, " was lost: ", daemon.last_words());
  if (daemon.wait() <= kLastExitCode || !location.has(kSupervisorFile) || location.has(kStoppedFile) ||
      interruption().stop_requested()) {
    return loss;
  }
  const std::string remedy =
      absl::StrCat("; 'tileyard up --resume ", location.directory, "' continues its work");
  if (plan_.knows_agents && location.recorded_processes().empty())
    return absl::StrCat(loss, ", and its agents are gone too", remedy);
  if (restarts_.size() == kMostRestarts && Clock::now() - restarts_.front() < kRestartWindow) {
    return absl::StrCat(loss, ", after ", kMostRestarts, " restarts within ", kRestartWindow.count(),
                        " minutes", remedy);
  }
  if (restarts_.size() == kMostRestarts) restarts_.pop_front();
  restarts_.push_back(Clock::now());
  note(loss + "; starting it again.");
  try {
    daemon = Process::start_logged(plan_.restart, location.path_of(kDaemonErrorsFile));
    location.record(processes_);
  } catch (const Failure& failure) {
    if (!daemon.running()) return absl::StrCat(loss, ", and ", failure.what(), remedy);
    warn(failure.what());
  }
  return "";
}

void DaemonKeeper::end_with(const std::string& loss) {
  const ClusterLocation& location = plan_.location;
  if (!loss.empty() && !location.has_live_daemon()) {
    if (!location.has(kStoppedFile)) std::ofstream(location.path_of(kStoppedFile)) << loss << "\n";
    location.remove(kAddressFile);
  }
  location.remove(kSupervisorFile);
  const std::scoped_lock lock(mutex_);
  ended_ = true;
  loss_ = loss;
  changed_.notify_all();
}

}  // namespace tileyard
