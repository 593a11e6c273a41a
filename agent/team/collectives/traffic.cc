#include "agent/team/collectives/traffic.h"

#include <cstring>
#include <utility>

namespace tileyard::collectives {

Traffic::Lane& Traffic::lane_to(int member) {
  Lane& lane = lanes_[member];
  if (lane.link == nullptr) lane.link = &hooks_.link(member);
  return lane;
}

void Traffic::activate(int member) {
  if (!std::exchange(lanes_[member].active, true)) active_.push_back(member);
}

void Traffic::post(int to, Sending sending) {
  if (stopped_) return;
  Lane& lane = lane_to(to);
  const bool idle = lane.sends.empty();
  const bool pushed = idle && push(*lane.link, sending);
  if (pushed && !lane.link->lending()) return;
  lane.sends.push_back(sending);
  if (pushed) lane.next_send = 1;
  if (idle) ++sending_;
  activate(to);
}

void Traffic::post(int from, const Receiving& receiving) {
  Lane& lane = lane_to(from);
  if (lane.receives.empty()) ++receiving_;
  lane.receives.push_back(receiving);
  activate(from);
}

// True once all of it has gone. An empty message is one packet.
bool Traffic::push(Link& link, Sending& sending) {
  do {
    const auto taken = link.push({call_->intent, sending.bytes}, sending.rest, granule(), sending.lend);
    if (!taken) return false;
    moved_ = true;
    sending.rest = sending.rest.subspan(*taken);
  } while (!sending.rest.empty());
  return true;
}

void Traffic::move_sends(Lane& lane) {
  while (lane.next_send < lane.sends.size() && push(*lane.link, lane.sends[lane.next_send])) ++lane.next_send;
  if (lane.next_send < lane.sends.size() || lane.link->lending()) return;
  lane.sends.clear();
  lane.next_send = 0;
  --sending_;
  moved_ = true;
}

bool Traffic::accepts(int from, const Packet& packet, const Receiving& receiving) {
  const Intent& intent = call_->intent;
  const Envelope& envelope = *packet.envelope;
  if (envelope.intent == intent && envelope.message_bytes == receiving.bytes &&
      packet.data.size() <= receiving.rest.size())
    return true;
  stopped_ = true;
  if (envelope.intent != intent) {
    hooks_.disagree(disagreement(rank_, intent, from, envelope.intent));
    return false;
  }
  const Index width = std::max<Index>(intent.element_bytes, 1);
  hooks_.disagree(concat("in ", name_of_kind(intent.kind), ", collective number ", intent.position + 1,
                         ", member ", from, " sends ", envelope.message_bytes / width, " elements to member ",
                         rank_, ", which expects ", receiving.bytes / width));
  return false;
}

void Traffic::move_receives(int from, Lane& lane) {
  while (lane.next_receive < lane.receives.size()) {
    Receiving& receiving = lane.receives[lane.next_receive];
    const bool may_land = call_->blocking && receiving.own == nullptr;
    const std::optional<Packet> packet =
        lane.link->peek(may_land ? receiving.rest : MutableBytes(), granule());
    if (!packet || stopped_ || !accepts(from, *packet, receiving)) return;
    const MutableBytes into = receiving.rest.first(packet->data.size());
    if (receiving.own != nullptr) {
      const Bytes own(receiving.own, into.size());
      from < rank_ ? combine(packet->data, own, into) : combine(own, packet->data, into);
      receiving.own += into.size();
    } else if (!into.empty() && into.data() != packet->data.data()) {
      std::memcpy(into.data(), packet->data.data(), into.size());
    }
    lane.link->pop();
    moved_ = true;
    receiving.rest = receiving.rest.subspan(into.size());
    if (receiving.rest.empty()) ++lane.next_receive;
  }
  lane.receives.clear();
  lane.next_receive = 0;
  --receiving_;
}

void Traffic::combine(Bytes left, Bytes right, MutableBytes into) {
  if (into.empty() || stopped_) return;
  const Index count = std::ssize(into) / call_->intent.element_bytes;
  if (call_->combine(call_->closure, left.data(), right.data(), into.data(), count) != 0) stopped_ = true;
}

bool Traffic::move() {
  moved_ = false;
  if (stopped_) return false;
  std::erase_if(active_, [&](int member) {
    Lane& lane = lanes_[member];
    if (!lane.sends.empty()) move_sends(lane);
    if (!lane.receives.empty()) move_receives(member, lane);
    lane.active = !lane.sends.empty() || !lane.receives.empty();
    return !lane.active;
  });
  return moved_;
}

bool Traffic::advance() {
  const bool moved = move();
  if (!waiter_.algorithm || !reached({*this, waiter_.sends, waiter_.receives})) return moved;
  std::exchange(waiter_.algorithm, {}).resume();
  return true;
}

}  // namespace tileyard::collectives
