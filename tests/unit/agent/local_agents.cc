#include "tests/unit/agent/local_agents.h"

#include <tileyard/plugin.h>

#include <catch2/catch_test_macros.hpp>
#include <future>

namespace tileyard {
namespace {

constexpr Index kBudget = Index{64} << 20;

const Registry& test_registry() {
  static Registry registry;
  static const absl::Status status = registry.add_library(tileyard_plugin, "", Supplier::release);
  REQUIRE(status.message().empty());
  return registry;
}

}  // namespace

LocalAgents::LocalAgents(int agents, int cores, Path path) : topology_(0, agents, cores) {
  std::vector<Contact> contacts;
  for (int id = 0; id < agents; ++id) {
    auto executor = Executor::open({{.provider = "tcp",
                                     .daemon_address = "localhost:1",
                                     .strict_registration = path == Path::strict_tcp,
                                     .first_route = path == Path::shared_memory ? kSharedMemoryRoute : 1},
                                    {AgentId{id}, agents},
                                    path == Path::shared_memory,
                                    kBudget,
                                    [](AgentId /*peer*/, const std::string& /*why*/) {}},
                                   test_registry(), topology_);
    REQUIRE(executor.status().message().empty());
    contacts.push_back(executors_.emplace_back(*std::move(executor))->contact());
  }
  std::vector<std::future<std::optional<AgentId>>> connections;
  connections.reserve(agents);
  for (const auto& executor : executors_)
    connections.push_back(std::async(std::launch::async, [&] { return executor->connect(contacts); }));
  for (auto& connection : connections) REQUIRE_FALSE(connection.get().has_value());
}

Index LocalAgents::memory_used() const {
  Index used = 0;
  for (const auto& executor : executors_) used += executor->store().totals().used;
  return used;
}

LocalAgents::Run::Run(LocalAgents& agents, const Program& program, Index window)
    : agents_(agents), run_(++agents.runs_) {
  for (const auto& executor : agents.executors_) {
    JobSpec spec{run_, {window, kBudget / 4, kBudget / 4}};
    spec.program = [program](JobFlow& host) {
      try {
        Flow flow(&host);
        program(flow);
      } catch (...) {
        detail::pass_exception<ty_flow>(&host, host.host->fail_flow);
      }
    };
    spec.failed = [this](const Failure& failure) {
      const std::scoped_lock lock(mutex_);
      if (!outcome_.failure) outcome_.failure = failure;
      changed_.notify_all();
    };
    spec.quiet = [this, first = jobs_.empty()](Job& /*job*/, const JobProgress& progress, bool /*finished*/) {
      const std::scoped_lock lock(mutex_);
      if (first) outcome_.scalars = progress.scalars;
      outcome_.tasks += progress.tasks;
      outcome_.fabric_bytes += progress.fabric_bytes;
      hashes_.push_back(progress.hash);
      changed_.notify_all();
    };
    jobs_.push_back(executor->start(std::move(spec)));
  }
}

void LocalAgents::Run::cancel() {
  for (const auto& job : jobs_) job->cancel();
}

bool LocalAgents::Run::stuck() {
  Index in_flight = 0;
  for (const auto& job : jobs_) {
    const JobProgress progress = job->progress();
    if (!progress.idle) return false;
    in_flight += progress.notices_sent - progress.notices_received;
  }
  return in_flight == 0;
}

Outcome LocalAgents::Run::wait() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return outcome_.failure || hashes_.size() == jobs_.size(); });
  if (outcome_.failure) {
    lock.unlock();
    cancel();
    lock.lock();
  }
  changed_.wait(lock, [&] { return hashes_.size() == jobs_.size(); });
  lock.unlock();
  for (const auto& executor : agents_.executors_) executor->retire(run_, [] {});
  outcome_.agreed = std::ranges::count(hashes_, hashes_[0]) == std::ssize(hashes_);
  return outcome_;
}

}  // namespace tileyard
