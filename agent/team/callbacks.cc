#include "agent/team/callbacks.h"

namespace tileyard {

bool MemberCallbacks::run() {
  running_ = true;
  const bool had_letters = transport_.channels().waiting() > 0;
  if (had_letters) run_letters();
  bool worked = false;
  if (!transport_.stopping()) {
    worked |= run_completions(of_protocol_);
    worked |= !transport_.stopping() && protocol_->poll();
    worked |= run_completions(of_plugin_);
    activity_ += worked ? 1 : 0;
  }
  running_ = false;
  return had_letters || worked;
}

void MemberCallbacks::run_letters() {
  Channels& channels = transport_.channels();
  for (std::size_t left = channels.waiting(); left > 0 && !transport_.stopping(); --left) {
    const Letter letter = channels.take();
    if (letter.lane == Lane::census) {
      census_.receive(letter);
      continue;
    }
    ++activity_;
    if (letter.lane == Lane::collective)
      protocol_->receive(letter.from, letter.bytes);
    else if (step_.receive != nullptr)
      step_.receive(step_.closure, letter.from, letter.bytes.data(), std::ssize(letter.bytes));
  }
}

bool MemberCallbacks::run_completions(Queue& queue) {
  if (queue.empty()) return false;
  std::swap(queue, in_hand_);
  for (ty_completion* completion : in_hand_) completion->done(completion, transport_.going() ? 0 : 1);
  in_hand_.clear();
  return true;
}

void MemberCallbacks::abandon() {
  protocol_->abandon();
  transport_.one_sided().abandon();
  running_ = true;
  while (run_completions(of_protocol_) || run_completions(of_plugin_)) continue;
}

}  // namespace tileyard
