#pragma once

#include <functional>
#include <utility>

namespace tileyard {

// Stands for a registration, and undoes it when destroyed or assigned to.
class [[nodiscard]] Handle {
 public:
  Handle() = default;
  explicit Handle(std::function<void()> release) : release_(std::move(release)) {}
  Handle(Handle&& other) noexcept : release_(std::exchange(other.release_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(release_, other.release_);
    return *this;
  }
  ~Handle() {
    if (release_) release_();
  }

  explicit operator bool() const { return static_cast<bool>(release_); }

 private:
  std::function<void()> release_;
};

}  // namespace tileyard
