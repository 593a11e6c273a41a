#include "agent/team/post.h"

#include "core/byte_count.h"

namespace tileyard {
namespace {

constexpr Index kLeastWaitingLimit = Index{1} << 30;

// One allocation, aligned to 16.
std::shared_ptr<std::byte> copy_of(std::span<const std::byte> bytes) {
  struct alignas(16) Block {
    std::array<std::byte, 16> bytes;
  };
  auto blocks = std::make_shared_for_overwrite<Block[]>(bytes.size() / sizeof(Block) + 1);
  auto* data = reinterpret_cast<std::byte*>(blocks.get());
  std::ranges::copy(bytes, data);
  return {std::move(blocks), data};
}

}  // namespace

std::uint64_t TeamPost::run_of(std::span<const std::byte> packet) {
  return take_from<PacketHead>(packet).value_or(PacketHead{}).run;
}

template <class Change>
void TeamPost::add(const Change& change) {
  std::unique_lock lock(lock_);
  change();
  has_mail_.store(true, std::memory_order_release);
  if (!std::exchange(asleep_, false)) return;
  lock.unlock();
  ground_.pool.parking().set(signal_);
}

void TeamPost::deliver(int from, std::span<const std::byte> packet) {
  const std::optional<PacketHead> head = take_from<PacketHead>(packet);
  // A greeting may be for the next step, but no packet for a later one: a fence lies between.
  if (!head || head->step < step_) return;
  if (ground_.stopping && head->kind != PacketHead::Kind::halted) return;
  if (head->kind == PacketHead::Kind::requests) return serve(from, *head, packet);
  if (head->kind == PacketHead::Kind::wake) return add([] {});
  if (head->kind == PacketHead::Kind::greeting) ++greetings_received;
  Packet kept{from, *head, copy_of(packet), packet.size()};
  std::size_t waiting = 0;
  add([&] {
    mail_.packets.push_back(std::move(kept));
    waiting = mail_bytes_ += sizeof kept + packet.size();
  });
  check_waiting(waiting);
}

bool TeamPost::check_waiting(std::size_t bytes) const {
  const Index limit = std::max(kLeastWaitingLimit, ground_.partition.budget());
  if (bytes <= static_cast<std::size_t>(limit)) return true;
  ground_.fail(Reason::out_of_memory,
               concat("more than ", format_bytes(static_cast<double>(limit)), " of messages wait for member ",
                      ground_.rank, ": have it call progress more often, or send less at once"));
  return false;
}

void TeamPost::serve(int from, const PacketHead& head, std::span<const std::byte> requests) {
  thread_local std::vector<std::byte> answers;
  answers.clear();
  if (memory_.serve(requests, answers)) {
    send(from, PacketHead::Kind::answers, head.number, answers);
    return add([] {});  // more will follow, and a waiting member that stays awake serves them sooner
  }
  ground_.fail(Reason::invalid_input, concat("member ", from, " used a global pointer to memory that member ",
                                             ground_.rank, " has deallocated, or may only read"));
}

void TeamPost::watch(std::uint64_t* word) {
  {
    const std::scoped_lock lock(lock_);
    watched_ = word;
  }
  if (ground_.stopping) stop();
}

void TeamPost::stop() {
  const std::scoped_lock lock(lock_);
  if (watched_ != nullptr) std::atomic_ref(*watched_).store(0);
}

void TeamPost::land(void* token) {
  add([&] { mail_.landed.push_back(token); });
}

void TeamPost::send(int to, PacketHead::Kind kind, std::uint64_t number, std::span<const std::byte> payload) {
  std::array<std::byte, sizeof(PacketHead)> room;
  send(to, {.kind = kind, .number = number}, room, payload);
}

void TeamPost::send(int to, PacketHead head, std::span<std::byte> first, std::span<const std::byte> rest) {
  head.run = ground_.run;
  head.step = step_;
  std::memcpy(first.data(), &head, sizeof head);
  if (to == ground_.rank) {
    std::vector<std::byte> whole(first.begin(), first.end());
    whole.insert(whole.end(), rest.begin(), rest.end());
    return deliver(to, whole);
  }
  if (!ground_.network.maps(AgentId{to}))
    fabric_bytes.fetch_add(std::ssize(first) + std::ssize(rest), std::memory_order_relaxed);
  ground_.network.send_packet(AgentId{to}, first, rest);
}

void TeamPost::take(Mail& mail) {
  const std::scoped_lock lock(lock_);
  std::swap(mail, mail_);
  mail_bytes_ = 0;
  has_mail_.store(false, std::memory_order_relaxed);
}

void TeamPost::sleep(Nanoseconds deadline, bool until_stopped) {
  static constexpr std::atomic<bool> kNotAbandoned{false};
  signal_.set = false;
  {
    const std::scoped_lock lock(lock_);
    if (has_mail_) return;
    asleep_ = true;
  }
  ground_.network.leave_fabric();
  ground_.pool.parking().wait(signal_, deadline, until_stopped ? ground_.stopping : kNotAbandoned);
  const std::scoped_lock lock(lock_);
  asleep_ = false;
}

}  // namespace tileyard
