#include "core/plan/relays.h"

#include "core/plan/tuning.h"

namespace tileyard {

bool Relays::ask(AgentId asker, const Notice& notice, Supply& supply) {
  const auto found = std::ranges::find(supply.readers, asker, &Supply::Reader::agent);
  if (found == supply.readers.end()) return false;
  const auto turn = static_cast<Index>(supply.askers);
  const bool again = found - supply.readers.begin() < turn;
  if (!again) std::iter_swap(found, supply.readers.begin() + static_cast<Index>(supply.askers++));
  Notice answer{.kind = Notice::Kind::direct, .tile = notice.tile, .array = notice.array};
  if (again || turn < kTuning.direct_readers) {
    port_.send(asker, answer);
  } else {
    answer.kind = Notice::Kind::forward;
    answer.where.key = index_of(asker);
    const Supply::Reader& relay = supply.readers[(turn - kTuning.direct_readers) / 2];
    answer.mark = relay.mark;
    port_.send(relay.agent, answer);
  }
  return true;
}

void Relays::forward(const Notice& notice, Copy* copy) {
  const auto asker = static_cast<AgentId>(notice.where.key);
  if (copy == nullptr || copy->mark != notice.mark || copy->data == nullptr)
    return port_.send(asker, {.kind = Notice::Kind::direct, .tile = notice.tile, .array = notice.array});
  ++copy->holds;
  buffers_.pin(*copy);
  if (copy->loaded)
    serve(asker, *copy);
  else
    waiting_[copy].push_back(asker);
}

void Relays::fetched(Copy& copy) {
  if (!copy.crowded) return;
  if (copy.source != copy.owner)
    port_.send(copy.source, {.kind = Notice::Kind::relayed, .tile = copy.tile, .array = copy.array->id()});
  const auto askers = waiting_.extract(&copy);
  if (askers.empty()) return;
  for (const AgentId asker : askers.mapped()) serve(asker, copy);
}

void Relays::serve(AgentId asker, const Copy& copy) {
  port_.send(asker, {.kind = Notice::Kind::relay,
                     .tile = copy.tile,
                     .array = copy.array->id(),
                     .where = port_.expose(asker, copy.data)});
}

}  // namespace tileyard
