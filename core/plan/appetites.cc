#include "core/plan/appetites.h"

#include "core/plan/tuning.h"

namespace tileyard {

// The nearest are likely to share a host. Uneven shares of a grid lie far apart.
Appetites::Appetites(Port& port, AgentId self, std::int32_t agents, Index workers)
    : port_(port), workers_(workers) {
  for (std::int32_t distance = 1; 2 * distance <= agents; distance *= distance == 1 ? 2 : 4) {
    for (const std::int32_t offset : {distance, agents - distance}) {
      const AgentId id{(index_of(self) + offset) % agents};
      if (find(id) == nullptr) partners_.push_back({id});
    }
  }
  open_ = partners_.size();
}

Appetites::Partner* Appetites::find(AgentId id) {
  const auto found = std::ranges::find(partners_, id, &Partner::id);
  return found != partners_.end() ? &*found : nullptr;
}

void Appetites::tell(Index load) {
  const Index room = kTuning.ample_load * workers_ + 1 - load;
  if (load <= kTuning.hungry_load * workers_ && served_) {
    const Index each = std::max<Index>(room / std::ssize(partners_), 1);
    for (Partner& partner : partners_) {
      if (!partner.closed && partner.allowed <= partner.borrowed) allow(partner, partner.borrowed + each);
    }
    asking_ = true;
    served_ = false;
  } else if (room <= 0 && asking_) {
    for (Partner& partner : partners_) {
      if (!partner.closed && partner.allowed > partner.borrowed) allow(partner, partner.borrowed);
    }
    asking_ = false;
    served_ = true;
  }
}

void Appetites::allow(Partner& partner, std::uint64_t total) {
  partner.allowed = total;
  port_.send(partner.id, {.kind = Notice::Kind::appetite, .mark = ++told_, .where = {.key = total}});
}

void Appetites::borrowed_from(AgentId lender) {
  Partner* partner = find(lender);
  if (partner != nullptr && ++partner->borrowed >= partner->allowed) served_ = true;
}

AgentId Appetites::next_hungry() {
  do {
    turn_ = (turn_ + 1) % partners_.size();
  } while (!partners_[turn_].hungry());
  return partners_[turn_].id;
}

void Appetites::lent_to(AgentId borrower) {
  ++find(borrower)->lent;
  count_hungry();
}

void Appetites::close() {
  if (std::exchange(closed_, true)) return;
  for (const Partner& partner : partners_) port_.send(partner.id, {Notice::Kind::closed});
}

bool Appetites::receive(AgentId from, const Notice& notice) {
  Partner* partner = find(from);
  if (partner == nullptr || (notice.kind == Notice::Kind::closed && partner->closed)) return false;
  if (notice.kind == Notice::Kind::closed) {
    partner->closed = true;
    --open_;
  } else if (notice.mark > partner->heard) {
    partner->heard = notice.mark;
    partner->may_lend = notice.where.key;
    count_hungry();
  }
  return true;
}

void Appetites::count_hungry() { hungry_ = std::ranges::count_if(partners_, &Partner::hungry); }

}  // namespace tileyard
