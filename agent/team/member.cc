// The half of a member that makes progress: it begins, waits, and ends.
#include "agent/team/member.h"

#include <random>

#include "agent/team/step.h"

namespace tileyard {
namespace {

// A waiting member keeps a worker that nothing else wants for this long, because waking costs many times what
// a message does.
constexpr Nanoseconds kSpin = 2 * kMillisecond;
// Driving the fabric may move megabytes with nothing to show for it until the last has come.
constexpr Nanoseconds kSpinOnTheFabric = 10 * kMillisecond;
constexpr Nanoseconds kBetweenYields = kMillisecond;
constexpr Nanoseconds kSpinOnASharedCore = 100 * kMicrosecond;
constexpr int kSpinsBetweenLooks = 16;
// A member that never sleeps offers its worker to other tasks this often.
constexpr Nanoseconds kSlice = 5 * kMillisecond;
constexpr std::uint32_t kTurnsBetweenLooks = 64;
// For what nothing announces: room in a ring, and the worker's turn with another task.
constexpr Nanoseconds kNap = 100 * kMicrosecond;
// Only a member that has waited this long takes part in the search for a deadlock.
constexpr Nanoseconds kSuspiciousWait = 20 * kMillisecond;

std::uint32_t new_tag() {
  static std::atomic<std::uint32_t> last{std::random_device()()};
  const std::uint32_t tag = ++last;
  return tag != 0 ? tag : ++last;
}

}  // namespace

TeamMember::TeamMember(TeamPost& post, ty_task* own_task, const ty_step& step,
                       std::span<const StepArray> arrays, std::uint64_t digest)
    : post_(post),
      ground_(post.ground()),
      step_(step),
      digest_(digest),
      directory_(arrays, ground_.size),
      channels_(post),
      one_sided_(post),
      census_(channels_, ground_),
      bases_(ground_.size),
      hosts_(ground_.size),
      peers_(ground_.size) {
  static_cast<ty_member&>(*this) = {own_task->host->team, own_task,     ground_.rank, ground_.size, 0,
                                    bases_.data(),        hosts_.data()};
  for (int peer = 0; peer < size; ++peer) {
    const AgentId agent{peer};
    std::byte* base = peer == rank                  ? ground_.network.base()
                      : ground_.network.maps(agent) ? ground_.network.mapped(agent, 0, 0)
                                                    : nullptr;
    bases_[peer] = reinterpret_cast<char*>(base);
    uses_fabric_ |= peer != rank && (base == nullptr || !ground_.network.mapped_by(agent));
  }
}

void TeamMember::run() {
  post_.begin_step();
  if (greet()) {
    ++ground_.outside_waits;  // from here the census finds deadlocks, and names their cause
    protocol_ = start_collectives(*this);
    step_.run(this, step_.closure);
    if (!returned_) fail(Reason::failed, "it did not call finish"), finish();
    protocol_.reset();
    --ground_.outside_waits;
  }
  ground_.network.fabric().leave();
}

bool TeamMember::greet() {
  const Index bytes = Index{sizeof(Desk)} + directory_.entries(rank) * Index{sizeof(Directory::Entry)};
  const std::optional<GlobalMemory::Region> region = post_.memory().allocate(bytes);
  if (!region)
    return fail(Reason::out_of_memory, concat("agent ", rank, " has no room for a team step")), false;
  desk_ = new (ground_.network.base() + region->offset) Desk{};
  directory_.fill(post_.memory(), reinterpret_cast<Directory::Entry*>(desk_ + 1));

  Greeting greeting{post_.memory().pointer_to(*region), digest_, new_tag(), 0};
  while (greeting.host != rank &&
         !(ground_.network.maps(AgentId{greeting.host}) && ground_.network.mapped_by(AgentId{greeting.host})))
    ++greeting.host;
  post_.greetings_sent += size;
  for (int peer = 0; peer < size; ++peer) post_.send(peer, PacketHead::Kind::greeting, 0, bytes_of(greeting));
  if (!wait([&] { return greetings_ == size; }, Depth::transport)) return false;

  for (int peer = 0; peer < size; ++peer) {
    peers_[peer].desk.owner = first_owner + peer;
    if (hosts_[peer] != hosts_[rank]) bases_[peer] = nullptr;
    if (hosts_[peer] == hosts_[rank] && bases_[peer] == nullptr) {
      fail(Reason::failed,
           concat("agents ", rank, " and ", peer,
                  " share memory with a third but not with each "
                  "other: start them as one user in one container, or with --no-shared-memory"));
    }
  }
  return going();
}

void TeamMember::greeted(const Packet& packet) {
  std::span<const std::byte> bytes = packet.bytes();
  const std::optional<Greeting> greeting = take_from<Greeting>(bytes);
  if (!greeting || greeting->digest != digest_) {
    return ground_.fail(Reason::invalid_input,
                        concat("agents ", rank, " and ", packet.from, " came to the team step ", step_.name,
                               " by different ways: a routine must make the same calls on every agent"));
  }
  peers_[packet.from].desk = greeting->desk;
  hosts_[packet.from] = greeting->host;
  if (packet.from == 0) first_owner = std::uint64_t{greeting->tag} << 32;
  ++greetings_;
}

bool TeamMember::advance(Depth depth) {
  if (depth == Depth::everything) channels_.flush();
  one_sided_.flush();
  ground_.network.poll();
  if (uses_fabric_ && !post_.has_mail()) ground_.network.fabric().attend();
  bool moved = post_.has_mail() && sort_mail();
  if (depth == Depth::transport) return moved;

  in_callback_ = true;
  moved |= channels_.waiting() > 0 && run_letters();
  if (!ground_.stopping.load(std::memory_order_relaxed)) {
    bool worked = run_completions(transferred_);
    worked |= !ground_.stopping.load(std::memory_order_relaxed) && protocol_->poll();
    worked |= run_completions(due_);
    activity_ += worked ? 1 : 0;
    moved |= worked;
  }
  in_callback_ = false;
  channels_.flush();
  one_sided_.flush();
  return moved;
}

bool TeamMember::sort_mail() {
  post_.take(mail_);
  for (void* token : mail_.landed) one_sided_.landed(token);
  for (Packet& packet : mail_.packets) {
    const PacketHead::Kind kind = packet.head.kind;
    if (packet.head.step != post_.step()) continue;
    if (kind == PacketHead::Kind::halted) ++halted_peers_;
    if (halted_) continue;  // the buffers of gets may be gone
    if (kind == PacketHead::Kind::greeting) greeted(packet);
    if (kind == PacketHead::Kind::answers) one_sided_.answered(packet);
    if (kind == PacketHead::Kind::letters) channels_.accept(std::move(packet));
  }
  mail_.landed.clear();
  mail_.packets.clear();
  return true;
}

bool TeamMember::run_letters() {
  for (std::size_t left = channels_.waiting(); left > 0 && !ground_.stopping.load(std::memory_order_relaxed);
       --left) {
    const Letter letter = channels_.take();
    if (letter.lane == Lane::census) {
      census_.receive(letter);
      continue;
    }
    ++activity_;
    if (letter.lane == Lane::collective)
      protocol_->receive(letter.from, letter.bytes);
    else if (step_.receive != nullptr)
      step_.receive(step_.closure, letter.from, letter.bytes.data(), std::ssize(letter.bytes));
  }
  return true;
}

bool TeamMember::run_completions(std::vector<ty_completion*>& queue) {
  if (queue.empty()) return false;
  std::swap(queue, running_);
  for (ty_completion* completion : running_) completion->done(completion, going() ? 0 : 1);
  running_.clear();
  return true;
}

bool TeamMember::progress() {
  if (going()) advance(in_callback_ ? Depth::transport : Depth::everything);
  share_worker();
  return going();
}

bool TeamMember::wait(absl::FunctionRef<bool()> done) {
  if (!in_callback_) return ++activity_, wait(done, Depth::everything);
  fail(Reason::invalid_input,
       concat("member ", rank, " waits inside a callback or a remote call: use `then`"));
  return false;
}

bool TeamMember::wait(absl::FunctionRef<bool()> done, Depth depth) {
  const bool shared_core = ground_.pool.oversubscribed();
  const Nanoseconds spin = shared_core ? kSpinOnASharedCore : uses_fabric_ ? kSpinOnTheFabric : kSpin;
  Nanoseconds idle_since = kNever;
  Nanoseconds yielded_at = 0;
  if (depth == Depth::everything) channels_.flush(), one_sided_.flush();
  share_worker();
  for (int spins = 1; going(); ++spins) {
    if (done()) return true;
    if (advance(depth)) {
      idle_since = kNever;
      share_worker();
      continue;
    }
    const bool may_answer = depth == Depth::everything && census_.asked() && !one_sided_.busy();
    if (may_answer && returned_ && going()) census_.answer(activity_, "");
    if (shared_core)
      sched_yield();
    else if (relax_cpu(); spins % kSpinsBetweenLooks != 0)
      continue;
    const Nanoseconds time = now();
    idle_since = std::min(idle_since, time);
    if (time - idle_since < spin && !ground_.pool.wanted()) {
      // What it waits for may need a progress thread that has woken on this core.
      if (time - std::max(idle_since, yielded_at) > (uses_fabric_ ? kBetweenYields : kSpinOnASharedCore))
        sched_yield(), yielded_at = time;
      continue;
    }
    if (depth == Depth::transport)
      sleep(done, depth, awaits_room_ ? time + kNap : kNever);
    else if (!may_answer || returned_)
      sleep(done, depth, kNever);
    else if (time - idle_since < kSuspiciousWait)
      sleep(done, depth, idle_since + kSuspiciousWait);
    else if (!done())
      census_.answer(activity_, waiting_for());
  }
  return false;
}

// Members on this host look at the flag after each store that this one may be waiting for.
void TeamMember::sleep(absl::FunctionRef<bool()> done, Depth depth, Nanoseconds deadline) {
  std::atomic<bool>& asleep = desk_->asleep;
  asleep = true;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (!advance(depth) && going() && !done()) {
    post_.sleep(deadline, true);
    working_since_ = now();
  }
  asleep.store(false, std::memory_order_relaxed);
}

void TeamMember::wake(int peer) {
  Desk* desk = desk_of(peer);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (desk != nullptr && desk->asleep.load(std::memory_order_relaxed) && desk->asleep.exchange(false))
    post_.send(peer, PacketHead::Kind::wake, 0, {});
}

void TeamMember::share_worker() {
  if (++turns_ % kTurnsBetweenLooks != 0 || now() - working_since_ < kSlice) return;
  if (ground_.pool.wanted()) {
    const Parking::Signal never;
    ground_.network.fabric().leave();
    ground_.pool.parking().wait(never, now() + kNap, ground_.stopping);
  }
  working_since_ = now();
}

std::string TeamMember::waiting_for() const {
  const std::string collective = protocol_->waiting_for();
  return collective.empty() ? "a future" : collective;
}

void TeamMember::fail(Reason reason, Index index, const std::string& message) {
  const std::string text = reason == Reason::failed ? concat("member ", rank, ": ", message) : message;
  task->host->fail_task(task, static_cast<std::int32_t>(reason), index, text.c_str());
  halt();
}

bool TeamMember::halt() {
  if (std::exchange(halted_, true)) return false;
  const auto until = [&](const auto& done) {
    while (sort_mail(), !done()) post_.sleep(kNever, false);
  };
  until([&] { return one_sided_.transfers() == 0; });
  for (int peer = 0; peer < size; ++peer) post_.send(peer, PacketHead::Kind::halted, 0, {});
  until([&] { return exposures_ == 0 || halted_peers_ == size; });
  return false;
}

bool TeamMember::finish() {
  if (std::exchange(returned_, true)) return going();
  if (going()) protocol_->returned();
  if (wait([&] { return census_.ended(); })) return true;
  protocol_->abandon();
  one_sided_.abandon();
  in_callback_ = true;
  while (run_completions(transferred_) || run_completions(due_)) continue;
  return false;
}

void run_member(TeamPost& post, ty_task* task, const ty_step& step, std::span<const StepArray> arrays,
                std::uint64_t digest) {
  TeamMember(post, task, step, arrays, digest).run();
}

}  // namespace tileyard
