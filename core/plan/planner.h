// One agent's share of one job's task graph: calls and events in; run, announce, fetch and release out.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <utility>

#include "core/plan/call.h"
#include "core/plan/copy_buffers.h"
#include "core/plan/mixed.h"
#include "core/plan/recycler.h"
#include "core/plan/stamps.h"

namespace tileyard {

struct PlannerLimits {
  Index window = 1;       // tasks and grants that may be unfinished at once
  Index array_bytes = 0;  // for the arrays that the job creates
  Index copy_bytes = 0;
};

// A pure state machine, for one thread at a time. Every agent's planner must be given the same arrays, calls,
// drops and fences in the same order. docs/architecture.md explains the protocol, and why it cannot deadlock.
class Planner {
 public:
  Planner(Port& port, AgentId self, std::int32_t agents, const PlannerLimits& limits);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  // Frees all its memory, so every agent must be quiet.
  ~Planner();

  // The flow (planner_expansion.cc).

  // Whether `create` may go ahead, or should wait for dropped arrays to be freed.
  bool has_room_for(Index bytes) const {
    return dropping_ == 0 || array_bytes_ + bytes <= limits_.array_bytes;
  }
  // Null, with the job failed, if the agent's memory is spent.
  PlannedArray* create(const Layout& layout, std::string_view name);
  // An array whose tiles exist, in the order of PlannedArray::tile_at.
  PlannedArray& borrow(const Layout& layout, std::string_view name, std::span<std::byte* const> tiles);
  // No later call names the array. Its memory is freed when its last task has finished on every agent.
  void drop(PlannedArray& array);
  // False, with nothing changed, if the call needs a place in the window and there is none.
  bool submit(const Call& call);
  // A short cut for a call that names no place, since on a large cluster nearly all calls are other agents'.
  // If it is on single tiles, writes one, and this agent has no part in it, does all that `submit` would.
  // Otherwise false, with nothing changed. operand_of(parameter) gives each Operand, or an empty one. That a
  // tile is not stored, or not writable, is left for the written tile's owner to find.
  template <class Parameters, class OperandOf>
  bool pass_over(std::uint64_t kernel, const Parameters& parameters, const OperandOf& operand_of);
  // From here until `at_fence` is false, which means that all earlier tasks have finished everywhere, submit
  // nothing.
  void fence();
  // Only counts a call's writes, and adds it to the digest: for the calls before the checkpoint that a job
  // resumes from.
  void skip(const Call& call);
  // From now on the window has at most this many places.
  void narrow_window(Index places) { window_ = std::min(window_, places); }
  // Adds to the digest a value that steers the flow.
  void record(std::uint64_t value) { digest_ = mixed(digest_, value); }
  // Takes the digest back to an earlier value. What has happened since counts for the hash alone.
  void rewind_digest(std::uint64_t earlier) { record_aside(std::exchange(digest_, earlier)); }
  // The flow has ended. Drops every array.
  void end();

  // Events (planner.cc).

  void receive(AgentId from, const Notice& notice);
  void finished(PlannedTask& task);
  void transferred(Copy& copy);
  // Starts nothing more, and frees nothing more. Tasks and transfers under way must still be reported.
  void stop() { stopped_ = true; }

  bool stopped() const { return stopped_; }
  bool at_fence() const { return fence_ != Fence::none; }
  // Nothing more will happen here: the job's share is done, or it has stopped and nothing is under way.
  bool quiet() const;
  Index running() const { return running_; }
  Index transfers() const { return buffers_.transfers(); }
  Index window_free() const { return window_ - in_window_; }
  std::uint64_t position() const { return position_; }
  // Of the arrays, the calls and the recorded values, whether the calls were run or skipped. It is the same
  // on any number of agents.
  std::uint64_t digest() const { return digest_; }
  // Of those, and of owners, places, drops and fences too. All agents of one run must agree on it.
  std::uint64_t hash() const { return mixed(aside_, digest_); }
  // Hands over the tiles of a kept array, in the order of PlannedArray::tile_at, once every agent is quiet.
  static std::vector<std::byte*> take_tiles(PlannedArray& array);

 private:
  enum class Fence : std::uint8_t { none, draining, arrived };

  static std::uint64_t digest_with(std::uint64_t digest, const Operand& o) {
    const std::uint64_t first = o.empty() ? 0 : o.array->key(o.row, o.col) >> 32;
    return digest * 0x6659fd93U + first + (static_cast<std::uint64_t>(o.rows - 1) << 32) +
           (static_cast<std::uint64_t>(o.cols - 1) << 48);
  }
  void record_call(const Call& call);
  void record_aside(std::uint64_t value) { aside_ = mixed(aside_, value); }

  PlannedArray& add_array(const Layout& layout, std::string_view name);
  void receive_early(const PlannedArray& array);
  void expand_local(const Call& call, PlannedTask& task);
  void expand_remote(const Call& call, AgentId place, PlannedTask* grant);
  void written_elsewhere(TileState& state) {
    ++state.version;
    if (state.newest != nullptr && state.newest->open) close(*state.newest);
  }
  void supply(PlannedArray& array, std::uint32_t tile, AgentId reader);
  Supply& current_supply(PlannedArray& array, std::uint32_t tile);
  Supply& next_supply(PlannedArray& array, std::uint32_t tile, PlannedTask& writer);
  Copy& claim_copy(PlannedArray& array, std::uint32_t tile, bool exclusive);
  Copy& new_copy(PlannedArray& array, std::uint32_t tile, std::uint64_t number, bool exclusive);
  void append(Version& version, PlannedArray& array, std::uint32_t tile, std::uint64_t number, bool own);

  bool receive_offer(AgentId from, const Notice& notice, PlannedArray& array);
  bool receive_answer(AgentId from, const Notice& notice, Supply& supply);
  void satisfy(PlannedTask& task) {
    if (--task.pending == 0) advance(task);
  }
  void advance(PlannedTask& task);
  void run(PlannedTask& task);
  void wake(Version& version);
  void complete(Supply& supply);
  void close(Version& version);
  void unhold(Version& version) {
    if (--version.holds == 0 && !version.open) retire(version);
  }
  void retire(Version& version);
  void leave_window(PlannedTask& task);
  void offer(Notice::Kind kind, AgentId to, const Version& version, std::uint64_t number);
  // After each event: arms tasks, frees dropped arrays and moves the fence on.
  void settle() {
    if (buffers_.any_waiting() || !spent_.empty() || fence_ == Fence::draining) settle_slowly();
  }
  void settle_slowly();
  void pass_fence();
  void free_tiles(PlannedArray& array);
  void fail(Port::Trouble trouble, const std::string& message);

  Port& port_;
  const AgentId self_;
  const std::int32_t agents_;
  const PlannerLimits limits_;
  Index window_ = limits_.window;
  std::uint64_t position_ = 0;
  std::uint64_t digest_ = 0;
  std::uint64_t aside_ = 0;
  Index in_window_ = 0;
  Index running_ = 0;
  bool stopped_ = false;
  bool ended_ = false;
  Fence fence_ = Fence::none;
  std::int32_t arrivals_ = 0;  // of this agent's children in the fence's tree

  Stamps stamps_;
  Recycler<Supply> supplies_;
  Recycler<Copy> copies_;
  CopyBuffers buffers_;
  std::vector<PlannedTask*> runnable_;

  absl::flat_hash_map<ArrayId, std::unique_ptr<PlannedArray>> arrays_;
  std::uint64_t arrays_added_ = 0;
  Index array_bytes_ = 0;
  Index dropping_ = 0;                // dropped arrays that still have versions
  std::vector<PlannedArray*> spent_;  // and those that have just lost their last
  // Offers for arrays that the flow here has not got to: at most one for each tile.
  absl::flat_hash_map<ArrayId, std::vector<std::pair<AgentId, Notice>>> early_;
};

template <class Parameters, class OperandOf>
bool Planner::pass_over(std::uint64_t kernel, const Parameters& parameters, const OperandOf& operand_of) {
  std::uint64_t digest = kernel;
  TileState* written = nullptr;
  for (const auto& parameter : parameters) {
    const Operand o = operand_of(parameter);
    if (o.rows != 1 || o.cols != 1 || !o.first_inside()) return false;
    const AgentId owner = o.array->owner(o.row, o.col);
    if (owner == self_) return false;
    digest = digest_with(digest, o);
    if (!o.written) continue;
    if (written != nullptr || owner == kEveryAgent) return false;
    auto& array = static_cast<PlannedArray&>(*o.array);
    written = &array.tiles[array.tile_at(o.row, o.col)];
  }
  if (written == nullptr || stopped_) return false;
  record(digest);
  ++position_;
  written_elsewhere(*written);
  return true;
}

}  // namespace tileyard
