// Carries out what one job's planner asks for, with the agent's partition and network.
#pragma once

#include "agent/executor/job_task.h"
#include "agent/executor/pager.h"
#include "agent/memory/tile_memory.h"
#include "core/plan/planned_array.h"
#include "core/plan/port.h"
#include "core/plan/recycler.h"

namespace tileyard {

class Job;

// What all jobs of an agent share. It outlives them.
struct JobResources {
  AgentId self;
  std::int32_t agents;
  const Registry& registry;
  TileMemory& memory;
  Pager& pager;
  Network& network;
  Pool& pool;
};

// It belongs to whoever is driving the job.
class JobPort final : public Port, public LoanPort {
 public:
  JobPort(Job& job, const JobResources& resources, std::uint64_t run)
      : job_(job),
        resources_(resources),
        run_(run),
        claim_(store()),
        team_claim_(store()),
        outboxes_(resources.agents) {}

  PlannedTask* new_task(bool grant) override;
  void delete_task(PlannedTask& task) override { tasks_.give_back(static_cast<JobTask&>(task)); }
  void run(PlannedTask& task) override { ready.push_back(&static_cast<JobTask&>(task)); }
  void send(AgentId to, const Notice& notice) override;
  RemoteAddress expose(AgentId peer, std::byte* data) override;
  bool maps(AgentId owner) const override { return resources_.network.maps(owner); }
  std::byte* map(const Copy& copy) override;
  void fetch(Copy& copy) override { transfer(copy, false); }
  void write_back(Copy& copy) override { transfer(copy, true); }
  // Beyond the job's claim, these two wait until idle tiles have made way. Any thread may allocate and free.
  std::shared_ptr<TileSet> create(const Layout& layout) override;
  std::byte* allocate(Index bytes) override;
  void free(std::byte* data, Index bytes) override { claim_.free(data, bytes); }
  StoreAnswer on_stored(std::function<void()> then) override;
  bool widen_pins(Index bytes) override { return claim_.widen_pins(bytes); }
  void fail(Trouble trouble, const std::string& message) override;

  PlannedTask* take_spare() override;
  double flops_of(const PlannedTask& task) override;
  double link_rate() const override { return link_rate_; }
  std::string describe(const PlannedTask& task) override;
  PlannedTask* new_borrowed(std::string_view description) override;

  TileStore& store() const { return resources_.memory.store(); }
  Claim& claim() { return claim_; }
  // For the arrays of one team step at a time.
  Claim& team_claim() { return team_claim_; }
  // Sends the notices gathered since the last time, in one batch to each peer.
  void flush();

  const KernelCall* submitting = nullptr;  // set round Planner::submit
  std::vector<JobTask*> ready;             // for the driver to hand out
  Index notices_sent = 0;
  Index fabric_bytes = 0;
  EventLog<TransferEvent> transfers;

 private:
  void transfer(Copy& copy, bool write);
  bool make_room(Index bytes);
  Partition& partition() const { return resources_.memory.partition(); }

  Job& job_;
  const JobResources resources_;
  const std::uint64_t run_;
  Claim claim_, team_claim_;
  double link_rate_ = 1e9 / 8;  // until a transfer has shown more than that of a slow Ethernet
  Recycler<JobTask> tasks_;
  std::vector<std::vector<Notice>> outboxes_;
  std::vector<AgentId> addressees_;  // whose outboxes are not empty
};

}  // namespace tileyard
