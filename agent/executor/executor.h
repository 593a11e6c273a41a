// An agent without its link to the daemon: the tiles, the network, the pool, and the jobs that run on
// them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>

#include "agent/executor/job.h"
#include "agent/fabric/peer_questions.h"
#include "agent/memory/kept_arrays.h"
#include "core/plan/tuning.h"

namespace tileyard {

// Any thread may call, once `connect` has succeeded.
class Executor {
 public:
  struct Options {
    FabricOptions fabric;
    Fabric::Membership membership;
    bool shared_memory = true;
    Index budget = 0;
    std::function<void(AgentId peer, const std::string& why)> lost;  // on the progress thread
    Scratch scratch;
  };

  // `registry` and `topology` must outlive the executor.
  static absl::StatusOr<std::unique_ptr<Executor>> open(const Options& options, const Registry& registry,
                                                        const Topology& topology);
  // Every job must have been retired.
  ~Executor();

  Contact contact() const { return network_->contact(); }
  // As Network::connect. If all is well, it starts the workers.
  std::optional<AgentId> connect(const std::vector<Contact>& contacts);

  // Runs count up from 1, in the same order on every agent.
  std::shared_ptr<Job> start(JobSpec spec);
  // Once the job is quiet on every agent. `last` runs as its driver, before its tiles are freed.
  void retire(std::uint64_t run, absl::FunctionRef<void()> last);

  Index default_window() const { return kTuning.window(topology_.workers()); }
  AgentId self() const { return membership_.self; }
  std::int32_t agents() const { return membership_.agents; }
  const Registry& registry() const { return registry_; }
  TileMemory& memory() { return *memory_; }
  TileStore& store() { return memory_->store(); }
  KeptArrays& kept() { return *kept_; }
  Network& network() { return *network_; }
  PeerQuestions& questions() { return *questions_; }
  Pool& pool() { return *pool_; }

 private:
  Executor(const Fabric::Membership& membership, const Registry& registry, const Topology& topology)
      : membership_(membership), registry_(registry), topology_(topology) {}

  void note_jobs();  // under the lock
  void receive(AgentId from, std::span<const Notice> notices);
  void receive_packet(AgentId from, std::span<const std::byte> packet);
  std::shared_ptr<Job> find_or_keep(AgentId from, std::span<const Notice> notices);

  const Fabric::Membership membership_;
  const Registry& registry_;
  const Topology& topology_;
  std::unique_ptr<Network> network_;
  std::unique_ptr<PeerQuestions> questions_;
  std::unique_ptr<TileMemory> memory_;
  std::unique_ptr<KeptArrays> kept_ = std::make_unique<KeptArrays>();

  std::mutex mutex_;
  absl::flat_hash_map<std::uint64_t, std::shared_ptr<Job>> jobs_;
  std::uint64_t last_run_ = 0;
  // From peers that have started a job before this agent: at most one notice for each of its tiles.
  absl::flat_hash_map<std::uint64_t, std::vector<std::pair<AgentId, Notice>>> early_;

  std::unique_ptr<Pool> pool_;
  std::unique_ptr<Pager> pager_;
};

}  // namespace tileyard
