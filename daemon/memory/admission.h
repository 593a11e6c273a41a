// The agents' budgets of memory and disk, and the queue of those who wait for a part of them.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "core/layout/layout.h"
#include "daemon/strand/handle.h"
#include "daemon/strand/strand.h"
#include "daemon/strand/wake.h"

namespace tileyard {

using BytesByAgent = std::vector<Index>;

inline void add_to(BytesByAgent& total, const BytesByAgent& bytes) {
  std::ranges::transform(total, bytes, total.begin(), std::plus());
}

// What something takes on each agent.
struct Demand {
  BytesByAgent memory;  // that nothing else can have meanwhile
  BytesByAgent total;   // of memory and disk together
};

// The stored arrays that a claim needs on the agents.
class ClaimedArrays {
 public:
  virtual ~ClaimedArrays() = default;

  // What `take` would add to the charges now.
  virtual Demand demand() const = 0;
  virtual void take() = 0;
};

// Claims are served by age, and each level of priority counts as kAgePerPriority of age, so none starves. One
// may pass a claim that does not fit only by taking memory which that claim will not need. Idle arrays count
// only towards the total, since the agents page them out. Owned by the strand.
class Admission {
 public:
  static constexpr Seconds kAgePerPriority{30};

  struct Request {
    std::string subject;  // such as "job 7", for errors
    Demand need;
    BytesByAgent slack;  // memory that is wanted on top; at most a quarter of what is left is granted
    int priority = 0;
    bool open_ended = false;  // a stream of tasks, whose client may be waiting for later work
    Seconds since{0};
    ClaimedArrays* arrays = nullptr;  // outlives the claim
    std::string why_in_memory;        // for the error if the memory can never be had
  };

  // A Demand in one row: the memory of each agent, and then the totals.
  using Amounts = std::vector<Index>;

  // Waits, and then holds what it was granted until it is destroyed.
  class Claim {
   public:
    Claim(Admission& admission, Request request, Wake on_decided);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    // Empty while it waits; then the slack granted, or why it can never fit.
    const std::optional<absl::StatusOr<BytesByAgent>>& decision() const { return decision_; }
    // Why it does not fit now, with the figures.
    absl::Status shortage() const { return admission_.shortage(*this, admission_.used_); }

   private:
    friend class Admission;
    using Key = std::pair<Seconds, std::uint64_t>;

    Amounts need() const;  // with its arrays

    Admission& admission_;
    Request request_;
    Wake on_decided_;
    Key key_;
    std::optional<absl::StatusOr<BytesByAgent>> decision_;
    Amounts granted_;
    BytesByAgent memory_;  // with its arrays, once granted
    Handle charge_;
    std::uint64_t grant_ = 0;                     // its number, once granted
    std::optional<std::uint64_t> blocked_after_;  // the grants made before it first had to wait
  };

  // `lasting` gives the bytes of the arrays that will still be there when all work has ended.
  Admission(Strand& strand, std::function<BytesByAgent()> lasting);

  // Begins an epoch. There is no claim, and earlier charges are forgotten.
  void set_budgets(const BytesByAgent& memory, BytesByAgent disk);

  // Counts what is in use already, until the handle goes. Either part may be empty.
  Handle charge(const Demand& demand) { return charge(in_one_row(demand)); }
  // Says that work is under way whose end may free memory. With none, a claim that does not fit is refused.
  Handle note_work();

  // Decides nothing until the handle goes.
  Handle pause();
  bool paused() const { return pauses_ > 0; }

  // Whether nothing is under way on the agents; the signal follows when that may have become so.
  bool quiet() const { return work_ == 0 && granted_.empty(); }
  Signal& quieted() { return quieted_; }
  bool idle() const { return work_ == 0 && waiting_.empty(); }
  // Whether arrays of so many bytes would fit in memory with nothing paged out.
  bool has_memory_for(const BytesByAgent& bytes) const;
  // The memory that open-ended claims hold, which nobody should wait for. The signal follows a change.
  BytesByAgent held_open() const;
  Signal& held_open_changed() { return held_open_changed_; }
  // Of memory and disk together.
  BytesByAgent used() const { return {used_.begin() + agents(), used_.end()}; }

 private:
  Index agents() const { return std::ssize(budgets_) / 2; }
  Amounts in_one_row(const Demand& demand) const;
  Handle charge(Amounts amounts);
  void decide();
  Amounts room_beside(Claim& blocked, const Amounts& lasting);
  void grant(Claim& claim, Amounts& room);
  void refuse(Claim& claim, const Amounts& taken);
  absl::Status shortage(const Claim& claim, const Amounts& taken) const;
  void add_used(const Amounts& amounts, Index sign);
  Amounts left_by(const Amounts& taken) const;

  std::function<BytesByAgent()> lasting_;
  Amounts budgets_;
  Amounts used_;
  std::map<Claim::Key, Claim*> waiting_;  // bounded by the limits on jobs and transfers
  std::map<std::uint64_t, Claim*> granted_;
  std::uint64_t claims_made_ = 0;
  std::uint64_t grants_made_ = 0;
  std::int64_t work_ = 0;
  std::int64_t pauses_ = 0;
  std::int64_t epoch_ = 0;
  Signal quieted_, held_open_changed_;
  Waker reconsider_;
};

}  // namespace tileyard
