// All that a planner does to the world.
#pragma once

#include <string>

#include "core/plan/records.h"

namespace tileyard {

// No method may call back into the planner before it returns.
class Port {
 public:
  enum class Trouble : std::uint8_t { bad_call, out_of_memory, diverged };

  virtual ~Port() = default;

  // A record for the call being submitted, to carry what the port needs to run it unless it is only a
  // `grant`. Null if the port finds fault with the call; it must then stop the job.
  virtual PlannedTask* new_task(bool grant) = 0;
  virtual void delete_task(PlannedTask& task) = 0;
  // All its tiles are in place. Answer with Planner::finished.
  virtual void run(PlannedTask& task) = 0;

  virtual void send(AgentId to, const Notice& notice) = 0;
  // How `peer` can reach a tile of this agent.
  virtual RemoteAddress expose(AgentId peer, std::byte* data) = 0;
  // Whether this agent reaches the owner's memory with no transfer.
  virtual bool maps(AgentId owner) const = 0;
  // For such an owner, the offered tile itself. Null if the address is not one of the owner's.
  virtual std::byte* map(const Copy& copy) = 0;
  // Start a transfer between the copy's buffer and its owner. Answer with Planner::transferred.
  virtual void fetch(Copy& copy) = 0;
  virtual void write_back(Copy& copy) = 0;

  // Null if the agent's budget is spent.
  virtual std::byte* allocate(Index bytes) = 0;
  virtual void free(std::byte* data, Index bytes) = 0;

  // The planner has stopped itself.
  virtual void fail(Trouble trouble, const std::string& message) = 0;
};

}  // namespace tileyard
