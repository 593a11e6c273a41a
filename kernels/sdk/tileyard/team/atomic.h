// Atomic operations on 32-bit and 64-bit integers, floats and doubles in global memory.
//
// Each is a sequentially consistent instruction of the owner's host, made there by the caller or by the
// owner's agent. So they are coherent with each other and with std::atomic_ref on a local view, and the owner
// need not make progress. They are not atomic against rput, rget or plain accesses.
#pragma once

#include <tileyard/team/future.h>

#include <atomic>
#include <cstring>

namespace tileyard {

// Integers wrap round. The last three are for integers only.
enum class Atomic : std::int32_t {
  store = TY_ATOMIC_EXCHANGE,
  add = TY_ATOMIC_ADD,
  multiply,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor
};

namespace detail {

// Gives the old value.
template <class T>
[[gnu::always_inline]] inline T apply_atomic(T& place, std::int32_t op, T operand, T expected) {
  const std::atomic_ref<T> cell(place);
  if (op == TY_ATOMIC_LOAD) return cell.load();
  if (op == TY_ATOMIC_EXCHANGE) return cell.exchange(operand);
  if (op == TY_ATOMIC_COMPARE_EXCHANGE) {
    cell.compare_exchange_strong(expected, operand);
    return expected;
  }
  if (op == TY_ATOMIC_ADD) return cell.fetch_add(operand);
  if constexpr (std::is_integral_v<T>) {
    if (op == TY_ATOMIC_AND) return cell.fetch_and(operand);
    if (op == TY_ATOMIC_OR) return cell.fetch_or(operand);
    if (op == TY_ATOMIC_XOR) return cell.fetch_xor(operand);
  }
  for (T old = cell.load();;) {
    T next = op == TY_ATOMIC_MIN ? std::min(old, operand) : std::max(old, operand);
    if (op == TY_ATOMIC_MULTIPLY) {
      if constexpr (std::is_integral_v<T>)
        __builtin_mul_overflow(old, operand, &next);
      else
        next = old * operand;
    }
    if (cell.compare_exchange_weak(old, next)) return old;
  }
}

// For where Member::try_near gives null, and for what is refused. `Fetched` is T, or nothing.
template <class T, class... Fetched>
[[gnu::noinline, gnu::cold]] Future<Fetched...> atomic_far(Member& member, std::uint64_t owner,
                                                           std::uint64_t offset, Index bytes, Index at,
                                                           std::int32_t op, T operand, T expected,
                                                           Completion completion) {
  member.throw_if_stopping();
  const ty_pointer pointer{owner, offset, bytes, at};
  T* const data = member.try_local(GlobalPtr<T>(pointer), 1);
  if (offset % sizeof(T) != 0)
    throw invalid_input("an atomic operation needs a pointer that is aligned to its type");
  if (std::is_floating_point_v<T> && op >= TY_ATOMIC_AND)
    throw invalid_input("bitwise atomic operations need integers");
  if (data != nullptr) {
    [[maybe_unused]] const T before = apply_atomic(*data, op, operand, expected);
    return finished<Fetched...>(member, completion, static_cast<Fetched>(before)...);
  }
  const std::int32_t kind = std::is_floating_point_v<T> ? 2 : std::is_unsigned_v<T> ? 1 : 0;
  ty_atomic request{op, (sizeof(T) == 4 ? TY_ATOMIC_I32 : TY_ATOMIC_I64) + kind};
  std::memcpy(&request.operand, &operand, sizeof(T));
  std::memcpy(&request.expected, &expected, sizeof(T));
  auto outcome = new_outcome<Fetched...>(member);
  void* before = nullptr;
  if constexpr (sizeof...(Fetched) > 0) before = &std::get<0>(outcome->values.emplace());
  check(member.host().atomic(member.raw(), &pointer, &request, before, outcome->begin()));
  return Future<Fetched...>(std::move(outcome));
}

template <class T, class... Fetched>
[[gnu::always_inline]] inline Future<Fetched...> atomic(Member& member, const GlobalPtr<T>& place,
                                                        std::int32_t op, T operand, T expected,
                                                        Completion completion) {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8));
  T* const data = member.try_near(place);
  const ty_pointer& p = place.raw();
  if (data == nullptr || p.offset % sizeof(T) != 0 || (std::is_floating_point_v<T> && op >= TY_ATOMIC_AND))
      [[unlikely]] {
    return by_value(atomic_far<T, Fetched...>(member, p.owner, p.offset, p.bytes, p.at, op, operand, expected,
                                              completion));
  }
  [[maybe_unused]] const T before = apply_atomic(*data, op, operand, expected);
  return finished<Fetched...>(member, completion, static_cast<Fetched>(before)...);
}

}  // namespace detail

template <class T>
[[gnu::always_inline]] inline Future<> atomic_update(Member& member, Atomic op, const GlobalPtr<T>& place,
                                                     std::type_identity_t<T> operand,
                                                     Completion completion = Completion::eager) {
  return detail::atomic<T>(member, place, static_cast<std::int32_t>(op), operand, {}, completion);
}

// The same, and gives the value from before.
template <class T>
[[gnu::always_inline]] inline Future<T> atomic_fetch(Member& member, Atomic op, const GlobalPtr<T>& place,
                                                     std::type_identity_t<T> operand,
                                                     Completion completion = Completion::eager) {
  return detail::atomic<T, T>(member, place, static_cast<std::int32_t>(op), operand, {}, completion);
}

template <class T, class V = std::remove_const_t<T>>
Future<V> atomic_load(Member& member, const GlobalPtr<T>& place, Completion completion = Completion::eager) {
  return detail::atomic<V, V>(member, GlobalPtr<V>(place.raw()), TY_ATOMIC_LOAD, {}, {}, completion);
}

// Stores `desired` if the value is `expected`, bit for bit. Gives the value from before.
template <class T>
Future<T> atomic_compare_exchange(Member& member, const GlobalPtr<T>& place, std::type_identity_t<T> expected,
                                  std::type_identity_t<T> desired,
                                  Completion completion = Completion::eager) {
  return detail::atomic<T, T>(member, place, TY_ATOMIC_COMPARE_EXCHANGE, desired, expected, completion);
}

}  // namespace tileyard
