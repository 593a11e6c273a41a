// All that a planner does to the world.
#pragma once

#include <string>

#include "core/plan/records.h"
#include "core/store/store_port.h"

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
  // For such an owner, or this agent, the offered tile itself. Null if the address is not one of the owner's.
  virtual std::byte* map(const Copy& copy) = 0;
  // Start a transfer between the copy's buffer and its source. Answer with Planner::transferred.
  virtual void fetch(Copy& copy) = 0;
  virtual void write_back(Copy& copy) = 0;

  // These two are null if the agent's budget is spent. Unless the job pages, a new array is in memory.
  virtual std::shared_ptr<TileSet> create(const Layout& layout) = 0;
  virtual std::byte* allocate(Index bytes) = 0;
  virtual void free(std::byte* data, Index bytes) = 0;

  // For a job that pages. An answer for the store, which later runs `then` as an event of the planner, or
  // else stops the job; and whether the job may pin so much more than it was given.
  virtual StoreAnswer on_stored(std::function<void()> then) = 0;
  virtual bool widen_pins(Index bytes) = 0;

  // The planner has stopped itself.
  virtual void fail(Trouble trouble, const std::string& message) = 0;
};

// What a planner needs besides, to lend tasks and to borrow them.
class LoanPort {
 public:
  // Takes back one of the least urgent tasks that wait for a worker, if there is any. Port::run returns it.
  virtual PlannedTask* take_spare() = 0;
  // 0 for a task that only this agent can run.
  virtual double flops_of(const PlannedTask& task) = 0;
  // The best that a transfer has done, in bytes a second, or 0 before the first.
  virtual double link_rate() const = 0;
  // All that another agent needs to run the task, but its tiles.
  virtual std::string describe(const PlannedTask& task) = 0;
  // As Port::new_task, from such a description. Null if this agent cannot run it.
  virtual PlannedTask* new_borrowed(std::string_view description) = 0;

 protected:
  ~LoanPort() = default;
};

}  // namespace tileyard
