// The collectives that move blocks. Small blocks go along trees between hosts, which saves messages. Large or
// unequal ones go straight to their place, so that each byte travels once.
#include <cstring>

#include "agent/team/collectives/algorithms.h"

namespace tileyard::collectives {
namespace {

constexpr Index kSmallBlockBytes = 2048;

bool prefers_tree(const Stage& stage, const Call& call) {
  return !stage.flat() && call.intent.count >= 0 && call.block_bytes <= kSmallBlockBytes &&
         call.block_bytes * stage.roster.size() <= stage.chunk_bytes();
}

// The blocks of the ranks from `first` to `end`, in a buffer that starts with those of this member's subtree.
template <class Span>
Span blocks(Span buffer, const Tree& tree, int first, int end, const Call& call) {
  return buffer.subspan((first - tree.first) * call.block_bytes, (end - first) * call.block_bytes);
}

Steps scatter_down(Stage& stage, const Call& call) {
  const Tree& tree = stage.roster.ordered_tree(call.intent.root);
  const int rank = stage.roster.rank();
  Bytes held = call.in;
  if (tree.parent >= 0) {
    const MutableBytes room = stage.scratch((tree.end - tree.first) * call.block_bytes);
    stage.traffic.receive(tree.parent, room);
    co_await stage.traffic.received();
    held = room;
  }
  for (auto child = tree.children.rbegin(); child != tree.children.rend(); ++child)
    stage.traffic.send(child->rank, blocks(held, tree, child->first, child->end, call));
  copy(blocks(held, tree, rank, rank + 1, call), call.out);
  co_await stage.traffic.settled();
}

Steps gather_up(Stage& stage, const Call& call, int root) {
  const Tree& tree = stage.roster.ordered_tree(root);
  const int rank = stage.roster.rank();
  const MutableBytes held =
      tree.parent < 0 ? call.out : stage.scratch((tree.end - tree.first) * call.block_bytes);
  for (const Tree::Child& child : tree.children)
    stage.traffic.receive(child.rank, blocks(held, tree, child.first, child.end, call));
  copy(call.in, blocks(held, tree, rank, rank + 1, call));
  co_await stage.traffic.received();
  if (tree.parent >= 0) stage.traffic.send(tree.parent, held);
  co_await stage.traffic.settled();
}

// Sends each chunk of `data` away before the one that replaces it is read. The link's buffer is the scratch.
Steps replace(Traffic& traffic, MutableBytes data, int to, int from) {
  Index at = 0;
  do {
    traffic.send_copy(to, piece(data, at, kBufferedBytes));
    co_await traffic.sent();
    traffic.receive(from, piece(data, at, kBufferedBytes));
    co_await traffic.received();
  } while ((at += kBufferedBytes) < std::ssize(data));
}

}  // namespace

void copy(Bytes from, MutableBytes to) {
  if (!from.empty() && from.data() != to.data()) std::memcpy(to.data(), from.data(), from.size());
}

Steps spread(Stage& stage, const Tree& tree, Bytes in, MutableBytes out) {
  const Bytes data = tree.parent < 0 ? in : out;
  const bool one_level = stage.roster.one_host() || stage.roster.size() == 2;
  const Index chunk = one_level ? std::ssize(data) : stage.chunk_bytes();
  Index at = 0;
  do {
    if (tree.parent >= 0) {
      stage.traffic.receive(tree.parent, piece(out, at, chunk));
      co_await stage.traffic.received();
    }
    for (auto child = tree.children.rbegin(); child != tree.children.rend(); ++child)
      stage.traffic.send(child->rank, piece(data, at, chunk));
  } while ((at += chunk) < std::ssize(data));
  if (tree.parent < 0) copy(in, out);
  co_await stage.traffic.settled();
}

Steps broadcast(Stage& stage, const Call& call) {
  return spread(stage, stage.roster.host_tree(call.intent.root), call.in, call.out);
}

Steps scatter(Stage& stage, const Call& call) {
  const Roster& roster = stage.roster;
  if (prefers_tree(stage, call)) {
    co_await scatter_down(stage, call);
  } else if (roster.rank() != call.intent.root) {
    stage.traffic.receive(call.intent.root, call.out);
  } else {
    for (int step = 1; step < roster.size(); ++step)
      stage.traffic.send(roster.after(step), call.in_block(roster.after(step)));
    copy(call.in_block(roster.rank()), call.out);
  }
  co_await stage.traffic.settled();
}

Steps gather(Stage& stage, const Call& call) {
  const Roster& roster = stage.roster;
  if (prefers_tree(stage, call)) {
    co_await gather_up(stage, call, call.intent.root);
  } else if (roster.rank() != call.intent.root) {
    stage.traffic.send(call.intent.root, call.in);
  } else {
    for (int step = 1; step < roster.size(); ++step)
      stage.traffic.receive(roster.after(step), call.out_block(roster.after(step)));
    copy(call.in, call.out_block(roster.rank()));
  }
  co_await stage.traffic.settled();
}

Steps allgather(Stage& stage, const Call& call) {
  Roster& roster = stage.roster;
  if (prefers_tree(stage, call)) {
    co_await gather_up(stage, call, 0);
    co_await spread(stage, roster.host_tree(0), call.out, call.out);
    co_return;
  }
  for (int step = 1; step < roster.size(); ++step) {
    stage.traffic.send(roster.after(step), call.in);
    stage.traffic.receive(roster.after(-step), call.out_block(roster.after(-step)));
  }
  copy(call.in, call.out_block(roster.rank()));
  co_await stage.traffic.settled();
}

Steps exchange(Stage& stage, const Call& call) {
  const Roster& roster = stage.roster;
  for (int step = 1; step < roster.size(); ++step) {
    stage.traffic.send(roster.after(step), call.in_block(roster.after(step)));
    stage.traffic.receive(roster.after(-step), call.out_block(roster.after(-step)));
  }
  copy(call.in_block(roster.rank()), call.out_block(roster.rank()));
  co_await stage.traffic.settled();
}

// In each round, the pairs whose ranks have that sum swap their blocks.
Steps exchange_in_place(Stage& stage, const Call& call) {
  const Roster& roster = stage.roster;
  for (int round = 0; round < roster.size(); ++round) {
    const int partner = (round + roster.size() - roster.rank()) % roster.size();
    if (partner != roster.rank()) co_await replace(stage.traffic, call.out_block(partner), partner, partner);
  }
}

Steps exchange_merge(Stage& stage, const Call& call) {
  const Roster& roster = stage.roster;
  const Index width = call.intent.element_bytes;
  std::vector<Index> counts(roster.size());
  for (int member = 0; member < roster.size(); ++member)
    counts[member] = std::ssize(call.in_block(member)) / width;
  std::vector<Index> received = counts;
  for (int step = 1; step < roster.size(); ++step) {
    stage.traffic.send(roster.after(step), std::as_bytes(std::span(&counts[roster.after(step)], 1)));
    stage.traffic.send(roster.after(step), call.in_block(roster.after(step)));
    stage.traffic.receive(roster.after(-step),
                          std::as_writable_bytes(std::span(&received[roster.after(-step)], 1)));
  }
  co_await stage.traffic.received();
  const Index room = std::ssize(call.out) / width;
  Index total = 0;
  for (const Index count : received) total += std::min<std::uint64_t>(count, Index{1} << 48);
  if (total > room) {
    stage.fail(invalid_input(total, " elements arrive, but the output has room for ", room));
    co_await std::suspend_always{};
  }
  Index at = 0;
  for (int member = 0; member < roster.size(); at += received[member++]) {
    call.received[member] = received[member];
    const MutableBytes place = call.out.subspan(at * width, received[member] * width);
    member == roster.rank() ? copy(call.in_block(member), place) : stage.traffic.receive(member, place);
  }
  co_await stage.traffic.settled();
}

Steps permute(Stage& stage, const Call& call) {
  if (call.destination == stage.roster.rank()) {
    copy(call.in, call.out);
  } else if ((call.intent.flags & Intent::kInPlace) != 0) {
    co_await replace(stage.traffic, call.out, call.destination, call.source);
  } else {
    stage.traffic.send(call.destination, call.in);
    stage.traffic.receive(call.source, call.out);
    co_await stage.traffic.settled();
  }
}

Steps vector_copy(Stage& stage, const Call& call) {
  for (const ty_chunk& chunk : call.chunks) {
    const Bytes from = piece(call.in, chunk.from_offset, chunk.count);
    const MutableBytes to = piece(call.out, chunk.to_offset, chunk.count);
    if (chunk.from == chunk.to)
      copy(from, to);
    else if (chunk.from == stage.roster.rank())
      stage.traffic.send(static_cast<int>(chunk.to), from);
    else
      stage.traffic.receive(static_cast<int>(chunk.from), to);
  }
  co_await stage.traffic.settled();
}

}  // namespace tileyard::collectives
