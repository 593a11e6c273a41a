// One agent's share of one job's task graph: calls and events in; run, announce, fetch and release out.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <utility>

#include "core/plan/agent_tree.h"
#include "core/plan/call.h"
#include "core/plan/loans.h"
#include "core/plan/mixed.h"
#include "core/plan/pins.h"
#include "core/plan/relays.h"
#include "core/plan/servings.h"
#include "core/plan/stamps.h"

namespace tileyard {

struct RangeCall;

// A pure state machine, for one thread at a time. Every agent's planner must be given the same arrays, calls,
// drops and fences in the same order. docs/internals/architecture.md explains the protocol, and why it cannot
// deadlock.
class Planner {
 public:
  // Either every agent has a `loans` port, or none.
  Planner(Port& port, AgentId self, std::int32_t agents, const PlannerLimits& limits,
          LoanPort* loans = nullptr);
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;
  // Frees all its memory, so every agent must be quiet.
  ~Planner();

  // The flow (planner_expansion.cc). Range calls come through a RangeExpansion.

  // Whether `create` may go ahead, or should wait for dropped arrays to be freed.
  bool has_room_for(Index bytes) const {
    return dropping_ == 0 || array_bytes_ + bytes <= limits_.array_bytes;
  }
  // Null, with the job failed, if the agent's memory is spent.
  PlannedArray* create(const Layout& layout, std::string_view name);
  // An array whose tiles exist. Unless the job pages, they must be held.
  PlannedArray& borrow(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> tiles);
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
  // For the values that the flow reads. Their marks are the positions of the calls that read them.
  AgentTree& tree() { return tree_; }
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
  // Once the tasks that have been made ready are where LoanPort::take_spare finds them: lends some, or asks
  // for more. It has something to do only if the job `lends`.
  void balance();
  bool lends() const { return lending_; }
  // Starts nothing more, and frees nothing more. Tasks and transfers under way must still be reported.
  void stop() { stopped_ = true; }

  bool stopped() const { return stopped_; }
  bool at_fence() const { return tree_.at_fence(); }
  // Nothing more will happen here: the job's share is done, or it has stopped and nothing is under way.
  bool quiet() const;
  Index running() const { return running_; }
  Index transfers() const { return buffers_.transfers(); }
  // Tiles that it awaits from the store.
  Index loading() const { return pins_ ? pins_->loading() + servings_.loading() : 0; }
  bool pages() const { return pins_ != nullptr; }
  Index window_free() const { return window_ - in_window_ - shut_; }
  std::uint64_t position() const { return position_; }
  // Of the arrays, the calls and the recorded values, whether the calls were run or skipped. It is the same
  // on any number of agents.
  std::uint64_t digest() const { return digest_; }
  // Of those, and of owners, places, drops and fences too. All agents of one run must agree on it.
  std::uint64_t hash() const { return mixed(aside_, digest_); }

 private:
  friend class RangeExpansion;

  static std::uint64_t digest_with(std::uint64_t digest, const Operand& o) {
    const std::uint64_t first = o.empty() ? 0 : o.array->key(o.row, o.col) >> 32;
    return digest * 0x6659fd93U + first + (static_cast<std::uint64_t>(o.rows - 1) << 32) +
           (static_cast<std::uint64_t>(o.cols - 1) << 48);
  }
  void record_call(const Call& call);
  void record_range(const RangeCall& range);
  void record_aside(std::uint64_t value) { aside_ = mixed(aside_, value); }

  PlannedArray& add_array(const Layout& layout, std::string_view name, std::shared_ptr<TileSet> tiles);
  void receive_early(const PlannedArray& array);
  // Takes in the call, or the turn of a range, that has just been recorded. As `submit`.
  bool enter(const Call& call, std::uint64_t turn);
  // For a job that pages. False if the call must wait for room, or the job has failed.
  bool can_pin(const Call& call);
  void count_writes(const Call& call);
  void expand_local(const Call& call, PlannedTask& task);
  void expand_remote(const Call& call, AgentId place, PlannedTask* grant);
  void written_elsewhere(PlannedArray& array, Index i, Index j) {
    if (const Versions* copies = array.find_copies(i, j); copies != nullptr && copies->newest->open)
      close(*copies->newest);
  }
  void close_copies(PlannedArray& array, Span rows, Span cols, absl::FunctionRef<bool(Index, Index)> chosen);
  void supply(PlannedArray& array, Index i, Index j, AgentId reader);
  Supply& current_supply(PlannedArray& array, Index i, Index j);
  Supply& next_supply(PlannedArray& array, Index i, Index j, PlannedTask& writer);
  Supply& new_supply(PlannedArray& array, Index i, Index j);
  Copy& claim_copy(PlannedArray& array, Index i, Index j, const Operand& operand);
  Copy& new_copy(PlannedArray& array, Index i, Index j, Versions& versions, std::uint64_t mark,
                 bool exclusive);
  void append(Version& version, PlannedArray& array, std::uint32_t tile, Versions& versions);

  // These are false if the notice does not fit.
  bool receive_of_tile(AgentId from, const Notice& notice);
  bool receive_offer(AgentId from, const Notice& notice, PlannedArray& array, Index i, Index j);
  bool receive_as_owner(AgentId from, const Notice& notice, Supply& supply);
  bool receive_as_reader(AgentId from, const Notice& notice, Copy& copy);
  bool receive_of_loan(AgentId from, const Notice& notice);
  void complete(PlannedTask& task);
  void check_growth();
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
  void offer(const Supply& supply, const Supply::Reader& reader);
  void offer(Notice::Kind kind, AgentId to, const Supply& supply, std::uint64_t mark);
  // After each event: arms tasks, frees dropped arrays and moves the fence on.
  void settle() {
    if (buffers_.any_waiting() || !spent_.empty() || tree_.draining()) settle_slowly();
  }
  void settle_slowly();
  void fail(Port::Trouble trouble, const std::string& message);

  Port& port_;
  const AgentId self_;
  const std::int32_t agents_;
  const PlannerLimits limits_;
  Index window_ = limits_.window;
  std::uint64_t position_ = 0;
  std::uint64_t call_ = 0;  // the position of the latest call or range
  std::uint64_t digest_ = 0;
  std::uint64_t aside_ = 0;
  Index in_window_ = 0;
  Index shut_ = 0;      // places that stay empty until a task gives its pins back
  Index running_ = 0;   // tasks that the port has
  Index fetching_ = 0;  // and that wait only for their copies
  bool stopped_ = false;
  bool ended_ = false;
  bool lending_ = false;

  Stamps stamps_;
  Recycler<Supply> supplies_;
  Recycler<Copy> copies_;
  CopyBuffers buffers_;
  std::vector<PlannedTask*> runnable_;
  std::vector<Version*> closing_;
  AgentTree tree_;
  Relays relays_;
  std::unique_ptr<Loans> loans_;  // may be null

  absl::flat_hash_map<ArrayId, std::unique_ptr<PlannedArray>> arrays_;
  std::uint64_t arrays_added_ = 0;
  Index array_bytes_ = 0;
  Index dropping_ = 0;                // dropped arrays that still have versions
  std::vector<PlannedArray*> spent_;  // and those that have just lost their last
  // Offers for arrays that the flow here has not got to: at most one for each tile.
  absl::flat_hash_map<ArrayId, std::vector<std::pair<AgentId, Notice>>> early_;

  // They go before the arrays do.
  std::unique_ptr<Pins> pins_;  // null unless the job pages
  Servings servings_;
};

template <class Parameters, class OperandOf>
bool Planner::pass_over(std::uint64_t kernel, const Parameters& parameters, const OperandOf& operand_of) {
  std::uint64_t digest = kernel;
  Operand written{};
  for (const auto& parameter : parameters) {
    const Operand o = operand_of(parameter);
    if (o.rows != 1 || o.cols != 1 || !o.first_inside() || o.array->view().whole != nullptr) return false;
    const AgentId owner = o.array->owner(o.row, o.col);
    if (owner == self_) return false;
    digest = digest_with(digest, o);
    if (!o.written) continue;
    if (written.array != nullptr || owner == kEveryAgent) return false;
    written = o;
  }
  if (written.array == nullptr || stopped_) return false;
  record(digest);
  ++position_;
  auto& array = static_cast<PlannedArray&>(*written.array);
  array.changed = true;
  written_elsewhere(array, written.row, written.col);
  return true;
}

}  // namespace tileyard
