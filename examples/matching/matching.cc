// A matching with at least half the greatest weight. Each free vertex chooses its heaviest free neighbour,
// and two that choose each other are matched. That gives the matching of the sequential greedy method.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/matching/matching.cc -o matching.so
#include <tileyard/team/program.h>
#include <tileyard/team/reductions.h>
#include <tileyard/team/transfer.h>

using namespace tileyard;

struct Vertex {
  Index id;
  std::vector<std::pair<double, Index>> edges;  // weight and neighbour, the heaviest last
};

// Vertex v belongs to member v % size, which reads column v.
static std::vector<Vertex> own_vertices(Member& member, const GlobalArray<const double>& weights) {
  std::vector<Vertex> vertices;
  std::vector<double> column(weights.rows());
  for (Index v = member.rank(); v < weights.cols(); v += member.size()) {
    for (Index i = 0; i < weights.tile_rows(); ++i) {
      const Index row = i * weights.tile_height();
      rget(member, weights.element(row, v), &column[row], weights.height(i)).wait();
    }
    Vertex& vertex = vertices.emplace_back(Vertex{v, {}});
    for (Index u = 0; u < weights.rows(); ++u)
      if (u != v && column[u] > 0) vertex.edges.emplace_back(column[u], u);
    std::ranges::sort(vertex.edges);
  }
  return vertices;
}

// The positive entries of the symmetric `weights` are the edges. A vertex without a mate gets -1.
void matching(Member& member, const GlobalArray<const double>& weights, const GlobalArray<Index>& mates) {
  if (weights.rows() != weights.cols() || mates.rows() != weights.rows())
    throw invalid_input("the weights must be square, with a row for each of the mates");
  std::vector<Vertex> free = own_vertices(member, weights);
  const auto parts = allgather(member, member.allocate<Index>(std::ssize(free)));
  const auto choice_of = [&](Index v) { return parts[v % member.size()] + v / member.size(); };
  for (const Tile<Index>& tile : mates.own_tiles()) std::ranges::fill(tile, -1);
  barrier(member);

  for (Index matched = 1; matched > 0;) {
    for (Vertex& v : free) {
      while (!v.edges.empty() && rget(member, mates.element(v.edges.back().second)).wait() >= 0)
        v.edges.pop_back();
      *member.local(choice_of(v.id)) = v.edges.empty() ? -1 : v.edges.back().second;
    }
    std::erase_if(free, [](const Vertex& v) { return v.edges.empty(); });
    barrier(member);

    matched = 0;
    Promise<> round(member);
    for (Vertex& v : free) {
      const Index u = v.edges.back().second;
      const GlobalPtr<Index> mate = mates.element(v.id);
      round.add(rget(member, choice_of(u)).then([&, u, mate](Index theirs) {
        if (theirs != v.id) return make_future();
        ++matched;
        v.edges.clear();
        return rput(member, u, mate);
      }));
    }
    round.finalize().wait();
    matched = allreduce(member, matched, std::plus<>{});
  }
}
TILEYARD_TEAM_PROGRAM(
    matching, .parameters = "W, Mates",
    .summary = "Sets each vertex's mate in a matching with at least half the greatest weight.");
