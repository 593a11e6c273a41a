#include "agent/fabric/fabric.h"

#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>
#include <deque>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include "agent/fabric/endpoint.h"
#include "core/plan/recycler.h"

namespace tileyard {
namespace {

// Transfers go in chunks, few at a time, so that a notice never waits long behind them, and so that one stuck
// peer cannot fill the provider's queue.
constexpr std::size_t kChunkBytes = std::size_t{512} << 10;
constexpr int kChunksPerPeer = 4;
constexpr int kMessagesPerPeer = 2;
constexpr std::size_t kReceiveBuffers = 64;
constexpr std::size_t kSendBuffers = 64;
constexpr int kTickMilliseconds = 250;

struct Message {
  ClusterSecret secret;
  std::int32_t from;
  std::int32_t unused;
  std::array<Notice, 168> notices;
};
constexpr std::size_t kHeaderBytes = offsetof(Message, notices);

struct ActiveTransfer : Fabric::Transfer {
  std::size_t posted = 0;
  int chunks = 0;  // under way
};

struct Operation {
  enum class Kind : std::uint8_t { receive, send, chunk };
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
  int messages = 0;  // under way
  int chunks = 0;
  Nanoseconds silence = 0;
  bool lost = false;

  bool busy() const { return !lost && (greet || !notices.empty() || !transfers.empty() || messages > 0); }
};

// Asks Linux 6.12 or later for a short time slice, with which a waking thread preempts a worker at once.
void prefer_this_thread() {
  struct {
    std::uint32_t size = 48, policy = 0;
    std::uint64_t flags = 0;
    std::int32_t nice = ::nice(0);
    std::uint32_t priority = 0;
    std::uint64_t runtime = 300 * kMicrosecond, deadline = 0, period = 0;
  } attributes;
  if (sched_getscheduler(0) == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

bool same_secret(const ClusterSecret& a, const ClusterSecret& b) {
  std::byte difference{};
  for (std::size_t i = 0; i < a.size(); ++i) difference |= a[i] ^ b[i];
  return difference == std::byte{};
}

class ProgressedFabric final : public Fabric {
 public:
  ProgressedFabric(std::unique_ptr<Endpoint> endpoint, const Membership& membership, Handlers handlers)
      : endpoint_(std::move(endpoint)),
        membership_(membership),
        handlers_(std::move(handlers)),
        messages_(kReceiveBuffers + kSendBuffers),
        peers_(membership.agents) {
    messages_registration_ =
        endpoint_->enrol(std::as_writable_bytes(std::span(messages_)), false).value_or(Registration{});
    for (Message& message : messages_)
      (unposted_.size() < kReceiveBuffers ? unposted_ : spare_).push_back(&message);
  }
  ~ProgressedFabric() override {
    disconnect();
    close(wake_);
  }

  bool usable() const { return messages_registration_.handle && wake_ >= 0; }
  std::string address() const override { return endpoint_->address(); }
  std::string interface() const override { return endpoint_->interface(); }
  std::optional<Registration> enrol(std::span<std::byte> memory) override {
    return endpoint_->enrol(memory, true);
  }

  absl::Status connect(const std::vector<std::string>& addresses) override {
    for (std::size_t agent = 0; agent < addresses.size(); ++agent) {
      if (!endpoint_->add_peer(addresses[agent])) {
        return absl::UnavailableError(concat("the fabric address of agent ", agent, " is of no use on ",
                                             interface(), ": give --interface"));
      }
    }
    thread_ = std::thread([this] { run(); });
    return absl::OkStatus();
  }

  void disconnect() final {
    request([&] { stopping_ = true; });
    if (thread_.joinable()) thread_.join();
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

 private:
  struct Requests {
    std::vector<AgentId> greetings;
    std::vector<std::pair<AgentId, Notice>> notices;
    std::vector<Transfer> transfers;
  };

  template <class Change>
  void request(const Change& change) {
    std::unique_lock lock(mutex_);
    change();
    requested_ = true;
    if (!std::exchange(asleep_, false)) return;
    lock.unlock();
    eventfd_write(wake_, 1);
  }

  void run() {
    pthread_setname_np(pthread_self(), "progress");
    prefer_this_thread();
    std::vector<Endpoint::Completion> completions;
    while (take_requests()) {
      const bool blocked = !post_all();
      endpoint_->poll(completions);
      for (const Endpoint::Completion& completion : completions) complete(completion);
      if (completions.empty()) sleep(blocked ? 1 : busy_.empty() ? -1 : kTickMilliseconds);
      completions.clear();
      check_deadlines();
    }
  }

  bool take_requests() {
    const std::scoped_lock lock(mutex_);
    const auto peer = [&](AgentId agent) -> Peer& { return peers_[*busy_.insert(index_of(agent)).first]; };
    for (const AgentId to : requests_.greetings) peer(to).greet = true;
    for (const auto& [to, notice] : requests_.notices) peer(to).notices.push_back(notice);
    for (Transfer& transfer : requests_.transfers)
      peer(transfer.peer).transfers.push_back({std::move(transfer)});
    requests_.greetings.clear();
    requests_.notices.clear();
    requests_.transfers.clear();
    requested_ = asleep_ = false;
    return !stopping_;
  }

  void sleep(int milliseconds) {
    {
      const std::scoped_lock lock(mutex_);
      if (requested_) return;
      asleep_ = true;
    }
    endpoint_->wait(wake_, milliseconds);
    eventfd_t wakes = 0;
    eventfd_read(wake_, &wakes);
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
    for (const int id : busy_) all = post_messages(id) && post_chunks(id) && all;
    return all;
  }

  bool post_messages(int id) {
    Peer& peer = peers_[id];
    while ((peer.greet || !peer.notices.empty()) && peer.messages < kMessagesPerPeer && !spare_.empty()) {
      Message& message = *spare_.back();
      const auto count = static_cast<std::ptrdiff_t>(std::min(peer.notices.size(), message.notices.size()));
      message.secret = membership_.secret;
      message.from = index_of(membership_.self);
      std::copy_n(peer.notices.begin(), count, message.notices.begin());
      const auto bytes =
          std::as_writable_bytes(std::span(&message, 1)).first(kHeaderBytes + count * sizeof(Notice));
      if (!post({{}, Operation::Kind::send, id, &message, nullptr}, [&](OperationContext& context) {
            return endpoint_->send(id, bytes, messages_registration_, context);
          }))
        return false;
      spare_.pop_back();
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
        if (peer.chunks == kChunksPerPeer) return true;
        const auto chunk = t.buffer.subspan(
            t.posted, std::min({t.buffer.size() - t.posted, kChunkBytes, endpoint_->largest_transfer()}));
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
    if (operation.kind == Operation::Kind::send) spare_.push_back(operation.message);
    if (!completion.error.empty()) return lose(operation.peer, completion.error);
    Peer& peer = peers_[operation.peer];
    peer.silence = 0;
    if (operation.kind == Operation::Kind::send) return --peer.messages, void();
    --peer.chunks;
    ActiveTransfer& transfer = *operation.transfer;
    if (--transfer.chunks > 0 || transfer.posted < transfer.buffer.size()) return;
    transfer.done();
    peer.transfers.erase(
        std::ranges::find_if(peer.transfers, [&](const ActiveTransfer& t) { return &t == &transfer; }));
  }

  void deliver(const Message& message, std::size_t bytes) const {
    if (bytes < kHeaderBytes || bytes > sizeof message || (bytes - kHeaderBytes) % sizeof(Notice) != 0 ||
        !same_secret(message.secret, membership_.secret) || message.from < 0 ||
        message.from >= membership_.agents)
      return;
    handlers_.received(AgentId{message.from},
                       std::span(message.notices).first((bytes - kHeaderBytes) / sizeof(Notice)));
  }

  // No error marks a frozen peer. A pause of this process counts as two ticks at most.
  void check_deadlines() {
    const Nanoseconds time = now();
    const Nanoseconds passed =
        std::min(time - std::exchange(last_check_, time), 2 * kTickMilliseconds * kMillisecond);
    for (const int id : busy_) {
      Peer& peer = peers_[id];
      peer.silence = peer.busy() ? peer.silence + passed : 0;
      if (peer.silence > membership_.patience)
        lose(id, concat("no answer over ", interface(), " for ", membership_.patience / kSecond, " s"));
    }
  }

  void lose(int id, const std::string& why) {
    if (!std::exchange(peers_[id].lost, true)) handlers_.lost(AgentId{id}, why);
  }

  const std::unique_ptr<Endpoint> endpoint_;
  const Membership membership_;
  const Handlers handlers_;
  const int wake_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

  std::mutex mutex_;
  Requests requests_;
  bool requested_ = false;
  bool asleep_ = false;
  bool stopping_ = false;

  // The progress thread's own.
  std::vector<Message> messages_;
  Registration messages_registration_;
  std::vector<Message*> unposted_;  // receive buffers
  std::vector<Message*> spare_;     // send buffers
  Recycler<Operation> operations_;
  std::vector<Peer> peers_;
  std::set<int> busy_;
  Nanoseconds last_check_ = now();
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Fabric>> Fabric::open(const FabricOptions& options,
                                                     const Membership& membership, Handlers handlers) {
  absl::StatusOr<std::unique_ptr<Endpoint>> endpoint = Endpoint::open(options, membership.agents);
  if (!endpoint.ok()) return endpoint.status();
  auto fabric = std::make_unique<ProgressedFabric>(*std::move(endpoint), membership, std::move(handlers));
  if (!fabric->usable())
    return absl::ResourceExhaustedError("cannot register memory with the fabric: raise ulimit -l");
  return fabric;
}

}  // namespace tileyard
