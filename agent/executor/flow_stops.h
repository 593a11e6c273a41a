// The steps at which a job's program must stop, to take a snapshot or to resume from one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>

namespace tileyard {

// It only keeps the orders; JobFlow carries them out. It belongs to whoever is driving the job.
class FlowStops {
 public:
  struct Cut {
    std::uint64_t step = 0;
    // Exactly one is called. `reached` runs on the flow's stack, once all tasks before the step have finished
    // on every agent; `missed` if the job ends or stops first.
    std::function<void()> reached;
    std::function<void()> missed;
  };
  struct Resumption {
    std::uint64_t step = 0;
    // The snapshot is stale unless the calls before the step have this digest.
    std::uint64_t digest = 0;
    // Runs on the flow's stack at the step. It may throw Error.
    std::function<void()> restore;
  };

  // While it is paused, the flow passes no step.
  void pause(bool paused) {
    paused_ = paused;
    find_next();
  }
  // Ends the pause. Every agent must be given the same step, which none has passed.
  void cut_at(Cut cut) {
    if (ended_) return cut.missed();
    cut_step_ = cut.step;
    cut_ = std::move(cut);
    pause(false);
  }
  // Before the program runs. The calls before that step are skipped.
  void resume_at(Resumption resumption) {
    resumption_ = std::move(resumption);
    find_next();
  }

  // For the flow. It asks the first two before every call.

  bool due(std::uint64_t step) const { return step >= next_; }
  std::uint64_t next() const { return next_; }
  bool skipping() const { return resumption_.has_value(); }
  bool paused() const { return paused_; }
  bool resumes_with(std::uint64_t digest) const { return resumption_ && resumption_->digest == digest; }
  std::optional<Resumption> take_resumption() {
    std::optional<Resumption> taken = std::exchange(resumption_, std::nullopt);
    find_next();
    return taken;
  }
  std::optional<Cut> take_cut() {
    cut_step_ = kNoStep;
    find_next();
    return std::exchange(cut_, std::nullopt);
  }
  // The program has returned, so every cut from now on is missed.
  void end() {
    ended_ = true;
    if (const std::optional<Cut> cut = take_cut()) cut->missed();
  }

 private:
  static constexpr std::uint64_t kNoStep = UINT64_MAX;

  void find_next() {
    if (resumption_)
      next_ = resumption_->step;
    else if (paused_)
      next_ = 0;
    else
      next_ = cut_step_;
  }

  std::uint64_t next_ = kNoStep;  // the first step that needs attention
  std::optional<Resumption> resumption_;
  std::optional<Cut> cut_;
  std::uint64_t cut_step_ = kNoStep;
  bool paused_ = false;
  bool ended_ = false;
};

}  // namespace tileyard
