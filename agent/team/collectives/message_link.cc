#include "agent/team/collectives/message_link.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace tileyard::collectives {
namespace {

using Kind = MessageHead::Kind;

constexpr std::size_t kPacketBytes = std::size_t{64} << 10;
constexpr Index kPacketCost = 256;  // of credit, beside its bytes
constexpr Index kAllWindowsBytes = Index{32} << 20;
// Below this, copying costs less than the three small messages of a loan.
constexpr std::size_t kSmallestLoan = std::size_t{256} << 10;

}  // namespace

MessageLink::MessageLink(MemberPort& port, std::uint64_t team, int peer)
    : port_(port),
      team_(team),
      peer_(peer),
      window_(std::clamp(kAllWindowsBytes / port.size, 2 * kBufferedBytes, 16 * kBufferedBytes)),
      credit_(window_) {}

bool MessageLink::send(Kind kind, const Envelope& envelope, Bytes body) {
  const MessageHead head{team_, kind, static_cast<std::uint32_t>(std::exchange(owed_, 0)), envelope};
  return port_.send(peer_, head.bytes(), body);
}

bool MessageLink::try_lend(const Envelope& envelope, Bytes data, Lend lend) {
  if (lend == Lend::nothing || data.size() < kSmallestLoan || credit_ < kPacketCost) return false;
  ty_pointer loan = port_.pointer_to(data.data());
  std::shared_ptr<void> exposure;
  if (loan.owner == 0 || std::ssize(data) > loan.bytes - loan.at) {
    if (lend != Lend::anything) return false;
    exposure = port_.expose(data, loan);
    if (!exposure) return false;
  }
  loan.bytes = loan.at + std::ssize(data);
  loans_.push_back(std::move(exposure));
  credit_ -= kPacketCost;
  return send(Kind::loan, envelope, std::as_bytes(std::span(&loan, 1)));
}

std::optional<std::size_t> MessageLink::push(const Envelope& envelope, Bytes data, std::size_t granule,
                                             Lend lend) {
  if (try_lend(envelope, data, lend)) return data.size();
  if (data.size() > kPacketBytes) data = data.first(kPacketBytes / granule * granule);
  const Index cost = std::ssize(data) + kPacketCost;
  if (cost > credit_ || !send(Kind::packet, envelope, data)) return std::nullopt;
  credit_ -= cost;
  return data.size();
}

std::optional<Packet> MessageLink::peek(MutableBytes landing, std::size_t granule) {
  if (kept_.empty()) return arriving_;
  const Kept& oldest = kept_.front();
  if (oldest.loan.owner == 0) return Packet{&oldest.envelope, oldest.data};
  if (!fetch_) {
    const auto left = static_cast<std::size_t>(oldest.loan.bytes - oldest.loan.at);
    if (landing.size() < left) {
      const std::size_t bytes = std::min(left, static_cast<std::size_t>(window_) / granule * granule);
      if (staging_.size() < bytes) staging_.resize(bytes);
      landing = std::span(staging_).first(bytes);
    }
    const auto landed = [](ty_completion* self, std::int32_t status) {
      static_cast<Fetch*>(self)->landed = status == 0;
    };
    fetch_ = Fetch{{landed}, landing.first(std::min(left, landing.size()))};
    port_.transfer(false, fetch_->into, oldest.loan, &*fetch_);
  }
  if (!fetch_->landed) return std::nullopt;
  return Packet{&oldest.envelope, fetch_->into};
}

void MessageLink::pop() {
  if (fetch_) {
    ty_pointer& loan = kept_.front().loan;
    loan.at += std::ssize(std::exchange(fetch_, std::nullopt)->into);
    if (loan.at < loan.bytes) return;
    kept_.pop_front();
    owed_ += kPacketCost;
    send(Kind::repayment, {}, {});
    return;
  }
  owed_ += (kept_.empty() ? std::ssize(arriving_->data) : std::ssize(kept_.front().data)) + kPacketCost;
  kept_.empty() ? arriving_.reset() : kept_.pop_front();
  if (owed_ >= window_ / 4) send(Kind::credit, {}, {});
}

void MessageLink::arrive(const MessageHead& head, Bytes data, absl::FunctionRef<void()> advance) {
  credit_ += head.credit;
  if (head.kind == Kind::packet) arriving_ = {&head.envelope, data};
  if (head.kind == Kind::repayment && !loans_.empty()) loans_.pop_front();
  if (head.kind == Kind::loan && data.size() == sizeof(ty_pointer)) {
    ty_pointer loan{};
    std::memcpy(&loan, data.data(), sizeof loan);
    if (loan.at >= 0 && loan.at < loan.bytes) kept_.push_back({head.envelope, {}, loan});
  }
  advance();
  if (std::exchange(arriving_, std::nullopt)) kept_.push_back({head.envelope, {data.begin(), data.end()}});
}

}  // namespace tileyard::collectives
