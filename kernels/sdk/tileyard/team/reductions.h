// Collectives that combine. The rules of collectives.h hold.
//
// An operator is any associative `T op(const T& left, const T& right)`, such as std::plus<>{}, Maximum{} or a
// lambda. It need not commute: operands always stand in the order of the ranks. It must not communicate.
#pragma once

#include <tileyard/team/collectives.h>
#include <tileyard/team/operators.h>

#include <optional>

namespace tileyard {

// Element by element, the root's `out` becomes in(0) op in(1) op ... op in(size - 1).
template <Buffer In, Manner How = Blocking>
auto reduce(const Team& team, const In& in, Buffer auto&& out, auto op, int root, How how = {}) {
  return detail::perform<ElementOf<In>>(team, detail::between(TY_REDUCE, in, out, root), op, how);
}

// Every member gets that result, with the same bits.
template <Buffer In, Manner How = Blocking>
auto allreduce(const Team& team, const In& in, Buffer auto&& out, auto op, How how = {}) {
  return detail::perform<ElementOf<In>>(team, detail::between(TY_ALLREDUCE, in, out), op, how);
}

// Member r gets in(0) op ... op in(r).
template <Buffer In, Manner How = Blocking>
auto prefix_reduce(const Team& team, const In& in, Buffer auto&& out, auto op, How how = {}) {
  return detail::perform<ElementOf<In>>(team, detail::between(TY_PREFIX_REDUCE, in, out), op, how);
}

// Member r gets in(0) op ... op in(r - 1). The `out` of member 0 stays as it is.
template <Buffer In, Manner How = Blocking>
auto exclusive_prefix_reduce(const Team& team, const In& in, Buffer auto&& out, auto op, How how = {}) {
  return detail::perform<ElementOf<In>>(team, detail::between(TY_EXCLUSIVE_PREFIX_REDUCE, in, out), op, how);
}

// Only the root's `data` changes.
template <Buffer Data, Manner How = Blocking>
auto reduce_in_place(const Team& team, Data&& data, auto op, int root, How how = {}) {
  return detail::perform<ElementOf<Data>>(team, detail::in_place(TY_REDUCE, data, root), op, how);
}

template <Buffer Data, Manner How = Blocking>
auto allreduce_in_place(const Team& team, Data&& data, auto op, How how = {}) {
  return detail::perform<ElementOf<Data>>(team, detail::in_place(TY_ALLREDUCE, data), op, how);
}

template <Buffer Data, Manner How = Blocking>
auto prefix_reduce_in_place(const Team& team, Data&& data, auto op, How how = {}) {
  return detail::perform<ElementOf<Data>>(team, detail::in_place(TY_PREFIX_REDUCE, data), op, how);
}

// One value from each member.
template <Single T>
[[nodiscard]] T allreduce(const Team& team, T value, auto op) {
  allreduce_in_place(team, std::span<T>(&value, 1), op);
  return value;
}

template <Single T>
[[nodiscard]] T prefix_reduce(const Team& team, T value, auto op) {
  prefix_reduce_in_place(team, std::span<T>(&value, 1), op);
  return value;
}

// Member 0 gets `first`.
template <Single T>
[[nodiscard]] T exclusive_prefix_reduce(const Team& team, const T& value, auto op,
                                        std::type_identity_t<T> first = {}) {
  exclusive_prefix_reduce(team, std::span<const T>(&value, 1), std::span<T>(&first, 1), op);
  return first;
}

// The vector variants take the members' buffers, of any sizes, as one sequence in the order of the ranks.

// All its elements combined, on every member. Nothing if there are none.
template <Buffer In>
[[nodiscard]] std::optional<ElementOf<In>> allreduce_v(const Team& team, const In& in, auto op) {
  return allreduce(team, detail::fold(in, op), detail::OrNothing<decltype(op)>{op});
}

// The same on the root, and nothing elsewhere.
template <Buffer In>
[[nodiscard]] std::optional<ElementOf<In>> reduce_v(const Team& team, const In& in, auto op, int root) {
  std::optional<ElementOf<In>> total[] = {detail::fold(in, op)};
  reduce_in_place(team, total, detail::OrNothing<decltype(op)>{op}, root);
  return team.rank() == root ? total[0] : std::nullopt;
}

// Each element becomes the combination of the sequence up to it, itself included.
template <Buffer Data>
void prefix_reduce_v(const Team& team, Data&& data, auto op) {
  auto running = exclusive_prefix_reduce(team, detail::fold(data, op), detail::OrNothing<decltype(op)>{op});
  for (auto& element : data) running = element = running ? op(*running, element) : element;
}

}  // namespace tileyard
