// The agents' memory budgets, and the queue of those who wait for a part of them.
#pragma once

#include <absl/status/statusor.h>

#include <optional>
#include <string>
#include <vector>

#include "core/layout/layout.h"
#include "daemon/state/wake.h"

namespace tileyard {

using BytesByAgent = std::vector<Index>;

// Claims are served by age, and a step of priority is worth kPriorityStep of age, so none starves. One may
// pass a claim that does not fit only by taking memory which that claim will not need. Owned by the strand.
class Admission {
 public:
  static constexpr Seconds kPriorityStep{30};

  struct Request {
    std::string subject;  // such as "job 7", for errors
    BytesByAgent need;
    BytesByAgent slack;  // wanted on top; at most a quarter of what is left is granted
    int priority = 0;
    Seconds since{0};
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
    absl::Status shortage() const { return admission_.shortage(request_, admission_.used_); }

   private:
    friend class Admission;
    using Key = std::pair<Seconds, std::uint64_t>;

    Admission& admission_;
    Request request_;
    Wake on_decided_;
    Key key_;
    std::optional<absl::StatusOr<BytesByAgent>> decision_;
    BytesByAgent granted_;
    std::uint64_t grant_ = 0;                     // its number, once granted
    std::optional<std::uint64_t> blocked_after_;  // the grants made before it first had to wait
  };

  // `lasting` gives the bytes of the arrays that will still be there when all work has ended.
  Admission(Strand& strand, std::function<BytesByAgent()> lasting);

  // Call once, before any claim or charge.
  void set_budgets(BytesByAgent budgets);

  // Counts memory that is in use already, until the handle goes.
  Handle charge(BytesByAgent bytes);
  // Says that work is under way whose end may free memory. With none, a claim that does not fit is refused.
  Handle note_work();

  bool idle() const { return work_ == 0 && waiting_.empty(); }
  const BytesByAgent& used() const { return used_; }

 private:
  void decide();
  BytesByAgent room_beside(Claim& blocked, const BytesByAgent& lasting);
  void grant(Claim& claim, BytesByAgent& room);
  void refuse(Claim& claim, const BytesByAgent& taken);
  absl::Status shortage(const Request& request, const BytesByAgent& taken) const;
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
  Waker reconsider_;
};

}  // namespace tileyard
