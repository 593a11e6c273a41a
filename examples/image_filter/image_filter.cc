// A 3 x 3 filter over an image that one agent holds: scatter strips of columns, filter them, and gather them.
//
//   c++ -std=c++20 -O2 -shared -fPIC -I kernels/sdk examples/image_filter/image_filter.cc -o image_filter.so
#include <tileyard/team/program.h>
#include <tileyard/team/vector_collectives.h>

using namespace tileyard;

// Pixels beyond the edge count as 0.
void image_filter(Member& member, const GlobalArray<double>& image, const GlobalArray<const double>& filter) {
  if (image.tile_rows() * image.tile_cols() != 1 || filter.height(0) != 3 || filter.width(0) != 3)
    throw invalid_input("the image must be one tile, and the filter one tile of 3 x 3");
  if (image.info().distribution == TY_REPLICATED || filter.info().distribution == TY_REPLICATED)
    throw invalid_input("neither the image nor the filter may be replicated");
  const int rank = member.rank();
  const int root = image.owner(0, 0);
  const std::span<double> pixels = rank == root ? image.local(0, 0) : std::span<double>();

  std::array<double, 9> weights{};
  if (rank == filter.owner(0, 0)) std::ranges::copy(filter.local(0, 0), weights.begin());
  const Future<> have_weights = broadcast(member, weights, filter.owner(0, 0), Async{});

  // A strip comes with its neighbouring columns, so the scattered blocks overlap.
  const Index rows = image.rows(), cols = image.cols();
  std::vector<Index> counts, wide_counts, wide_starts;
  const auto first_col = [&](Index of) { return cols * of / member.size(); };
  for (int r = 0; r < member.size(); ++r) {
    counts.push_back((first_col(r + 1) - first_col(r)) * rows);
    wide_starts.push_back(std::max<Index>(first_col(r) - 1, 0) * rows);
    wide_counts.push_back(std::min(first_col(r + 1) + 1, cols) * rows - wide_starts.back());
  }
  std::vector<double> wide(wide_counts[rank]), strip;
  scatter_v(member, pixels, {wide_counts, wide_starts}, wide, root);
  have_weights.wait();

  for (Index j = first_col(rank); j < first_col(rank + 1); ++j) {
    for (Index i = 0; i < rows; ++i) {
      double sum = 0;
      for (Index y = std::max<Index>(j - 1, 0); y < std::min(j + 2, cols); ++y)
        for (Index x = std::max<Index>(i - 1, 0); x < std::min(i + 2, rows); ++x)
          sum += weights[x - i + 1 + 3 * (y - j + 1)] * wide[x + y * rows - wide_starts[rank]];
      strip.push_back(sum);
    }
  }
  gather_v(member, strip, pixels, {counts}, root);
}
TILEYARD_TEAM_PROGRAM(image_filter, .parameters = "Image, Filter",
                      .summary = "Correlates an image with a 3 x 3 filter, in place.");
