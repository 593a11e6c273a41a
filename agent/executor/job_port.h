// Carries out what one job's planner asks for, with the agent's partition and network.
#pragma once

#include "agent/executor/job_task.h"
#include "agent/fabric/network.h"
#include "agent/memory/partition.h"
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
  Partition& partition;
  Network& network;
  Pool& pool;
};

// It belongs to whoever is driving the job.
class JobPort final : public Port, public LoanPort {
 public:
  JobPort(Job& job, const JobResources& resources, std::uint64_t run)
      : job_(job), resources_(resources), run_(run), outboxes_(resources.agents) {}

  PlannedTask* new_task(bool grant) override;
  void delete_task(PlannedTask& task) override { tasks_.give_back(static_cast<JobTask&>(task)); }
  void run(PlannedTask& task) override { ready.push_back(&static_cast<JobTask&>(task)); }
  void send(AgentId to, const Notice& notice) override;
  RemoteAddress expose(AgentId peer, std::byte* data) override;
  bool maps(AgentId owner) const override { return resources_.network.maps(owner); }
  std::byte* map(const Copy& copy) override;
  void fetch(Copy& copy) override { transfer(copy, false); }
  void write_back(Copy& copy) override { transfer(copy, true); }
  std::byte* allocate(Index bytes) override { return resources_.partition.allocate(bytes, &reservation_); }
  void free(std::byte* data, Index bytes) override { resources_.partition.free(data, bytes, &reservation_); }
  void fail(Trouble trouble, const std::string& message) override;

  PlannedTask* take_spare() override;
  double flops_of(const PlannedTask& task) override;
  double link_rate() const override { return link_rate_; }
  std::string describe(const PlannedTask& task) override;
  PlannedTask* new_borrowed(std::string_view description) override;

  // Keeps this much of the budget from other jobs, until it is set to 0.
  void reserve(Index bytes) { resources_.partition.resize(reservation_, bytes); }
  // Sends the notices gathered since the last time, in one batch to each peer.
  void flush();

  const KernelCall* submitting = nullptr;  // set round Planner::submit
  std::vector<JobTask*> ready;             // for the driver to hand out
  Index notices_sent = 0;
  Index fabric_bytes = 0;
  EventLog<TransferEvent> transfers;

 private:
  void transfer(Copy& copy, bool write);

  Job& job_;
  const JobResources resources_;
  const std::uint64_t run_;
  Partition::Reservation reservation_;
  double link_rate_ = 1e9 / 8;  // until a transfer has shown more than that of a slow Ethernet
  Recycler<JobTask> tasks_;
  std::vector<std::vector<Notice>> outboxes_;
  std::vector<AgentId> addressees_;  // whose outboxes are not empty
};

}  // namespace tileyard
