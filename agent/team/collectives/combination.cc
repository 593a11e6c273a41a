// The collectives that combine. Each joins only neighbouring ranges of ranks, so operators need not commute,
// and in an order that timing does not change, so floating-point results repeat.
#include <algorithm>
#include <bit>

#include "agent/team/collectives/algorithms.h"

namespace tileyard::collectives {
namespace {

// Up to here the number of hops counts, and not the bytes.
constexpr Index kSmallBytes = Index{16} << 10;
constexpr int kMostMembersAtOnce = 8;

Index chunk_of(const Stage& stage, const Call& call) {
  return stage.chunk_bytes() / call.intent.element_bytes * call.intent.element_bytes;
}

// `total` becomes `own` combined with what the children send.
Steps absorb(Traffic& traffic, const Tree& tree, Bytes own, MutableBytes total) {
  for (const Tree::Child& child : tree.children) {
    traffic.receive_combined(child.rank, own, total);
    co_await traffic.received();
    own = total;
  }
  copy(own, total);
}

// `out` is the root's alone.
Steps reduce_up(Stage& stage, const Call& call, int root) {
  const Tree& tree = stage.roster.ordered_tree(root);
  const Index chunk = chunk_of(stage, call);
  Index at = 0;
  do {
    Bytes own = piece(call.in, at, chunk);
    if (tree.parent < 0 || !tree.children.empty()) {
      const MutableBytes total =
          tree.parent < 0 ? piece(call.out, at, chunk) : stage.scratch(std::ssize(own));
      co_await absorb(stage.traffic, tree, own, total);
      own = total;
    }
    if (tree.parent >= 0) stage.traffic.send(tree.parent, own);
    co_await stage.traffic.settled();
  } while ((at += chunk) < std::ssize(call.in));
}

// One hop: every member gets every input, and combines them from the left.
Steps allreduce_at_once(Stage& stage, Bytes in, MutableBytes out) {
  const Roster& roster = stage.roster;
  Traffic& traffic = stage.traffic;
  for (int step = 1; step < roster.size(); ++step) traffic.send_copy(roster.after(step), in);
  co_await traffic.sent();
  // The lower ranks' part comes first, and `out` may be `in`.
  const MutableBytes lower = stage.scratch(2 * std::ssize(in)).first(in.size());
  const MutableBytes next(lower.data() + lower.size(), lower.size());
  Bytes total = in;
  for (int member = 0; member < roster.size(); ++member) {
    if (member == roster.rank()) {
      if (member > 1) {
        traffic.combine(lower, in, out);
        total = out;
      }
    } else if (member < roster.rank() && roster.rank() > 1) {
      traffic.receive(member, member == 0 ? lower : next);
      co_await traffic.received();
      if (member > 0) traffic.combine(lower, next, lower);
    } else {
      traffic.receive_combined(member, total, out);
      co_await traffic.received();
      total = out;
    }
  }
  copy(total, out);
}

// Recursive doubling among the leaders. Those beyond a power of two first pair up with a neighbour.
Steps double_up(Stage& stage, MutableBytes total) {
  const std::vector<int>& leaders = stage.roster.leaders();
  Traffic& traffic = stage.traffic;
  const auto place =
      static_cast<int>(std::ranges::lower_bound(leaders, stage.roster.rank()) - leaders.begin());
  const auto players = static_cast<int>(std::bit_floor(leaders.size()));
  const int pairs = static_cast<int>(leaders.size()) - players;
  const bool paired = place < 2 * pairs;
  if (paired && place % 2 == 1) {
    traffic.send_copy(leaders[place - 1], total);
    co_await traffic.sent();
    traffic.receive(leaders[place - 1], total);
    co_await traffic.received();
    co_return;
  }
  if (paired) traffic.receive_combined(leaders[place + 1], total, total);
  co_await traffic.received();
  const int player = paired ? place / 2 : place - pairs;
  for (int bit = 1; bit < players; bit *= 2) {
    const int other = player ^ bit;
    const int partner = leaders[other < pairs ? 2 * other : other + pairs];
    traffic.send_copy(partner, total);
    co_await traffic.sent();
    traffic.receive_combined(partner, total, total);
    co_await traffic.received();
  }
  if (paired) traffic.send_copy(leaders[place + 1], total);
  co_await traffic.sent();
}

Steps allreduce_by_leaders(Stage& stage, Bytes in, MutableBytes out) {
  const Tree& run = stage.roster.run_tree();
  if (run.parent >= 0) {
    stage.traffic.send_copy(run.parent, in);
    co_await stage.traffic.sent();
  } else {
    co_await absorb(stage.traffic, run, in, out);
    co_await double_up(stage, out);
  }
  co_await spread(stage, run, out, out);
}

Steps allreduce_small(Stage& stage, Bytes in, MutableBytes out) {
  const bool at_once = stage.flat() && stage.roster.size() <= kMostMembersAtOnce;
  return at_once ? allreduce_at_once(stage, in, out) : allreduce_by_leaders(stage, in, out);
}

// Each member combines one slice of a stretch and hands it to the others, so all share the work.
Steps allreduce_by_slices(Stage& stage, const Call& call) {
  const Roster& roster = stage.roster;
  Traffic& traffic = stage.traffic;
  const int rank = roster.rank();
  const Index share = (call.intent.count + roster.size() - 1) / roster.size() * call.intent.element_bytes;
  const Index slice = std::min(share, chunk_of(stage, call));
  for (Index at = 0; at < std::ssize(call.in); at += slice * roster.size()) {
    for (int step = 1; step < roster.size(); ++step)
      traffic.send(roster.after(step), piece(call.in, at + roster.after(step) * slice, slice));
    Bytes own = piece(call.in, at + rank * slice, slice);
    const MutableBytes total = piece(call.out, at + rank * slice, slice);
    for (int step = 1; step < roster.size(); ++step) {
      traffic.receive_combined(step <= rank ? rank - step : step, own, total);
      co_await traffic.received();
      own = total;
    }
    // A member has read its slice of `in` before it sends the result, which may therefore land there.
    for (int step = 1; step < roster.size(); ++step) {
      traffic.send(roster.after(step), total);
      traffic.receive(roster.after(-step), piece(call.out, at + roster.after(-step) * slice, slice));
    }
    co_await traffic.received();
  }
  co_await traffic.sent();
}

Steps allreduce_by_trees(Stage& stage, const Call& call) {
  co_await reduce_up(stage, call, 0);
  co_await spread(stage, stage.roster.host_tree(0), call.out, call.out);
}

}  // namespace

Steps barrier(Stage& stage) { return allreduce_small(stage, {}, {}); }

Steps reduce(Stage& stage, const Call& call) { return reduce_up(stage, call, call.intent.root); }

Steps allreduce(Stage& stage, const Call& call) {
  // Between two hosts, one hop with all the data beats two with half for longer.
  const Index small = stage.roster.size() == 2 && !stage.roster.one_host() ? kBufferedBytes : kSmallBytes;
  if (call.block_bytes <= small) return allreduce_small(stage, call.in, call.out);
  return stage.flat() && stage.roster.size() > 1 ? allreduce_by_slices(stage, call)
                                                 : allreduce_by_trees(stage, call);
}

// After the round with distance d, `total` covers the 2d ranks up to this one, and `before` those below it.
Steps prefix_reduce(Stage& stage, const Call& call) {
  Traffic& traffic = stage.traffic;
  const int rank = stage.roster.rank();
  const bool exclusive = call.intent.kind == TY_EXCLUSIVE_PREFIX_REDUCE;
  const Index chunk = chunk_of(stage, call);
  Index at = 0;
  do {
    const MutableBytes out = piece(call.out, at, chunk);
    const MutableBytes scratch = stage.scratch(2 * std::ssize(out));
    const MutableBytes incoming = scratch.first(out.size());
    const MutableBytes total = exclusive ? scratch.last(out.size()) : out;
    const MutableBytes before = out;
    copy(piece(call.in, at, chunk), total);
    for (int distance = 1; distance < stage.roster.size(); distance *= 2) {
      if (rank + distance < stage.roster.size()) traffic.send(rank + distance, total);
      if (rank >= distance) traffic.receive(rank - distance, incoming);
      co_await traffic.settled();
      if (rank < distance) continue;
      traffic.combine(incoming, total, total);
      if (exclusive) distance == 1 ? copy(incoming, before) : traffic.combine(incoming, before, before);
    }
  } while ((at += chunk) < std::ssize(call.in));
}

}  // namespace tileyard::collectives
