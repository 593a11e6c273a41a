#pragma once

#include <memory>

#include "daemon/strand/strand.h"

namespace tileyard {

// Brings the callbacks of a disk's thread into a turn, for as long as it lives. A member of the object that
// they are for, and so owned by the strand.
class Relay {
 public:
  explicit Relay(Strand& strand) : strand_(strand) {}
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;

  // Call the result outside a turn. `action` is destroyed outside one too, so it may own nothing of the
  // strand's.
  template <class Action>
  auto operator()(Action action) const {
    return [&strand = strand_, alive = std::weak_ptr(alive_), action](auto&&... arguments) {
      strand.run([&] {
        if (!alive.expired()) action(std::forward<decltype(arguments)>(arguments)...);
      });
    };
  }

 private:
  Strand& strand_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
};

}  // namespace tileyard
