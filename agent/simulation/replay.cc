#include "agent/simulation/replay.h"

#include <functional>

#include "core/plan/tuning.h"

namespace tileyard {

Replay::Replay(const RecordedFlow& flow, Planner& planner, AgentId self, Index window, Index long_window)
    : flow_(flow),
      planner_(planner),
      self_(self),
      refill_(kTuning.refill(window)),
      long_window_(std::max(long_window, refill_)) {}

bool Replay::runnable() const {
  switch (wait_) {
    case Wait::nothing:
      return true;
    case Wait::window:
      return planner_.window_free() >= refill_;
    case Wait::memory:
      return planner_.has_room_for(flow_.bytes(form_->array, self_));
    case Wait::fence:
      return !planner_.at_fence();
    default:
      return false;
  }
}

Replay::Turn Replay::expand() {
  const std::vector<std::uint32_t>& words = flow_.words();
  Turn turn;
  wait_ = Wait::nothing;
  while (wait_ == Wait::nothing &&
         turn.looks + turn.tasks * kTuning.effort_of_a_task < kTuning.effort_of_a_turn) {
    if (position_ == words.size()) {
      planner_.end();
      wait_ = Wait::ever;
      break;
    }
    const Form& form = flow_.form(words[position_]);
    if (&form != form_) take_form(form);
    bool done = true;
    if (form.kind == Form::Kind::task || form.kind == Form::Kind::read) [[likely]] {
      done = submit(words.data() + position_ + 1, turn);
    } else if (form.kind == Form::Kind::create) {
      done = create(turn);
    } else if (form.kind == Form::Kind::drop) {
      planner_.drop(*arrays_[form.array]);
    } else {
      planner_.fence();
      wait_ = Wait::fence;
    }
    if (done) {
      position_ += 1 + 2 * operands_.size();
      ++turn.looks;
    }
  }
  return turn;
}

void Replay::take_form(const Form& form) {
  form_ = &form;
  operands_.clear();
  for (const Form::Tiles& tiles : form.operands)
    operands_.push_back({arrays_[tiles.array], 0, 0, tiles.rows, tiles.cols, tiles.written});
  call_ = {.operands = operands_, .priority = form.priority, .place = form.place};
}

bool Replay::submit(const std::uint32_t* corners, Turn& turn) {
  for (Operand& operand : operands_) {
    operand.row = *corners++;
    operand.col = *corners++;
  }
  if (!call_.place && planner_.pass_over(call_.kernel, operands_, std::identity())) return true;
  const Index room = planner_.window_free();
  if (!planner_.submit(call_)) {
    wait_ = Wait::window;
    return false;
  }
  turn.tasks += planner_.window_free() != room ? 1 : 0;
  if (form_->kind == Form::Kind::read) wait_ = Wait::read;
  return true;
}

bool Replay::create(Turn& turn) {
  if (!planner_.has_room_for(flow_.bytes(form_->array, self_))) {
    wait_ = Wait::memory;
    return false;
  }
  const Layout& layout = flow_.layout(form_->array);
  creating_ = true;
  arrays_.push_back(planner_.create(layout, ""));
  creating_ = false;
  const Index tiles = layout.tile_rows() * layout.tile_cols();
  if (tiles > 0 && layout.tile_bytes(0, 0) >= kTuning.large_tile_bytes) planner_.narrow_window(long_window_);
  turn.looks += tiles;
  return true;
}

}  // namespace tileyard
