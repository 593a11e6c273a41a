// Futures and promises. They belong to one member's thread, and must not outlive its step.
//
// A future that is ready when it is made holds its values itself: making, copying, chaining and joining such
// futures allocates nothing. A failed future that nobody waits for or chains to fails the job.
#pragma once

#include <tileyard/team/event.h>

namespace tileyard {

// When an operation that finishes inside its call makes its future ready: at once, or at the next progress.
enum class Completion : std::uint8_t { eager, deferred };

template <class... T>
class Future;

namespace detail {

template <class R>
struct FutureFor {
  using Type = Future<R>;
};
template <>
struct FutureFor<void> {
  using Type = Future<>;
};
template <class... T>
struct FutureFor<Future<T...>> {
  using Type = Future<T...>;
};

// The result of `f` as a future, whether it gives nothing, a value or a future.
template <class F>
auto future_of(F&& f) {
  using R = std::decay_t<decltype(f())>;
  using Result = typename FutureFor<R>::Type;
  if constexpr (std::is_void_v<R>) {
    f();
    return Result();
  } else if constexpr (std::is_same_v<R, Result>) {
    return f();
  } else {
    return Result(std::tuple<R>(f()));
  }
}

}  // namespace detail

template <class... T>
class Future {
 public:
  using Values = std::tuple<T...>;
  using Outcome = detail::Outcome<T...>;

  // Ready, with default values.
  Future() : values_(std::in_place) {}
  explicit Future(Values values) : values_(std::move(values)) {}
  explicit Future(detail::Shared<Outcome> outcome) : outcome_(std::move(outcome)) {}

  // Whether it has its values, or has failed. It makes no progress.
  bool ready() const { return outcome() == nullptr || outcome_->pending == 0; }
  bool failed() const { return outcome() != nullptr && outcome_->error; }

  // Gives nothing, the value, or a tuple of the values; or throws what it failed with.
  auto wait() const& { return unpack(Values(values())); }
  [[gnu::always_inline]] auto wait() && {
    if (outcome() == nullptr) [[likely]]
      return unpack(std::move(*values_));
    return unpack(take(std::move(outcome_)));
  }

  // The future of f(values...), which may itself give a future. If this is ready, `f` runs at once, and what
  // it throws is thrown here. A failure skips `f`, and passes on.
  template <class F>
  auto then(F f) const {
    const auto apply = [](F& body, const Values& given) {
      return detail::future_of([&]() -> decltype(auto) { return std::apply(body, given); });
    };
    using Result = decltype(apply(f, values()));
    if (ready() && !failed()) [[likely]]
      return apply(f, values());
    detail::Shared<typename Result::Outcome> next(new typename Result::Outcome(outcome_->member));
    outcome_->after([self = *this, next, f = std::move(f), apply]() mutable {
      try {
        apply(f, self.values()).forward_to(next);
      } catch (...) {
        next->fail(std::current_exception());
      }
    });
    return Result(std::move(next));
  }

  // For the SDK. Null if it was ready when it was made.
  Outcome* outcome() const { return outcome_.get(); }
  const Values& values() const {
    if (outcome() == nullptr) return *values_;
    outcome_->wait();
    outcome_->rethrow();
    return *outcome_->values;
  }
  // Runs `body`, which must not throw, once this is ready.
  template <class F>
  void after(F body) const {
    if (outcome() == nullptr) return body();
    outcome_->after(std::move(body));
  }
  void forward_to(const detail::Shared<Outcome>& next) const {
    after([self = *this, next] {
      try {
        next->values.emplace(self.values());
        next->count_down();
      } catch (...) {
        next->fail(std::current_exception());
      }
    });
  }

 private:
  // NOLINTNEXTLINE(performance-unnecessary-value-param): so that the caller's can stay in registers
  [[gnu::noinline]] static Values take(detail::Shared<Outcome> outcome) {
    outcome->wait();
    outcome->rethrow();
    return outcome->references == 1 ? std::move(*outcome->values) : Values(*outcome->values);
  }
  static auto unpack([[maybe_unused]] Values&& all) {
    if constexpr (sizeof...(T) == 1)
      return std::get<0>(std::move(all));
    else if constexpr (sizeof...(T) > 1)
      return std::move(all);
  }

  detail::Shared<Outcome> outcome_;
  std::optional<Values> values_;
};

template <class... T>
Future<T...> make_future(T... values) {
  return Future<T...>(std::tuple<T...>(std::move(values)...));
}

namespace detail {

template <class... A, class... B>
// NOLINTNEXTLINE(performance-unnecessary-value-param): so that the caller's can stay in registers
[[gnu::noinline]] Future<A..., B...> join_later(Future<A...> a, Future<B...> b) {
  auto both = new_outcome<A..., B...>(a.outcome() != nullptr ? a.outcome()->member : b.outcome()->member);
  a.after([a, b = std::move(b), both] {
    b.after([a, b, both] {
      if (b.outcome() != nullptr) b.outcome()->observed = true;
      try {
        const auto& first = a.values();
        both->values.emplace(std::tuple_cat(first, b.values()));
        both->count_down();
      } catch (...) {
        both->fail(std::current_exception());
      }
    });
  });
  return Future<A..., B...>(std::move(both));
}

}  // namespace detail

// Ready when all are, with all their values in order. It fails with the first of them that has failed.
inline Future<> when_all() { return {}; }
template <class... A>
Future<A...> when_all(Future<A...> a) {
  return a;
}
template <class... A, class... B>
[[gnu::always_inline]] inline Future<A..., B...> when_all(Future<A...> a, Future<B...> b) {
  const auto good = [](const auto& future) { return future.ready() && !future.failed(); };
  if constexpr (sizeof...(B) == 0) {
    if (good(b)) [[likely]]
      return a;
  }
  if constexpr (sizeof...(A) == 0) {
    if (good(a)) return b;
  }
  if (good(a) && good(b)) return Future<A..., B...>(std::tuple_cat(a.values(), b.values()));
  return detail::join_later(std::move(a), std::move(b));
}
template <class A, class B, class C, class... Rest>
auto when_all(A a, B b, C c, Rest... rest) {
  return when_all(when_all(std::move(a), std::move(b)), std::move(c), std::move(rest)...);
}

// A counter that starts at 1, and whose future is ready at 0. With values, `set` stands for that 1; without,
// `finalize` does.
//
//   Promise<> all(member);
//   for (...) all.add(rput(member, value, to + i));
//   all.finalize().wait();
template <class... T>
class Promise {
 public:
  explicit Promise(Member& member) : outcome_(detail::new_outcome<T...>(member)) {}
  Promise(Promise&&) noexcept = default;
  Promise& operator=(Promise&&) = delete;
  ~Promise() {
    if (outcome_.get() == nullptr || closed_ || outcome_->pending == 0) return;
    outcome_->observed = true;
    // While an exception unwinds the member, that is the cause to report.
    outcome_->fail(std::uncaught_exceptions() > 0
                       ? std::make_exception_ptr(Stopped{})
                       : std::make_exception_ptr(invalid_input("a promise was destroyed before it was set")));
  }

  void require(Index count = 1) {
    if (outcome_->error) return;
    if (count < 0 || outcome_->pending == 0) throw invalid_input("a promise that is ready cannot count more");
    outcome_->pending += count;
  }
  // Takes back what `require` added.
  void fulfil(Index count = 1) {
    if (outcome_->error) return;
    if (count < 0 || count > outcome_->pending - (closed_ ? 0 : 1))
      throw invalid_input("a promise was fulfilled more often than it was required");
    outcome_->count_down(count);
  }
  // Counts the operation until it is ready, which costs nothing if it is. Its failure fails the promise.
  template <class... U>
  [[gnu::always_inline]] void add(Future<U...> operation) {
    if (operation.outcome() != nullptr) [[unlikely]]
      add_later(std::move(operation));
  }
  void set(T... values) {
    if (std::exchange(closed_, true)) throw invalid_input("a promise was set or finalized twice");
    outcome_->values.emplace(std::move(values)...);
    outcome_->count_down();
  }
  Future<> finalize()
    requires(sizeof...(T) == 0)
  {
    set();
    return future();
  }
  void fail(std::exception_ptr cause) { outcome_->fail(std::move(cause)); }
  Future<T...> future() const { return Future<T...>(outcome_); }

 private:
  template <class... U>
  // NOLINTNEXTLINE(performance-unnecessary-value-param): so that the caller's can stay in registers
  [[gnu::noinline]] void add_later(Future<U...> operation) {
    require();
    operation.after([operation, all = outcome_] {
      operation.outcome()->observed = true;
      if (operation.failed()) return all->fail(operation.outcome()->error);
      all->count_down();
    });
  }

  detail::Shared<detail::Outcome<T...>> outcome_;
  bool closed_ = false;
};

namespace detail {

// The future of a host operation: `start` hands on the completion, and gives the host's status.
template <class Start>
Future<> launch(Member& member, const Start& start) {
  auto outcome = new_outcome<>(member);
  check(start(outcome->begin()));
  return Future<>(std::move(outcome));
}

template <class... T>
[[gnu::noinline]] Future<T...> defer(Member& member, T... values) {
  auto outcome = new_outcome<T...>(member);
  outcome->values.emplace(std::move(values)...);
  member.host().defer(member.raw(), outcome->begin());
  return Future<T...>(std::move(outcome));
}

// A copy whose address no call has seen, so that a fast path beside it can keep its future in registers.
template <class... T>
[[gnu::always_inline]] inline Future<T...> by_value(Future<T...>&& future) {
  return std::move(future);
}

// The future of an operation that has finished inside its call.
template <class... T>
[[gnu::always_inline]] inline Future<T...> finished(Member& member, Completion completion, T... values) {
  if (completion == Completion::eager) return make_future(std::move(values)...);
  return defer(member, std::move(values)...);
}

}  // namespace detail
}  // namespace tileyard
