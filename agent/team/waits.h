// How a member waits: it polls, then spins, then gives up its worker.
#pragma once

#include "agent/team/callbacks.h"

namespace tileyard {

// Every method returns false once the job is stopping. It belongs to the member's thread.
class MemberWaits {
 public:
  using Condition = absl::FunctionRef<bool()>;

  MemberWaits(TeamPost& post, Teammates& teammates, TeamTransport& transport, MemberCallbacks& callbacks,
              Census& census)
      : post_(post), teammates_(teammates), transport_(transport), callbacks_(callbacks), census_(census) {}

  // Does what there is to do, without waiting.
  bool progress();
  // Runs callbacks meanwhile, and takes part in the search for a deadlock. Inside a callback it fails the
  // job.
  bool until(Condition done);
  // These run no callbacks. The second is for what no packet announces, such as room in a ring.
  bool quietly_until(Condition done) { return wait(done, Mode::quiet); }
  bool poll_until(Condition done) { return wait(done, Mode::quiet_unannounced); }
  // For a member whose program has returned: serves the others until theirs have too.
  bool until_all_return();
  bool returned() const { return returned_; }

 private:
  enum class Mode : std::uint8_t { with_callbacks, quiet, quiet_unannounced };

  bool wait(Condition done, Mode mode);
  // Returns whether anything moved.
  bool advance(Mode mode);
  void sleep(Condition done, Mode mode, Nanoseconds deadline);
  void share_worker();
  std::string waiting_for();

  TeamPost& post_;
  Teammates& teammates_;
  TeamTransport& transport_;
  MemberCallbacks& callbacks_;
  Census& census_;
  bool returned_ = false;
  std::uint32_t turns_ = 0;
  Nanoseconds working_since_ = now();
};

}  // namespace tileyard
