// The agents' memory budgets, and the queue of those who wait for a part of them.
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

// The stored arrays that a claim needs in memory. Admission has them read back, and other arrays spilled.
class ClaimedArrays {
 public:
  virtual ~ClaimedArrays() = default;

  // The bytes of its own arrays that are in memory, and of those that are not.
  virtual BytesByAgent present() const = 0;
  virtual BytesByAgent absent() const = 0;
  // Keeps them in memory from now on, and charges the absent ones.
  virtual void bring_into_memory() = 0;
  // Why no other array can be spilled. The message may be empty.
  virtual absl::Status obstacle() const = 0;
  // Begins work that frees up to `lack`, unless such work is under way or no other array is idle.
  virtual void make_room(const BytesByAgent& lack) = 0;
};

// Claims are served by age, and each level of priority counts as kAgePerPriority of age, so none starves. One
// may pass a claim that does not fit only by taking memory which that claim will not need. Owned by the
// strand.
class Admission {
 public:
  static constexpr Seconds kAgePerPriority{30};

  struct Request {
    std::string subject;  // such as "job 7", for errors
    BytesByAgent need;
    BytesByAgent slack;  // wanted on top; at most a quarter of what is left is granted
    int priority = 0;
    Seconds since{0};
    ClaimedArrays* arrays = nullptr;  // outlives the claim
  };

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

    BytesByAgent need() const;  // with its absent arrays

    Admission& admission_;
    Request request_;
    Wake on_decided_;
    Key key_;
    std::optional<absl::StatusOr<BytesByAgent>> decision_;
    BytesByAgent granted_;
    Handle charge_;
    std::uint64_t grant_ = 0;                     // its number, once granted
    std::optional<std::uint64_t> blocked_after_;  // the grants made before it first had to wait
  };

  // `lasting` gives the bytes of the arrays that will still be there when all work has ended.
  Admission(Strand& strand, std::function<BytesByAgent()> lasting);

  // Begins an epoch. There is no claim, and earlier charges are forgotten.
  void set_budgets(BytesByAgent budgets);

  // Counts memory that is in use already, until the handle goes.
  Handle charge(BytesByAgent bytes);
  // Says that work is under way whose end may free memory. With none, a claim that does not fit is refused.
  Handle note_work();

  // Decides nothing until the handle goes.
  Handle pause();
  bool paused() const { return pauses_ > 0; }

  // Whether nothing is under way on the agents; the signal follows when that may have become so.
  bool quiet() const { return work_ == 0 && granted_.empty(); }
  Signal& quieted() { return quieted_; }
  bool idle() const { return work_ == 0 && waiting_.empty(); }
  bool has_room_for(const BytesByAgent& bytes) const;
  const BytesByAgent& used() const { return used_; }
  const BytesByAgent& budgets() const { return budgets_; }

 private:
  void decide();
  BytesByAgent room_beside(Claim& blocked, const BytesByAgent& lasting);
  void grant(Claim& claim, BytesByAgent& room);
  void refuse(Claim& claim, const BytesByAgent& taken);
  bool refuse_if_hopeless(Claim& claim, const BytesByAgent& lasting);
  void make_room(const Claim& claim, const BytesByAgent& room);
  absl::Status shortage(const Claim& claim, const BytesByAgent& taken) const;
  void add_used(const BytesByAgent& bytes, Index sign);
  BytesByAgent left_by(const BytesByAgent& taken) const;

  std::function<BytesByAgent()> lasting_;
  BytesByAgent budgets_;
  BytesByAgent used_;
  std::map<Claim::Key, Claim*> waiting_;  // bounded by the limits on jobs and transfers
  std::map<std::uint64_t, Claim*> granted_;
  std::uint64_t claims_made_ = 0;
  std::uint64_t grants_made_ = 0;
  std::int64_t work_ = 0;
  std::int64_t pauses_ = 0;
  std::int64_t epoch_ = 0;
  Signal quieted_;
  Waker reconsider_;
};

}  // namespace tileyard
