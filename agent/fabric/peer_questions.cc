#include "agent/fabric/peer_questions.h"

#include <pthread.h>

#include <cstring>

namespace tileyard {
namespace {

constexpr Index kAnswerPacketBytes = Index{64} << 10;
constexpr std::size_t kMostQuestionsOfAnAsker = 256;
constexpr std::size_t kMostUnsentPackets = 16;
constexpr std::size_t kMostErrorBytes = 8192;
constexpr std::chrono::milliseconds kBetweenLooks{20};
constexpr std::chrono::seconds kBeforeRest{1};
constexpr std::chrono::microseconds kWaitForRoom{20};

// Puts bytes that start at `offset` of the answer where they belong.
void land(const AnswerPlace& place, Index offset, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const Index within = offset % place.bytes;
    const Index count = std::min(place.bytes - within, std::ssize(bytes));
    std::memcpy(place.data + offset / place.bytes * place.stride + within, bytes.data(), count);
    offset += count;
    bytes = bytes.subspan(count);
  }
}

}  // namespace

struct PeerQuestions::Head {
  enum class Kind : std::uint32_t { question, answer, error, withdrawn };

  std::uint64_t zero = 0;
  Kind kind = Kind::question;
  Reason reason = Reason::failed;  // of an error, whose text follows
  std::uint64_t number = 0;
  std::uint64_t topic = 0;
  Index bytes = 0;  // that a question asks for, or that come before this part of an answer
};

void PeerQuestions::Asker::abandon() {
  const std::scoped_lock lock(questions_.mutex_);
  for (const Asked& asked : std::exchange(asked_, {})) questions_.awaited_.erase(asked.number);
  awaited_bytes_ = 0;
}

void PeerQuestions::Asker::ask(AgentId agent, std::uint64_t topic, std::span<const std::byte> question,
                               const AnswerPlace& place, std::function<void()> then) {
  while (!asked_.empty() &&
         (awaited_bytes_ + place.size() > kWindowBytes || asked_.size() == kMostQuestionsOfAnAsker))
    finish_oldest();
  awaited_bytes_ += place.size();
  if (agent == questions_.self_ || place.size() == 0) {
    if (place.size() > 0) questions_.call_service(topic, question, place);
    asked_.push_back({0, place, std::move(then), 0});
    return;
  }
  Head head{.topic = topic, .bytes = place.size()};
  {
    const std::scoped_lock lock(questions_.mutex_);
    head.number = ++questions_.last_number_;
    asked_.push_back({head.number, place, std::move(then), place.size()});
    questions_.awaited_[head.number] = {this, &asked_.back()};
  }
  questions_.send(agent, head, question);
}

void PeerQuestions::Asker::finish() {
  while (!asked_.empty()) finish_oldest();
}

void PeerQuestions::Asker::finish_oldest() {
  std::unique_lock lock(questions_.mutex_);
  while (!answered_.wait_for(lock, kBetweenLooks, [&] { return asked_.front().missing == 0; })) {
    lock.unlock();
    questions_.network_.poll_packets();
    lock.lock();
  }
  const Asked oldest = std::move(asked_.front());
  asked_.pop_front();
  questions_.awaited_.erase(oldest.number);
  lock.unlock();
  awaited_bytes_ -= oldest.place.size();
  if (oldest.error) std::rethrow_exception(oldest.error);
  if (oldest.then) oldest.then();
}

PeerQuestions::~PeerQuestions() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void PeerQuestions::start() {
  thread_ = std::thread([this] { serve(); });
}

std::shared_ptr<void> PeerQuestions::offer(std::uint64_t topic, Service service) {
  const std::scoped_lock lock(services_mutex_);
  services_[topic] = std::move(service);
  return {this, [topic](PeerQuestions* questions) {
            const std::scoped_lock withdrawing(questions->services_mutex_);
            questions->services_.erase(topic);
          }};
}

bool PeerQuestions::owns(std::span<const std::byte> packet) {
  constexpr std::uint64_t kZero = 0;
  return packet.size() >= sizeof(Head) && std::memcmp(packet.data(), &kZero, sizeof kZero) == 0;
}

void PeerQuestions::receive(AgentId from, std::span<const std::byte> packet) {
  Head head;
  std::memcpy(static_cast<void*>(&head), packet.data(), sizeof head);
  const std::span<const std::byte> body = packet.subspan(sizeof head);
  const std::scoped_lock lock(mutex_);
  if (head.kind == Head::Kind::question) {
    if (head.bytes <= 0 || head.bytes > kWindowBytes) return;
    questions_.push_back({from, head.topic, head.number, head.bytes, {body.begin(), body.end()}});
    return changed_.notify_one();
  }
  const auto found = awaited_.find(head.number);
  if (found == awaited_.end()) return;
  const auto [asker, asked] = found->second;
  if (head.kind != Head::Kind::answer) {
    const std::string text(reinterpret_cast<const char*>(body.data()), body.size());
    asked->error = head.kind == Head::Kind::error ? std::make_exception_ptr(Error(head.reason, text))
                                                  : std::make_exception_ptr(Stopped());
    asked->missing = 0;
  } else if (head.bytes >= 0 && std::ssize(body) <= asked->place.size() - head.bytes) {
    land(asked->place, head.bytes, body);
    asked->missing -= std::ssize(body);
  }
  if (asked->missing == 0) asker->answered_.notify_one();
}

// Waking the thread would add to every small job, so it finds out by itself.
void PeerQuestions::expect_busy_workers(bool busy) {
  const std::scoped_lock lock(mutex_);
  busy_workers_ = busy && network_.mapped_peers() > 0;
}

void PeerQuestions::serve() {
  pthread_setname_np(pthread_self(), "questions");
  std::vector<std::byte> buffer;
  auto last_question = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    if (!questions_.empty()) {
      const Question question = std::move(questions_.front());
      questions_.pop_front();
      lock.unlock();
      answer(question, buffer);
      last_question = std::chrono::steady_clock::now();
    } else {
      changed_.wait_for(lock, busy_workers_ ? kBetweenLooks : kBeforeRest);
      const bool look = busy_workers_ && questions_.empty();
      lock.unlock();
      if (look) network_.poll_packets();
      if (!buffer.empty() && std::chrono::steady_clock::now() - last_question >= kBeforeRest) {
        buffer = std::vector<std::byte>();
        const std::shared_lock serving(services_mutex_);
        for (const auto& [topic, service] : services_) {
          if (service.rest) service.rest();
        }
      }
    }
    lock.lock();
  }
}

void PeerQuestions::answer(const Question& question, std::vector<std::byte>& buffer) try {
  buffer.resize(std::max<Index>(std::ssize(buffer), question.answer_bytes));
  call_service(question.topic, question.text, {buffer.data(), question.answer_bytes});
  for (Index sent = 0; sent < question.answer_bytes; sent += kAnswerPacketBytes) {
    send(question.from, {.kind = Head::Kind::answer, .number = question.number, .bytes = sent},
         std::span(buffer).subspan(sent, std::min(kAnswerPacketBytes, question.answer_bytes - sent)));
  }
} catch (const Error& error) {
  const std::string_view text = std::string_view(error.what()).substr(0, kMostErrorBytes);
  send(question.from, {.kind = Head::Kind::error, .reason = error.reason(), .number = question.number},
       std::as_bytes(std::span(text)));
} catch (const Stopped&) {
  send(question.from, {.kind = Head::Kind::withdrawn, .number = question.number}, {});
}

void PeerQuestions::call_service(std::uint64_t topic, std::span<const std::byte> question,
                                 const AnswerPlace& place) {
  const std::shared_lock lock(services_mutex_);
  const auto found = services_.find(topic);
  if (found == services_.end()) throw Stopped();
  found->second.answer(question, place);
}

// No worker may be free to send what a neighbour's ring had no room for, so this waits until all has gone in.
void PeerQuestions::send(AgentId to, const Head& head, std::span<const std::byte> body) {
  network_.send_packet(to, std::as_bytes(std::span(&head, 1)), body);
  while (network_.drain(to) > (network_.maps(to) ? 0 : kMostUnsentPackets) && !stopping_) {
    network_.poll_packets();
    std::this_thread::sleep_for(kWaitForRoom);
  }
}

}  // namespace tileyard
