// The operators of reductions, and how the agent calls them.
#pragma once

#include <tileyard/team/collective_call.h>

#include <functional>
#include <optional>

namespace tileyard {

// As std::min and std::max: of equal operands, the left one.
struct Minimum {
  template <class T>
  T operator()(const T& left, const T& right) const {
    return right < left ? right : left;
  }
};
struct Maximum {
  template <class T>
  T operator()(const T& left, const T& right) const {
    return left < right ? right : left;
  }
};

namespace detail {

// Members that give different ones of these are told so. Other operators cannot be compared.
template <class Op>
constexpr std::int32_t operator_tag() {
  std::int32_t tag = 0;
  for (const bool same :
       {std::is_same_v<Op, std::plus<>>, std::is_same_v<Op, std::multiplies<>>, std::is_same_v<Op, Minimum>,
        std::is_same_v<Op, Maximum>, std::is_same_v<Op, std::bit_and<>>, std::is_same_v<Op, std::bit_or<>>,
        std::is_same_v<Op, std::bit_xor<>>}) {
    ++tag;
    if (same) return tag;
  }
  return 0;
}

template <class T, class Op>
struct Combiner {
  static_assert(sizeof(T) <= TY_MAX_OPERAND_BYTES && alignof(T) <= TY_MAX_OPERAND_ALIGNMENT,
                "an element of a reduction has at most 4096 bytes, and is aligned to at most 16");

  static int combine(void* closure, const void* left, const void* right, void* out, Index count) noexcept {
    Combiner& self = *static_cast<Combiner*>(closure);
    const T* a = static_cast<const T*>(left);
    const T* b = static_cast<const T*>(right);
    T* c = static_cast<T*>(out);
    try {
      Index i = 0;
      // A fixed length, and results that are stored after all the loads, let compilers vectorise at -O2.
      if constexpr (std::is_arithmetic_v<T>) {
        constexpr Index kLanes = 32 / sizeof(T);
        for (; i + kLanes <= count; i += kLanes) {
          T lanes[kLanes];
#pragma GCC unroll 32
          for (Index k = 0; k < kLanes; ++k) lanes[k] = self.op(a[i + k], b[i + k]);
#pragma GCC unroll 32
          for (Index k = 0; k < kLanes; ++k) c[i + k] = lanes[k];
        }
      }
      for (; i < count; ++i) c[i] = T(self.op(a[i], b[i]));
      return 0;
    } catch (...) {
      pass_exception(self.member, self.member->host->fail);
      return 1;
    }
  }

  ty_collective in(ty_collective call) {
    call.tag += operator_tag<Op>() << 4;
    call.combine = combine;
    call.closure = this;
    return call;
  }

  ty_member* member;
  Op op;
};

template <class T, class Op>
void perform(const Team& team, const ty_collective& call, const Op& op, Blocking how) {
  Combiner<T, Op> combiner{team.member().raw(), op};
  perform(team, combiner.in(call), how);
}

template <class T, class Op>
Future<> perform(const Team& team, const ty_collective& call, const Op& op, Async how) {
  auto combiner = std::make_unique<Combiner<T, Op>>(Combiner<T, Op>{team.member().raw(), op});
  Future<> done = perform(team, combiner->in(call), how);
  done.after([kept = std::move(combiner)] {});
  return done;
}

// An operator over sequences that may be empty.
template <class Op>
struct OrNothing {
  template <class T>
  std::optional<T> operator()(const std::optional<T>& left, const std::optional<T>& right) const {
    return left && right ? std::optional<T>(op(*left, *right)) : left ? left : right;
  }
  Op op;
};

template <class In, class Op>
std::optional<ElementOf<In>> fold(const In& in, const Op& op) {
  if (std::size(in) == 0) return std::nullopt;
  ElementOf<In> total = std::data(in)[0];
  for (Index i = 1; i < std::ssize(in); ++i) total = op(total, std::data(in)[i]);
  return total;
}

}  // namespace detail
}  // namespace tileyard
