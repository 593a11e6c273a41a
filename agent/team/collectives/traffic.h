// The messages of the collective that a team is running, in the terms that the algorithms use.
#pragma once

#include <coroutine>
#include <functional>

#include "agent/team/collectives/link.h"

namespace tileyard::collectives {

// Messages between two members match in order, and are checked against the receiver's intent and size.
// After a failure no wait ends. One thread at a time.
class Traffic {
 public:
  struct Hooks {
    std::function<Link&(int member)> link;
    std::function<void(const std::string& disagreement)> disagree;
  };

  // What an algorithm awaits.
  struct Wait {
    Traffic& traffic;
    bool sends, receives;

    bool await_ready() const { return traffic.reached(*this) || (traffic.move(), traffic.reached(*this)); }
    void await_suspend(std::coroutine_handle<> algorithm) const {
      traffic.waiter_ = {algorithm, sends, receives};
    }
    void await_resume() const {}
  };

  Traffic(int rank, int size, Hooks hooks) : rank_(rank), hooks_(std::move(hooks)), lanes_(size) {}

  // `call` lasts until the next one begins.
  void begin(const Call& call) { call_ = &call; }

  // `data` must stay as it is until `sent`.
  void send(int to, Bytes data) {
    post(to, Sending{data, std::ssize(data), call_->blocking ? Lend::anything : Lend::global_memory});
  }
  // At most kBufferedBytes, whose `sent` does not wait for the peer to receive them.
  void send_copy(int to, Bytes data) { post(to, Sending{data, std::ssize(data), Lend::nothing}); }
  void receive(int from, MutableBytes into) { post(from, Receiving{into, std::ssize(into), nullptr}); }
  // `into` becomes the message combined with `own`, the lower rank's on the left. `own` may be `into`.
  void receive_combined(int from, Bytes own, MutableBytes into) {
    post(from, Receiving{into, std::ssize(into), own.data()});
  }
  void combine(Bytes left, Bytes right, MutableBytes into);

  Wait sent() { return {*this, true, false}; }
  Wait received() { return {*this, false, true}; }
  Wait settled() { return {*this, true, true}; }

  // Moves what can move, and lets the algorithm go on if its wait is over. True if anything happened.
  bool advance();
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

 private:
  struct Sending {
    Bytes rest;
    Index bytes;
    Lend lend;
  };
  struct Receiving {
    MutableBytes rest;
    Index bytes;
    const std::byte* own;
  };
  struct Lane {
    Link* link = nullptr;
    std::vector<Sending> sends;
    std::vector<Receiving> receives;
    std::size_t next_send = 0, next_receive = 0;
    bool active = false;
  };
  struct Waiter {
    std::coroutine_handle<> algorithm;
    bool sends = false, receives = false;
  };

  bool reached(const Wait& wait) const {
    return !stopped_ && (!wait.sends || sending_ == 0) && (!wait.receives || receiving_ == 0);
  }
  std::size_t granule() const { return call_->combine != nullptr ? call_->intent.element_bytes : 1; }
  Lane& lane_to(int member);
  void activate(int member);
  void post(int to, Sending sending);
  void post(int from, const Receiving& receiving);
  bool push(Link& link, Sending& sending);
  bool move();
  void move_sends(Lane& lane);
  void move_receives(int from, Lane& lane);
  bool accepts(int from, const Packet& packet, const Receiving& receiving);

  const int rank_;
  const Hooks hooks_;
  const Call* call_ = nullptr;
  std::vector<Lane> lanes_;
  std::vector<int> active_;
  int sending_ = 0, receiving_ = 0;  // lanes
  bool moved_ = false;
  bool stopped_ = false;
  Waiter waiter_;
};

}  // namespace tileyard::collectives
