// The half of a job's flow that stops at a step for a checkpoint, or skips to one.
#include <thread>

#include "agent/executor/job.h"

namespace tileyard {
namespace {

constexpr const char* kOtherFlow = "the job no longer makes the calls that its snapshot was taken in";
// The record lies outside the memory budget, and each snapshot's index holds all of it.
constexpr std::size_t kMaxRecordedBytes = std::size_t{256} << 20;

}  // namespace

void JobFlow::pause(bool paused) {
  paused_ = paused;
  find_next_stop();
}

void JobFlow::cut_at(Cut cut) {
  if (ended_) return cut.missed();
  cut_ = std::move(cut);
  pause(false);
}

void JobFlow::skip_to(std::uint64_t step, std::uint64_t digest, std::string reads,
                      std::function<void()> restore) {
  resume_step_ = step;
  resume_digest_ = digest;
  reads_ = std::move(reads);
  bytes_read_ = reads_.size();
  restore_ = std::move(restore);
  find_next_stop();
}

void JobFlow::set_streaming(bool streaming) {
  if (streaming) {
    digest_before_stream_ = digest();
  } else if (const std::optional<std::uint64_t> before = std::exchange(digest_before_stream_, std::nullopt)) {
    planner_.rewind_digest(*before);
  }
}

void JobFlow::record_read(std::span<const std::byte> bytes) {
  bytes_read_ += bytes.size();
  if (reads_dropped() || self() != AgentId{0})
    std::string().swap(reads_);
  else
    reads_.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

bool JobFlow::reads_dropped() const { return bytes_read_ > kMaxRecordedBytes; }

void JobFlow::find_next_stop() {
  next_stop_ = skipping() ? resume_step_ : paused_ ? 0 : cut_ ? cut_->step : UINT64_MAX;
}

void JobFlow::attend_step() {
  const auto attempt = [&](const std::function<void()>& action) {
    try {
      action();
      return true;
    } catch (...) {
      detail::pass_exception(static_cast<ty_flow*>(this), host->fail_flow);
      return false;
    }
  };
  if (skipping() && (digest() != resume_digest_ || reads_replayed_ != reads_.size()))
    fail(kStaleSnapshot, 0, kOtherFlow);
  if (skipping() && !stopped_) attempt(std::exchange(restore_, nullptr));
  for (find_next_stop(); !stopped_ && step_due(); find_next_stop()) {
    if (paused_) {
      await([&] { return !paused_; });
    } else if (const std::optional<Cut> cut = std::exchange(cut_, std::nullopt)) {
      if (fence() != 0 || !attempt(cut->reached)) cut->missed();
    }
  }
}

void JobFlow::await_at_step(absl::FunctionRef<bool()> done) {
  do {
    await([&] { return step_due() || done(); });
    if (step_due()) attend_step();
  } while (!stopped_ && !done());
  ++steps_;
}

void JobFlow::leave_last_step() {
  ended_ = true;
  if (skipping()) fail(kStaleSnapshot, 0, kOtherFlow);
  if (const std::optional<Cut> cut = std::exchange(cut_, std::nullopt)) cut->missed();
}

void JobFlow::run_aside(absl::FunctionRef<void()> work, std::function<void()> then) {
  std::exception_ptr thrown;
  bool returned = false;
  std::thread([job = job_.shared_from_this(), work, &thrown, &returned, then = std::move(then)] {
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    job->post([&returned] { returned = true; });
    then();
  }).detach();

  awaits_outside_ = true;
  wait_regardless([&] { return returned; });
  awaits_outside_ = false;
  if (thrown) std::rethrow_exception(thrown);
}

bool JobFlow::told_to_stop() const { return job_.stopping; }

}  // namespace tileyard
