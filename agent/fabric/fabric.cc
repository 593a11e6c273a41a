#include "agent/fabric/fabric.h"

#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <set>

#include "agent/fabric/message.h"
#include "agent/fabric/progress_thread.h"
#include "core/plan/recycler.h"
#include "core/plan/tuning.h"

namespace tileyard {
namespace {

constexpr int kMessagesPerPeer = 2;
constexpr int kPacketsPerPeer = 8;
constexpr std::size_t kReceiveBuffers = 64;
constexpr std::size_t kSendBuffers = 64;
constexpr int kTickMilliseconds = 250;

struct ActiveTransfer : Fabric::Transfer {
  std::size_t posted = 0;
  int chunks = 0;  // under way
};

struct Operation {
  enum class Kind : std::uint8_t { receive, notices, greeting, packet, chunk };
  OperationContext context;
  Kind kind;
  int peer;
  Message* message;
  ActiveTransfer* transfer;
};

struct Peer {
  std::deque<Notice> notices;
  bool greet = false;
  std::list<ActiveTransfer> transfers;
  std::deque<std::vector<std::byte>> backlog;
  std::atomic<std::size_t> backlog_size{0};
  int messages = 0;  // under way
  int packets = 0;
  int chunks = 0;
  // Only a greeting, which may carry notices, is confirmed by the peer. One follows all other messages within
  // a tick, so a cut link is noticed without the cost of an answer to each.
  bool unconfirmed = false;
  Nanoseconds silence = 0;
  bool has_answered = false;
  bool lost = false;

  bool busy() const {
    return !lost && (greet || unconfirmed || !notices.empty() || !transfers.empty() || !backlog.empty() ||
                     messages > 0);
  }
};

class ProgressedFabric final : public Fabric {
 public:
  ProgressedFabric(std::unique_ptr<Endpoint> endpoint, const Membership& membership, Handlers handlers)
      : endpoint_(std::move(endpoint)),
        membership_(membership),
        handlers_(std::move(handlers)),
        peers_(membership.agents),
        thread_(*endpoint_) {
    const std::span messages(messages_.get(), kReceiveBuffers + kSendBuffers);
    messages_registration_ =
        endpoint_->enrol(std::as_writable_bytes(messages), false).value_or(Registration{});
    for (Message& message : messages)
      (unposted_.size() < kReceiveBuffers ? unposted_ : spare_).push_back(&message);
  }
  ~ProgressedFabric() override { disconnect(); }

  bool usable() const { return messages_registration_.handle && thread_.usable(); }
  std::string address() const override { return endpoint_->address(); }
  std::optional<Registration> enrol(std::span<std::byte> memory) override {
    return endpoint_->enrol(memory, true);
  }

  std::optional<AgentId> connect(const std::vector<std::string>& addresses) override {
    for (std::int32_t agent = 0; agent < std::ssize(addresses); ++agent) {
      if (!endpoint_->add_peer(addresses[agent])) return AgentId{agent};
    }
    thread_.start([this] {
      const std::scoped_lock turn(turn_);
      return round();
    });
    return std::nullopt;
  }
  void expect_traffic(bool expected) override { thread_.expect_traffic(expected); }

  void disconnect() final {
    thread_.stop();
    endpoint_->shut_down();
  }

  void send(AgentId to, std::span<const Notice> notices) override {
    request([&] {
      if (notices.empty()) requests_.greetings.push_back(to);
      for (const Notice& notice : notices) requests_.notices.emplace_back(to, notice);
    });
  }
  void start(Transfer transfer) override {
    request([&] { requests_.transfers.push_back(std::move(transfer)); });
  }

  void send_packet(AgentId to, std::span<const std::byte> head, std::span<const std::byte> body) override {
    const std::scoped_lock turn(turn_);
    Peer& peer = busy_peer(to);
    peer.unconfirmed = true;
    if (peer.backlog.empty() && post_packet(index_of(to), head, body)) return;
    std::vector<std::byte>& packet = peer.backlog.emplace_back(head.begin(), head.end());
    packet.insert(packet.end(), body.begin(), body.end());
    if (peer.backlog_size++ == 0) thread_.wake();
  }
  std::size_t backlog(AgentId to) const override { return peers_[index_of(to)].backlog_size; }
  void start_at_once(Transfer transfer) override {
    const std::scoped_lock turn(turn_);
    const AgentId to = transfer.peer;
    busy_peer(to).transfers.push_back({std::move(transfer)});
    const auto post = [&] {
      if (!post_chunks(index_of(to))) thread_.wake();
    };
    if (!thread_.attended()) return post();
    // Posting may copy for long. Whoever keeps the thread standing by must also do its round.
    thread_.attend([&] {
      post();
      round();
    });
  }
  void attend() override {
    thread_.attend([&] {
      if (const std::unique_lock turn(turn_, std::try_to_lock); turn) round();
    });
  }
  void leave() override { thread_.leave(); }

 private:
  struct Requests {
    std::vector<AgentId> greetings;
    std::vector<std::pair<AgentId, Notice>> notices;
    std::vector<Transfer> transfers;
  };

  template <class Change>
  void request(const Change& change) {
    {
      const std::scoped_lock lock(mutex_);
      change();
      requested_ = true;
    }
    thread_.wake();
  }

  // As ProgressThread::Round, for whoever has the turn.
  int round() {
    if (requested_) {
      take_requests();
      post_all();
    }
    endpoint_->poll(completions_);
    for (const Endpoint::Completion& completion : completions_) complete(completion);
    const bool worked = !completions_.empty();
    completions_.clear();
    check_deadlines();
    const bool blocked = !post_all();
    return worked ? 0 : blocked ? 1 : busy_.empty() ? -1 : kTickMilliseconds;
  }

  Peer& busy_peer(AgentId agent) {
    // The progress thread may be in a sleep without end, which it must give up for the peer's deadline.
    if (busy_.empty()) {
      last_check_ = now();
      thread_.wake();
    }
    return peers_[*busy_.insert(index_of(agent)).first];
  }

  void take_requests() {
    const std::scoped_lock lock(mutex_);
    for (const AgentId to : requests_.greetings) busy_peer(to).greet = true;
    for (const auto& [to, notice] : requests_.notices) busy_peer(to).notices.push_back(notice);
    for (Transfer& transfer : requests_.transfers)
      busy_peer(transfer.peer).transfers.push_back({std::move(transfer)});
    requests_.greetings.clear();
    requests_.notices.clear();
    requests_.transfers.clear();
    requested_ = false;
  }

  // Posts with a fresh operation. False if the provider did not take it.
  template <class Post>
  bool post(const Operation& wanted, const Post& call) {
    Operation& operation = operations_.take() = wanted;
    const Endpoint::Posted result = call(operation.context);
    if (result == Endpoint::Posted::yes) return true;
    operations_.give_back(operation);
    if (result == Endpoint::Posted::failed && wanted.kind != Operation::Kind::receive)
      lose(wanted.peer, "the provider refused an operation");
    return false;
  }

  // False if something must be tried again.
  bool post_all() {
    while (!unposted_.empty() &&
           post({{}, Operation::Kind::receive, 0, unposted_.back(), nullptr}, [&](OperationContext& context) {
             return endpoint_->receive(std::as_writable_bytes(std::span(unposted_.back(), 1)),
                                       messages_registration_, context);
           }))
      unposted_.pop_back();
    bool all = unposted_.empty();
    std::erase_if(busy_, [&](int id) { return !peers_[id].busy(); });
    for (const int id : busy_) all = post_messages(id) && post_backlog(id) && post_chunks(id) && all;
    return all;
  }

  // Sends the last spare message, with that much of its payload.
  bool post_spare(Operation::Kind kind, int id, std::size_t payload_bytes) {
    Message& message = *spare_.back();
    const std::span<std::byte> bytes =
        message.seal(membership_, kind == Operation::Kind::packet, payload_bytes);
    if (!post({{}, kind, id, &message, nullptr}, [&](OperationContext& context) {
          return endpoint_->send(id, bytes, messages_registration_, kind == Operation::Kind::greeting,
                                 context);
        }))
      return false;
    spare_.pop_back();
    return true;
  }

  bool post_packet(int id, std::span<const std::byte> head, std::span<const std::byte> body) {
    if (peers_[id].packets == kPacketsPerPeer || spare_.empty()) return false;
    std::ranges::copy(body, std::ranges::copy(head, spare_.back()->payload.begin()).out);
    if (!post_spare(Operation::Kind::packet, id, head.size() + body.size())) return false;
    ++peers_[id].packets;
    return true;
  }

  bool post_backlog(int id) {
    Peer& peer = peers_[id];
    for (; !peer.backlog.empty() && post_packet(id, peer.backlog.front(), {}); --peer.backlog_size)
      peer.backlog.pop_front();
    return peer.backlog.empty() || peer.packets > 0;
  }

  bool post_messages(int id) {
    Peer& peer = peers_[id];
    while ((peer.greet || !peer.notices.empty()) && peer.messages < kMessagesPerPeer && !spare_.empty()) {
      const auto count = static_cast<std::ptrdiff_t>(std::min(peer.notices.size(), Message::kMaxNotices));
      std::copy_n(peer.notices.begin(), count, spare_.back()->notices());
      const Operation::Kind kind = peer.greet ? Operation::Kind::greeting : Operation::Kind::notices;
      if (!post_spare(kind, id, count * sizeof(Notice))) return false;
      peer.unconfirmed |= !peer.greet;
      peer.notices.erase(peer.notices.begin(), peer.notices.begin() + count);
      peer.greet = false;
      ++peer.messages;
    }
    return true;
  }

  bool post_chunks(int id) {
    Peer& peer = peers_[id];
    for (ActiveTransfer& t : peer.transfers) {
      while (t.posted < t.buffer.size()) {
        if (peer.chunks == kTuning.chunks_per_peer) return true;
        const auto chunk =
            t.buffer.subspan(t.posted, std::min({t.buffer.size() - t.posted, std::size_t{kTuning.chunk_bytes},
                                                 endpoint_->largest_transfer()}));
        if (!post({{}, Operation::Kind::chunk, id, nullptr, &t}, [&](OperationContext& context) {
              return endpoint_->transfer(t.write, id, {t.remote.address + t.posted, t.remote.key}, chunk,
                                         *t.registration, context);
            }))
          return false;
        t.posted += chunk.size();
        ++t.chunks;
        ++peer.chunks;
      }
    }
    return true;
  }

  void complete(const Endpoint::Completion& completion) {
    auto& record = *reinterpret_cast<Operation*>(completion.context);
    const Operation operation = record;
    operations_.give_back(record);
    if (operation.kind == Operation::Kind::receive) {
      deliver(*operation.message, completion.received);
      return unposted_.push_back(operation.message);
    }
    if (operation.message != nullptr) spare_.push_back(operation.message);
    if (!completion.error.empty()) return lose(operation.peer, completion.error);
    Peer& peer = peers_[operation.peer];
    if (operation.kind == Operation::Kind::packet) {
      --peer.packets;
      return;
    }
    if (operation.kind == Operation::Kind::notices) {
      --peer.messages;
      return;
    }
    peer.silence = 0;
    connections_grow_ |= !std::exchange(peer.has_answered, true);
    if (operation.kind == Operation::Kind::greeting) {
      --peer.messages;
      return;
    }
    --peer.chunks;
    ActiveTransfer& transfer = *operation.transfer;
    if (--transfer.chunks > 0 || transfer.posted < transfer.buffer.size()) return;
    transfer.done();
    peer.transfers.erase(
        std::ranges::find_if(peer.transfers, [&](const ActiveTransfer& t) { return &t == &transfer; }));
  }

  void deliver(Message& message, std::size_t bytes) const {
    const std::optional<std::span<const std::byte>> payload = message.open(membership_, bytes);
    if (payload && message.packet == 0)
      handlers_.received(AgentId{message.from}, {message.notices(), payload->size() / sizeof(Notice)});
    else if (payload && handlers_.packet)
      handlers_.packet(AgentId{message.from}, *payload);
  }

  // No error marks a frozen peer. A pause of this process counts as two ticks at most. Connecting to a
  // thousand peers may take longer than the patience, so those that wait their turn are spared while others
  // get through.
  void check_deadlines() {
    const Nanoseconds time = now();
    if (time - last_check_ < kTickMilliseconds * kMillisecond) return;
    const Nanoseconds passed =
        std::min(time - std::exchange(last_check_, time), 2 * kTickMilliseconds * kMillisecond);
    for (const int id : busy_) {
      Peer& peer = peers_[id];
      peer.silence = peer.busy() && (peer.has_answered || !connections_grow_) ? peer.silence + passed : 0;
      peer.greet |= std::exchange(peer.unconfirmed, false);
      if (peer.silence > membership_.patience)
        lose(id, concat("no answer over ", endpoint_->interface(), " for ", membership_.patience / kSecond,
                        " s"));
    }
    connections_grow_ = false;
  }

  void lose(int id, const std::string& why) {
    if (!std::exchange(peers_[id].lost, true)) handlers_.lost(AgentId{id}, why);
  }

  const std::unique_ptr<Endpoint> endpoint_;
  const Membership membership_;
  const Handlers handlers_;

  std::mutex mutex_;
  Requests requests_;
  std::atomic<bool> requested_{false};

  // The rest belongs to whoever has the turn, which a handler has too.
  std::recursive_mutex turn_;
  // Pages that no message fills are never touched.
  const std::unique_ptr<Message[]> messages_ =
      std::make_unique_for_overwrite<Message[]>(kReceiveBuffers + kSendBuffers);
  Registration messages_registration_;
  std::vector<Message*> unposted_;  // receive buffers
  std::vector<Message*> spare_;     // send buffers
  Recycler<Operation> operations_;
  std::vector<Endpoint::Completion> completions_;
  std::vector<Peer> peers_;
  std::set<int> busy_;
  Nanoseconds last_check_ = now();
  bool connections_grow_ = false;  // since then
  ProgressThread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Fabric>> Fabric::open(const FabricOffer& offer, const Membership& membership,
                                                     Handlers handlers) {
  absl::StatusOr<std::unique_ptr<Endpoint>> endpoint = Endpoint::open(offer, membership.agents);
  if (!endpoint.ok()) return endpoint.status();
  auto fabric = std::make_unique<ProgressedFabric>(*std::move(endpoint), membership, std::move(handlers));
  if (!fabric->usable()) return absl::ResourceExhaustedError("it registers no memory. Raise ulimit -l");
  return fabric;
}

}  // namespace tileyard
