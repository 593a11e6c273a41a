#include "agent/simulation/links.h"

#include "core/plan/tuning.h"

namespace tileyard {
namespace {

Index chunks_of(const Copy& copy) { return (copy.bytes + kTuning.chunk_bytes - 1) / kTuning.chunk_bytes; }

}  // namespace

void Links::send(AgentId from, AgentId to, const Notice& notice) {
  letters_.push_back({agenda_.now() + conditions_.network_latency, from, to, notice});
  if (letters_.size() == 1) agenda_.set(letters_.front().due, *this);
}

// A letter stays in the queue while it is read, so that an answer does not set the alarm a second time.
void Links::ring() {
  for (; !letters_.empty() && letters_.front().due <= agenda_.now(); letters_.pop_front()) {
    const Letter& letter = letters_.front();
    ends_[index_of(letter.to)].node->receive(letter.from, letter.notice);
  }
  if (!letters_.empty()) agenda_.set(letters_.front().due, *this);
}

void Links::transfer(AgentId holder, Copy& copy, bool write) {
  Transfer& transfer = transfers_.take();
  transfer.links = this;
  transfer.copy = &copy;
  transfer.next = nullptr;
  transfer.holder = holder;
  transfer.write = write;
  transfer.arriving = false;
  Lane& lane = lane_of(transfer);
  (lane.first != nullptr ? lane.last->next : lane.first) = &transfer;
  lane.last = &transfer;
  post(lane);
}

// A fetch takes the latency for its request, and a write for its confirmation.
void Links::post(Lane& lane) {
  for (; lane.first != nullptr && lane.chunks < kTuning.chunks_per_peer; lane.first = lane.first->next) {
    Transfer& transfer = *lane.first;
    const Copy& copy = *transfer.copy;
    lane.chunks += chunks_of(copy);
    End& sender = ends_[index_of(transfer.write ? transfer.holder : copy.source)];
    const double begin =
        std::max(agenda_.now() + (transfer.write ? 0 : conditions_.network_latency), sender.sending_until);
    sender.sending_until = begin + conditions_.seconds_to_move(copy.bytes);
    sender.traffic.sent += copy.bytes;
    agenda_.set(begin + conditions_.network_latency, transfer);
  }
}

// The tile's first byte has got to the receiver's link.
void Links::arrive(Transfer& transfer) {
  const Copy& copy = *transfer.copy;
  End& receiver = ends_[index_of(transfer.write ? copy.source : transfer.holder)];
  receiver.receiving_until =
      std::max(agenda_.now(), receiver.receiving_until) + conditions_.seconds_to_move(copy.bytes);
  receiver.traffic.received += copy.bytes;
  transfer.arriving = true;
  agenda_.set(receiver.receiving_until + (transfer.write ? conditions_.network_latency : 0), transfer);
}

void Links::finish(Transfer& transfer) {
  Copy& copy = *transfer.copy;
  Node& holder = *ends_[index_of(transfer.holder)].node;
  Lane& lane = lane_of(transfer);
  lane.chunks -= chunks_of(copy);
  transfers_.give_back(transfer);
  post(lane);
  holder.transferred(copy);
}

}  // namespace tileyard
