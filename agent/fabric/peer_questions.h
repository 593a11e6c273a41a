// Lets a thread that may block ask other agents for bytes, outside any task graph.
#pragma once

#include <tileyard/error.h>

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>

#include "agent/fabric/network.h"

namespace tileyard {

// Where an answer goes: `count` runs of `bytes` each, which start `stride` apart.
struct AnswerPlace {
  std::byte* data = nullptr;
  Index bytes = 0;
  Index count = 1;
  Index stride = bytes;

  Index size() const { return bytes * count; }
};

// A thread of its own answers the other agents' questions, one at a time. Any thread may call.
class PeerQuestions {
 public:
  // The most that one asker awaits at a time, and so the most in one answer.
  static constexpr Index kWindowBytes = Index{8} << 20;

  struct Service {
    // Fills the place, or throws Error. It also runs on the threads that ask their own agent.
    std::function<void(std::span<const std::byte> question, const AnswerPlace& place)> answer;
    // Runs when no peer has asked anything for a second. May be empty.
    std::function<void()> rest;
  };

  // One thread's questions.
  class Asker {
   public:
    explicit Asker(PeerQuestions& questions) : questions_(questions) {}
    Asker(const Asker&) = delete;
    Asker& operator=(const Asker&) = delete;
    ~Asker() { abandon(); }

    // `then` runs inside a later call, once this answer and all before it have come. Both methods pass on
    // the Errors of those who answer, and throw Stopped if one does not offer the topic any more.
    void ask(AgentId agent, std::uint64_t topic, std::span<const std::byte> question,
             const AnswerPlace& place, std::function<void()> then = nullptr);
    // Waits for all answers.
    void finish();
    // Drops the answers that are still due, whose places may then go.
    void abandon();

   private:
    friend class PeerQuestions;
    struct Asked {
      std::uint64_t number;  // 0 if this agent has answered it
      AnswerPlace place;
      std::function<void()> then;
      Index missing;
      std::exception_ptr error;
    };

    void finish_oldest();

    PeerQuestions& questions_;
    std::deque<Asked> asked_;
    Index awaited_bytes_ = 0;
    std::condition_variable answered_;
  };

  // `network` must outlive it.
  PeerQuestions(Network& network, AgentId self) : network_(network), self_(self) {}
  PeerQuestions(const PeerQuestions&) = delete;
  PeerQuestions& operator=(const PeerQuestions&) = delete;
  ~PeerQuestions();

  // Once the network is connected.
  void start();
  // Answers questions on the topic until the result is destroyed, which waits for an answer in the making.
  [[nodiscard]] std::shared_ptr<void> offer(std::uint64_t topic, Service service);

  // Its packets start with eight zero bytes.
  static bool owns(std::span<const std::byte> packet);
  void receive(AgentId from, std::span<const std::byte> packet);
  // While there are jobs, all workers may be in long tasks, and leave a neighbour's questions in their ring.
  void expect_busy_workers(bool busy);

 private:
  struct Head;
  struct Question {
    AgentId from;
    std::uint64_t topic;
    std::uint64_t number;
    Index answer_bytes;
    std::vector<std::byte> text;
  };

  void serve();
  void answer(const Question& question, std::vector<std::byte>& buffer);
  void call_service(std::uint64_t topic, std::span<const std::byte> question, const AnswerPlace& place);
  void send(AgentId to, const Head& head, std::span<const std::byte> body);

  Network& network_;
  const AgentId self_;

  std::shared_mutex services_mutex_;
  std::map<std::uint64_t, Service> services_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Question> questions_;  // each asker's window bounds its own
  std::map<std::uint64_t, std::pair<Asker*, Asker::Asked*>> awaited_;
  std::uint64_t last_number_ = 0;
  bool busy_workers_ = false;
  std::atomic<bool> stopping_{false};
  std::thread thread_;
};

}  // namespace tileyard
