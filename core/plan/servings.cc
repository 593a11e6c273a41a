#include "core/plan/servings.h"

#include "core/plan/pins.h"
#include "core/store/tile_store.h"

namespace tileyard {

Servings::~Servings() {
  for (const Serving& serving : started_) serving.tile->set->store().unpin(*serving.tile);
}

void Servings::begin(AgentId agent, Supply& supply, bool overwrite) {
  waiting_.push_back({agent, &supply, &stored_tile_of(supply), overwrite});
  start_waiting();
}

bool Servings::end(AgentId agent, const Supply& supply) {
  const auto serving = std::ranges::find_if(
      started_, [&](const Serving& s) { return s.answered && s.agent == agent && s.supply == &supply; });
  if (serving == started_.end()) return false;
  bytes_ -= serving->tile->bytes;
  serving->tile->set->store().unpin(*serving->tile);
  started_.erase(serving);
  start_waiting();
  return true;
}

void Servings::start_waiting() {
  while (!waiting_.empty() && (bytes_ == 0 || bytes_ + waiting_.front().tile->bytes <= budget_)) {
    Serving& serving = started_.emplace_back(waiting_.front());
    waiting_.pop_front();
    bytes_ += serving.tile->bytes;
    ++loading_;
    if (serving.tile->set->store().pin(*serving.tile, {.blank = serving.overwrite, .urgent = true},
                                       port_.on_stored([this, &serving] { answer(serving); })))
      answer(serving);
  }
}

void Servings::answer(Serving& serving) {
  --loading_;
  serving.answered = true;
  port_.send(serving.agent, {.kind = Notice::Kind::here,
                             .tile = serving.supply->tile,
                             .array = serving.supply->array->id(),
                             .where = port_.expose(serving.agent, serving.tile->data)});
}

}  // namespace tileyard
