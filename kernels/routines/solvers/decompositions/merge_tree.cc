#include "kernels/routines/solvers/decompositions/merge_tree.h"

#include <algorithm>
#include <array>

#include "kernels/tile/solvers/merges/records.h"

namespace tileyard {
namespace {

bool is_leaf(Span node) { return node.end - node.begin == 1; }
Index middle_of(Span node) { return (node.begin + node.end) / 2; }
std::array<Span, 2> halves_of(Span node) {
  return {{{node.begin, middle_of(node)}, {middle_of(node), node.end}}};
}

}  // namespace

template <class Record>
Array MergeTree::new_records(Index count, Index tile) const {
  return flow_->create({.rows = merge::kNumbers<Record>,
                        .cols = count,
                        .tile_height = merge::kNumbers<Record>,
                        .tile_width = tile,
                        .distribution = Distribution::column_cyclic});
}

MergeTree::MergeTree(Flow& flow, Array lines, bool singular)
    : flow_(&flow), lines_(std::move(lines)), singular_(singular) {
  const Index n = lines_.cols(), tile = lines_.tile_width();
  for (std::vector<Span> nodes{{0, lines_.tile_cols()}}; !nodes.empty();) {
    const Level& level =
        levels_.emplace_back(std::exchange(nodes, {}), new_records<merge::Ends>(n, tile),
                             new_records<merge::Row>(n, tile), new_records<merge::Column>(n, tile));
    for (const Span node : level.nodes) {
      if (is_leaf(node))
        solve_leaf(node.begin, level.ends, {}, false);
      else
        std::ranges::copy(halves_of(node), std::back_inserter(nodes));
    }
  }
  for (std::size_t depth = levels_.size() - 1; depth > 0; --depth) merge(levels_[depth - 1], levels_[depth]);
  if (const Level& root = levels_.front(); levels_.size() == 1)
    flow.call(tile::keep_leaf, root.ends(0, 0), root.rows(0, 0), root.columns(0, 0));
}

void MergeTree::solve_leaf(Index k, const Array& ends, const Rows& z, bool left) const {
  const ty_tile_range own = z.array.empty() ? ty_tile_range{} : z.array(k - z.first, 0);
  const auto vectors = [&](bool wanted) { return wanted && !z.array.empty() ? own : ends(Span{0, 0}, 0); };
  flow_->call({.place = own}, tile::solve_leaf, lines_(0, k), lines_(0, Span{std::max<Index>(k - 1, 0), k}),
              ends(0, k), vectors(!left), vectors(left), singular_);
}

void MergeTree::merge(const Level& level, const Level& below) const {
  const Index n = lines_.cols(), tile = lines_.tile_width();
  const Array poles = new_records<merge::Pole>(n, tile), unsorted = new_records<merge::Column>(n, tile);
  for (const Span node : level.nodes) {
    if (is_leaf(node)) continue;
    const Index middle = middle_of(node);
    flow_->call(tile::deflate, below.ends(0, node), lines_(0, middle - 1), poles(0, node),
                level.rows(0, node), unsorted(0, node), singular_);
    const Loop each{.j = node};
    flow_->call_each(each, tile::secular_roots, poles(0, node), unsorted(0, kJ), singular_);
    flow_->call_each(each, tile::secular_weights, poles(0, node), unsorted(0, node), level.rows(0, kJ),
                     singular_);
    flow_->call_each(each, tile::sort_merge, unsorted(0, node), level.rows(0, node), below.ends(0, node),
                     level.columns(0, kJ), level.ends(0, kJ), (middle - node.begin) * tile, singular_);
  }
}

std::pair<Index, Index> MergeTree::count_up_to(double low, double high) const {
  const Array counts = flow_->create({.rows = 2, .cols = 1, .type = ElementType::int64, .tile_height = 2});
  flow_->call(tile::count_values, levels_[0].columns(0, levels_[0].nodes[0]), counts(0, 0), low, high);
  std::array<Index, 2> found{0, lines_.cols()};
  flow_->read<Index>(counts, 0, 0, found);
  return {found[0], found[1]};
}

MergeTree::Chosen MergeTree::choose(const Choice& choice, Index tile) const {
  Chosen chosen{flow_->create({.rows = choice.count, .cols = 1, .tile_height = tile, .dimensions = 1}),
                new_records<merge::Column>(choice.count, tile)};
  flow_->call_each({.j = {0, chosen.columns.tile_cols()}}, tile::choose_columns,
                   levels_[0].columns(0, levels_[0].nodes[0]), chosen.columns(0, kJ), chosen.values(kJ, 0),
                   choice.order, choice.first, choice.centre);
  return chosen;
}

// product = Z S in the rows of one half of a node, where Z is the vectors of that half.
void MergeTree::multiply(Span half, const Rows& z, const Array& rows, const Array& columns, Span wanted,
                         const Rows& product, bool left) const {
  for (Index k = half.begin; k < half.end; ++k) {
    flow_->call_each({.i = half, .j = wanted}, tile::merge_product, z.array(kI - z.first, k - half.begin),
                     rows(0, k), columns(0, kJ), product.array(kI - product.first, kJ - wanted.begin),
                     singular_, left, k == half.begin);
  }
}

MergeTree::Rows MergeTree::node_vectors(std::size_t depth, Span part, ElementType type, bool left) const {
  const Level& level = levels_[depth];
  std::vector<Span> nodes;
  std::ranges::copy_if(level.nodes, std::back_inserter(nodes),
                       [&](Span node) { return node.begin >= part.begin && node.end <= part.end; });
  const Rows below = std::ranges::all_of(nodes, is_leaf) ? Rows() : node_vectors(depth + 1, part, type, left);
  const Index n = lines_.cols(), tile = lines_.tile_width();
  const auto order = [&](Span node) { return std::min(node.end * tile, n) - node.begin * tile; };
  const Index widest = order(std::ranges::max(nodes, {}, order));
  Rows z{flow_->create({.rows = order(part), .cols = widest, .type = type, .tile_height = tile}), part.begin};
  const Array ends = new_records<merge::Ends>(n, tile);
  for (const Span node : nodes) {
    if (is_leaf(node)) {
      solve_leaf(node.begin, ends, z, left);
      continue;
    }
    for (const Span half : halves_of(node)) multiply(half, below, level.rows, level.columns, node, z, left);
  }
  return z;
}

// Memory peaks here, so the vectors of one half are gone before those of the other are made.
Array MergeTree::vectors(const Chosen& chosen, ElementType type, bool left) const {
  const Level& root = levels_.front();
  Array z = flow_->create({.rows = lines_.cols(),
                           .cols = chosen.columns.cols(),
                           .type = type,
                           .tile_height = lines_.tile_width(),
                           .tile_width = chosen.columns.tile_width(),
                           .distribution = Distribution::column_cyclic});
  for (const Span half : halves_of(root.nodes[0])) {
    if (half.begin == half.end) continue;
    multiply(half, node_vectors(levels_.size() > 1 ? 1 : 0, half, type, left), root.rows, chosen.columns,
             {0, z.tile_cols()}, {z}, left);
  }
  return z;
}

}  // namespace tileyard
