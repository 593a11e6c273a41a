#include "agent/simulation/replay.h"

#include <functional>

#include "core/plan/tuning.h"

namespace tileyard {
namespace {

bool is_spent(const Replay::Stint& stint) {
  return stint.looks + stint.tasks * kTuning.effort_of_a_task >= kTuning.effort_of_a_turn;
}

}  // namespace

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
    case Wait::read:
      return planner_.tree().has(planner_.position());
    default:
      return false;
  }
}

Replay::Stint Replay::expand() {
  const std::vector<std::uint32_t>& words = flow_.words();
  Stint stint;
  if (std::exchange(wait_, Wait::nothing) == Wait::read) planner_.tree().take(planner_.position());
  while (wait_ == Wait::nothing && !is_spent(stint)) {
    if (position_ == words.size()) {
      planner_.end();
      wait_ = Wait::ever;
      break;
    }
    const Form& form = flow_.form(words[position_]);
    if (&form != form_) take_form(form);
    bool done = true;
    if (form.kind == Form::Kind::task || form.kind == Form::Kind::read) [[likely]] {
      done = submit(words.data() + position_ + 1, stint);
    } else if (form.kind == Form::Kind::range) {
      done = submit_range(stint);
    } else if (form.kind == Form::Kind::create) {
      done = create(stint);
    } else if (form.kind == Form::Kind::drop) {
      planner_.drop(*arrays_[form.array]);
    } else {
      planner_.fence();
      wait_ = Wait::fence;
    }
    if (done) {
      position_ += 1 + 2 * operands_.size();
      ++stint.looks;
    }
  }
  return stint;
}

void Replay::take_form(const Form& form) {
  form_ = &form;
  operands_.clear();
  for (const Form::Tiles& tiles : form.operands)
    operands_.push_back({arrays_[tiles.array], 0, 0, tiles.rows, tiles.cols, tiles.written, tiles.blank});
  call_ = {.operands = operands_, .priority = form.priority, .place = form.place};
}

bool Replay::submit(const std::uint32_t* corners, Stint& stint) {
  for (Operand& operand : operands_) {
    operand.row = *corners++;
    operand.col = *corners++;
  }
  cost_ = form_->kind == Form::Kind::task ? &form_->cost : nullptr;
  if (!call_.place && planner_.pass_over(call_.kernel, operands_, std::identity())) return true;
  const Index room = planner_.window_free();
  if (!planner_.submit(call_)) {
    wait_ = Wait::window;
    return false;
  }
  stint.tasks += planner_.window_free() != room ? 1 : 0;
  if (form_->kind == Form::Kind::read) wait_ = Wait::read;
  return true;
}

bool Replay::submit_range(Stint& stint) {
  const RecordedRange& recorded = flow_.range(ranges_);
  if (!expansion_) {
    range_ = recorded.call;
    auto array = recorded.arrays.begin();
    for (RangeOperand& operand : range_.operands) operand.origin.array = arrays_[*array++];
    if (range_.place) range_.place->origin.array = arrays_[*array];
    expansion_.emplace(planner_, range_).start();
    stint.looks += expansion_->effort();
  }
  for (; !expansion_->done(); ++stint.tasks) {
    if (is_spent(stint)) return false;
    cost_ = &recorded.costs[range_.space.zone_of(expansion_->turn())];
    if (expansion_->submit()) continue;
    wait_ = Wait::window;
    return false;
  }
  expansion_.reset();
  ++ranges_;
  return true;
}

void Replay::answer_read() {
  wait_ = Wait::nothing;
  if (call_.place != kEveryAgent) planner_.tree().share(planner_.position(), "?");
}

bool Replay::create(Stint& stint) {
  if (!planner_.has_room_for(flow_.bytes(form_->array, self_))) {
    wait_ = Wait::memory;
    return false;
  }
  const Layout& layout = flow_.layout(form_->array);
  arrays_.push_back(planner_.create(layout, ""));
  const Index tiles = layout.tile_rows() * layout.tile_cols();
  if (tiles > 0 && layout.tile_bytes(0, 0) >= kTuning.large_tile_bytes) planner_.narrow_window(long_window_);
  stint.looks += layout.tile_rows() + layout.tile_cols();
  return true;
}

}  // namespace tileyard
