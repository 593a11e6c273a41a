// What stands behind a future that was not ready at once. It all belongs to the member's thread.
#pragma once

#include <tileyard/team/member.h>

#include <exception>
#include <optional>
#include <tuple>

namespace tileyard::detail {

struct Callback {
  virtual ~Callback() = default;
  virtual void run() noexcept = 0;
  Callback* next = nullptr;
  bool serving = false;  // as MemberState::serving, when it was added
};

// Happens once, when `pending` reaches 0 or it fails.
struct Event : ty_completion {
  explicit Event(Member& owner) : ty_completion{completed}, member(owner) {}
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  // A failure that nobody has looked at fails the job.
  virtual ~Event() {
    if (!error || observed) return;
    try {
      std::rethrow_exception(error);
    } catch (...) {
      pass_exception(member.raw(), member.host().fail);
    }
  }

  void release() {
    if (--references == 0) delete this;
  }
  // Call before giving it to the host, or to whatever else calls `done`.
  ty_completion* begin() {
    ++references;
    counted = !member.state().serving;
    member.state().under_way += counted ? 1 : 0;
    return this;
  }
  void count_down(Index count = 1) {
    if (pending > 0 && (pending -= count) == 0) happen();
  }
  void fail(std::exception_ptr cause) {
    if (pending == 0) return;
    error = std::move(cause);
    pending = 0;
    happen();
  }
  // Runs `body`, which must not throw, once this has happened.
  template <class F>
  void after(F body) {
    if (pending == 0) return body();
    struct Held final : Callback {
      explicit Held(F&& given) : body(std::move(given)) {}
      void run() noexcept override { body(); }
      F body;
    };
    Callback* callback = new Held(std::move(body));
    callback->serving = member.state().serving;
    (last != nullptr ? last->next : first) = callback;
    last = callback;
  }
  void wait() {
    if (pending == 0) return;
    if (member.state().in_callback)
      throw invalid_input("member ", member.rank(), " waits inside a callback or a remote call: use `then`");
    check(member.host().wait(member.raw(), &pending));
  }
  void rethrow() {
    observed = true;
    if (error) std::rethrow_exception(error);
  }

  // Runs `body` as a callback, and then, from a queue so that a long chain needs no deep stack, the callbacks
  // of what has happened meanwhile.
  template <class F>
  static void as_callback(MemberState& state, const F& body) noexcept {
    const bool nested = std::exchange(state.in_callback, true);
    body();
    if (nested) return;
    const bool serving = state.serving;
    while (Event* event = state.first_ready) {
      state.first_ready = event->next_ready;
      if (state.first_ready == nullptr) state.last_ready = nullptr;
      while (event->first != nullptr) {
        state.serving = event->first->serving;
        std::unique_ptr<Callback>(std::exchange(event->first, event->first->next))->run();
      }
      event->release();
    }
    state.serving = serving;
    state.in_callback = false;
  }

  Member& member;
  Index pending = 1;
  Index references = 1;
  std::exception_ptr error;
  bool observed = false;

 private:
  static void completed(ty_completion* completion, std::int32_t status) noexcept {
    Event& event = *static_cast<Event*>(completion);
    event.member.state().under_way -= event.counted ? 1 : 0;
    if (status == 0)
      event.count_down();
    else
      event.fail(std::make_exception_ptr(Stopped{}));
    event.release();
  }

  void happen() {
    if (first == nullptr) return;
    MemberState& state = member.state();
    ++references;
    (state.last_ready != nullptr ? state.last_ready->next_ready : state.first_ready) = this;
    state.last_ready = this;
    as_callback(state, [] {});
  }

  bool counted = false;
  Callback* first = nullptr;
  Callback* last = nullptr;
  Event* next_ready = nullptr;
};

template <class... T>
struct Outcome final : Event {
  explicit Outcome(Member& owner) : Event(owner) {
    if constexpr (sizeof...(T) == 0) values.emplace();
  }
  std::optional<std::tuple<T...>> values;
};

// A counted reference, which may be null.
template <class E>
class Shared {
 public:
  Shared() = default;
  explicit Shared(E* adopted) : event_(adopted) {}
  Shared(const Shared& other) : event_(other.event_) {
    if (event_ != nullptr) ++event_->references;
  }
  Shared(Shared&& other) noexcept : event_(std::exchange(other.event_, nullptr)) {}
  Shared& operator=(Shared other) noexcept {
    std::swap(event_, other.event_);
    return *this;
  }
  ~Shared() {
    if (event_ != nullptr) [[unlikely]]
      drop(event_);
  }

  E* get() const { return event_; }
  E* operator->() const { return event_; }

 private:
  [[gnu::noinline]] static void drop(Event* event) { event->release(); }
  E* event_ = nullptr;
};

template <class... T>
Shared<Outcome<T...>> new_outcome(Member& member) {
  return Shared<Outcome<T...>>(new Outcome<T...>(member));
}

}  // namespace tileyard::detail
