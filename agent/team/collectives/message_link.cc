#include "agent/team/collectives/message_link.h"

#include <algorithm>
#include <utility>

namespace tileyard::collectives {
namespace {

constexpr std::size_t kPacketBytes = std::size_t{64} << 10;
constexpr Index kPacketCost = 256;  // of credit, beside its bytes
constexpr Index kAllWindowsBytes = Index{32} << 20;

}  // namespace

MessageLink::MessageLink(MemberPort& port, std::uint64_t team, int peer)
    : port_(port),
      team_(team),
      peer_(peer),
      window_(std::clamp(kAllWindowsBytes / port.size, 2 * kBufferedBytes, 16 * kBufferedBytes)),
      credit_(window_) {}

std::optional<std::size_t> MessageLink::push(const Envelope& envelope, Bytes data, std::size_t granule,
                                             bool /*may_lend*/) {
  if (data.size() > kPacketBytes) data = data.first(kPacketBytes / granule * granule);
  const Index cost = std::ssize(data) + kPacketCost;
  if (cost > credit_) return std::nullopt;
  const MessageHead head{team_, MessageHead::Kind::packet, static_cast<std::uint32_t>(owed_), envelope};
  if (!port_.send(peer_, head.bytes(), data)) return std::nullopt;
  credit_ -= cost;
  owed_ = 0;
  return data.size();
}

std::optional<Packet> MessageLink::peek() {
  if (kept_.empty()) return arriving_;
  return Packet{&kept_.front().envelope, kept_.front().data};
}

void MessageLink::pop() {
  owed_ += std::ssize(peek()->data) + kPacketCost;
  kept_.empty() ? arriving_.reset() : kept_.pop_front();
  if (owed_ < window_ / 4) return;
  const MessageHead head{team_, MessageHead::Kind::credit,
                         static_cast<std::uint32_t>(std::exchange(owed_, 0))};
  port_.send(peer_, head.bytes(), {});
}

void MessageLink::arrive(const MessageHead& head, Bytes data, absl::FunctionRef<void()> advance) {
  credit_ += head.credit;
  if (head.kind == MessageHead::Kind::packet) arriving_ = {&head.envelope, data};
  advance();
  if (std::exchange(arriving_, std::nullopt)) kept_.push_back({head.envelope, {data.begin(), data.end()}});
}

}  // namespace tileyard::collectives
