// Collectives in which each member has a count of its own. The rules of collectives.h hold.
#pragma once

#include <tileyard/team/collectives.h>

namespace tileyard {

// Where each member's block lies in a buffer, in elements: `{counts}` or `{counts, displacements}`. With no
// displacements the blocks follow each other. Both lists are copied when the collective is called.
struct Blocks {
  std::span<const Index> counts;
  std::span<const Index> displacements = {};

  ty_blocks raw() const {
    return {counts.data(), std::ssize(counts), displacements.data(), std::ssize(displacements)};
  }
};

// {from, from_offset, to, to_offset, count}: two members, and elements of their buffers.
using Chunk = ty_chunk;

// Only the root's `blocks` count. Each `out` has the size of its member's block.
template <Manner How = Blocking>
auto scatter_v(const Team& team, const Buffer auto& in, Blocks blocks, Buffer auto&& out, int root,
               How how = {}) {
  ty_collective call = detail::between(TY_SCATTER_V, in, out, root);
  call.in_blocks = blocks.raw();
  return detail::perform(team, call, how);
}

// Only the root's `blocks` count. Each `in` has the size of its member's block.
template <Manner How = Blocking>
auto gather_v(const Team& team, const Buffer auto& in, Buffer auto&& out, Blocks blocks, int root,
              How how = {}) {
  ty_collective call = detail::between(TY_GATHER_V, in, out, root);
  call.out_blocks = blocks.raw();
  return detail::perform(team, call, how);
}

// All members give the same counts. Their displacements may differ.
template <Manner How = Blocking>
auto allgather_v(const Team& team, const Buffer auto& in, Buffer auto&& out, Blocks blocks, How how = {}) {
  ty_collective call = detail::between(TY_ALLGATHER_V, in, out);
  call.out_blocks = blocks.raw();
  return detail::perform(team, call, how);
}

// Block s of `sent` on member r goes to block r of `received` on member s.
template <Manner How = Blocking>
auto exchange_v(const Team& team, const Buffer auto& in, Blocks sent, Buffer auto&& out, Blocks received,
                How how = {}) {
  ty_collective call = detail::between(TY_EXCHANGE_V, in, out);
  call.in_blocks = sent.raw();
  call.out_blocks = received.raw();
  return detail::perform(team, call, how);
}

// The same when receivers do not know the counts: the blocks arrive side by side at the start of `out`, in
// the order of their senders, and `counts`, of the team's size, is set. The job fails if `out` is too short.
template <Manner How = Blocking>
auto exchange_merge(const Team& team, const Buffer auto& in, Blocks sent, Buffer auto&& out,
                    std::span<Index> counts, How how = {}) {
  ty_collective call = detail::between(TY_EXCHANGE_MERGE, in, out);
  call.in_blocks = sent.raw();
  call.received = counts.data();
  call.received_size = std::ssize(counts);
  return detail::perform(team, call, how);
}

// Any number of copies between any members. All give the same list.
template <Manner How = Blocking>
auto vector_copy(const Team& team, const Buffer auto& in, Buffer auto&& out, std::span<const Chunk> chunks,
                 How how = {}) {
  ty_collective call = detail::between(TY_VECTOR_COPY, in, out);
  call.chunks = chunks.data();
  call.chunks_size = std::ssize(chunks);
  return detail::perform(team, call, how);
}

// Blocks side by side, in the order of their senders. The three functions below size it, and so they block.
template <class T>
struct Merged {
  std::vector<T> elements;
  std::vector<Index> counts;

  explicit Merged(std::vector<Index> sizes) : counts(std::move(sizes)) {
    Index total = 0;
    for (const Index count : counts) total += count > 0 ? count : 0;  // a sender's own check refuses the rest
    elements.resize(total);
  }
};

template <Buffer In>
[[nodiscard]] Merged<ElementOf<In>> exchange_merge(const Team& team, const In& in, Blocks sent) {
  if (std::ssize(sent.counts) != team.size())
    throw invalid_input("exchange_merge got ", sent.counts.size(), " counts for a team of ", team.size());
  std::vector<Index> counts(team.size());
  exchange(team, sent.counts, counts);
  Merged<ElementOf<In>> merged(std::move(counts));
  exchange_v(team, in, sent, merged.elements, {merged.counts});
  return merged;
}

// Empty except on the root.
template <Buffer In>
[[nodiscard]] Merged<ElementOf<In>> gather_merge(const Team& team, const In& in, int root) {
  const Index count[] = {std::ssize(in)};
  std::vector<Index> counts(team.rank() == root ? team.size() : 0);
  gather(team, count, counts, root);
  Merged<ElementOf<In>> merged(std::move(counts));
  gather_v(team, in, merged.elements, {merged.counts}, root);
  return merged;
}

template <Buffer In>
[[nodiscard]] Merged<ElementOf<In>> allgather_merge(const Team& team, const In& in) {
  Merged<ElementOf<In>> merged(allgather(team, Index{std::ssize(in)}));
  allgather_v(team, in, merged.elements, {merged.counts});
  return merged;
}

}  // namespace tileyard
