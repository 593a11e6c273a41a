// The collectives that move equal blocks. See also vector_collectives.h and reductions.h.
//
// Every member of a team calls the same collectives in the same order, with the same root and counts. If they
// do not, the job fails and says how they differ. A buffer is a vector, span or array of trivially copyable
// elements, in private or in global memory. A Member stands for the team of all.
// One that only the root uses may be empty on the others.
//
// The last argument says how to run it:
//   broadcast(team, data, 0);                                // returns when this member's part is done
//   broadcast(team, data, 0, Blocking{.exit = Sync::all});   // when every member's is
//   Future<> done = broadcast(team, data, 0, Async{});       // at once; leave the buffers alone until `done`
#pragma once

#include <tileyard/team/collective_call.h>

#include <vector>

namespace tileyard {

template <Manner How = Blocking>
auto barrier(const Team& team, How how = {}) {
  return detail::perform(team, {.kind = TY_BARRIER}, how);
}

// Every member's `data` becomes the root's.
template <Manner How = Blocking>
auto broadcast(const Team& team, Buffer auto&& data, int root, How how = {}) {
  return detail::perform(team, detail::in_place(TY_BROADCAST, data, root), how);
}

// The root's `in` goes to every member's `out`.
template <Manner How = Blocking>
auto broadcast(const Team& team, const Buffer auto& in, Buffer auto&& out, int root, How how = {}) {
  return detail::perform(team, detail::between(TY_BROADCAST, in, out, root), how);
}

template <Single T>
[[nodiscard]] T broadcast(const Team& team, T value, int root) {
  broadcast(team, std::span<T>(&value, 1), root);
  return value;
}

// Block r of the root's `in` goes to the `out` of member r.
template <Manner How = Blocking>
auto scatter(const Team& team, const Buffer auto& in, Buffer auto&& out, int root, How how = {}) {
  return detail::perform(team, detail::between(TY_SCATTER, in, out, root), how);
}

// The `in` of member r goes to block r of the root's `out`.
template <Manner How = Blocking>
auto gather(const Team& team, const Buffer auto& in, Buffer auto&& out, int root, How how = {}) {
  return detail::perform(team, detail::between(TY_GATHER, in, out, root), how);
}

// The `in` of member r goes to block r of every member's `out`.
template <Manner How = Blocking>
auto allgather(const Team& team, const Buffer auto& in, Buffer auto&& out, How how = {}) {
  return detail::perform(team, detail::between(TY_ALLGATHER, in, out), how);
}

template <Single T>
[[nodiscard]] std::vector<T> allgather(const Team& team, const T& value) {
  std::vector<T> all(team.size());
  allgather(team, std::span<const T>(&value, 1), all);
  return all;
}

// All to all: block s of the `in` of member r goes to block r of the `out` of member s.
template <Manner How = Blocking>
auto exchange(const Team& team, const Buffer auto& in, Buffer auto&& out, How how = {}) {
  return detail::perform(team, detail::between(TY_EXCHANGE, in, out), how);
}

// The `in` of member r goes to the `out` of member destinations[r], which has the same size. All members give
// the same permutation. Their sizes may differ.
template <Manner How = Blocking>
auto permute(const Team& team, const Buffer auto& in, Buffer auto&& out, std::span<const int> destinations,
             How how = {}) {
  return detail::perform(team, detail::permuted(detail::between(TY_PERMUTE, in, out), destinations), how);
}

// In place, `data` is the root's `in` of a scatter. On any other member it is `out`.
template <Manner How = Blocking>
auto scatter_in_place(const Team& team, Buffer auto&& data, int root, How how = {}) {
  return detail::perform(team, detail::in_place(TY_SCATTER, data, root), how);
}

// The root's `data` is its `out`, with its own block already there. On any other member it is `in`.
template <Manner How = Blocking>
auto gather_in_place(const Team& team, Buffer auto&& data, int root, How how = {}) {
  return detail::perform(team, detail::in_place(TY_GATHER, data, root), how);
}

// Member r has its own block at position r of `data`.
template <Manner How = Blocking>
auto allgather_in_place(const Team& team, Buffer auto&& data, How how = {}) {
  return detail::perform(team, detail::in_place(TY_ALLGATHER, data), how);
}

// These two take one chunk of scratch for a partner, however large `data` is.
template <Manner How = Blocking>
auto exchange_in_place(const Team& team, Buffer auto&& data, How how = {}) {
  return detail::perform(team, detail::in_place(TY_EXCHANGE, data), how);
}

template <Manner How = Blocking>
auto permute_in_place(const Team& team, Buffer auto&& data, std::span<const int> destinations, How how = {}) {
  return detail::perform(team, detail::permuted(detail::in_place(TY_PERMUTE, data), destinations), how);
}

}  // namespace tileyard
