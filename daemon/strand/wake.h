// How one part of the state tells another to look again. Waking is deferred, so no object is entered twice,
// and waking an object that is gone does nothing.
#pragma once

#include <memory>

#include "daemon/strand/strand.h"

namespace tileyard {

class Waker;

// A copyable way to wake a Waker.
class Wake {
 public:
  Wake() = default;
  // Any number of calls before the waker looks count as one.
  void operator()() const;

 private:
  friend class Signal;
  friend class Waker;
  struct Target {
    Strand& strand;
    std::function<void()> look;
    std::uint64_t serial;
    bool queued = false;
  };

  std::weak_ptr<Target> target_;
};

// A member of the object that waits.
class Waker {
 public:
  Waker(Strand& strand, std::function<void()> look);
  Waker(const Waker&) = delete;
  Waker& operator=(const Waker&) = delete;

  Wake wake() const;
  void operator()() const { wake()(); }

 private:
  std::shared_ptr<Wake::Target> target_;
};

// Wakes those who wait, oldest first, and forgets them.
class Signal {
 public:
  void wait(const Wake& wake);
  void notify();

 private:
  std::map<std::uint64_t, Wake> waiting_;
  std::size_t prune_at_ = 16;
};

}  // namespace tileyard
