// What a solver wants to know of a square sparse matrix before it factors it.
#include <tileyard/kernel.h>

#include <ranges>

#include "core/causes.h"
#include "kernels/tile/checks/asymmetry.h"
#include "kernels/tile/shapes/inspection.h"
#include "kernels/tile/sparse/compressed_rows.h"

namespace tileyard::sparse {
namespace {

template <class T>
T element_at(const Pattern& pattern, const Chunks<const T>& values, Index row, Index col) {
  const auto entries = std::views::iota(pattern.begin(row), pattern.end(row));
  const auto found = std::ranges::partition_point(entries, [&](Index k) { return pattern.column(k) < col; });
  return found != entries.end() && pattern.column(*found) == col ? values[*found] : T(0);
}

std::string in_words(Index row, Index col) { return concat("row ", row + 1, ", column ", col + 1); }

template <class T>
void require_hermitian(const Pattern& pattern, const Chunks<const T>& values, Tile<const double> sizes,
                       std::string_view name) {
  for (Index i = 0; i < sizes.size(); ++i) {
    for (Index k = pattern.begin(i); k < pattern.end(i); ++k) {
      if (std::isfinite(std::real(values[k])) && std::isfinite(std::imag(values[k]))) continue;
      throw Error(Reason::invalid_input,
                  concat(name, " has ", std::isnan(magnitude(values[k])) ? "NaN" : "an infinity", " at ",
                         in_words(i, pattern.column(k)), ": every element must be finite"),
                  i + 1);
    }
  }
  for (Index i = 0; i < sizes.size(); ++i) {
    for (Index k = pattern.begin(i); k < pattern.end(i); ++k) {
      const Index j = pattern.column(k);
      const T mirror = element_at(pattern, values, j, i);
      if (values[k] == conjugate(mirror) ||
          !differs(values[k], mirror, element_at(pattern, values, i, i), element_at(pattern, values, j, j))) {
        continue;
      }
      throw Error(
          kNotSymmetric,
          concat(name, " is not ", is_complex(type_of<T>) ? "Hermitian" : "symmetric", ": the element at ",
                 in_words(i, j), i == j ? " is not real" : " does not match that at " + in_words(j, i)),
          i + 1);
    }
  }
}

// The lower triangle, which is all that is factored, cannot be what such a matrix means.
bool has_only_upper_triangle(const Pattern& pattern, Index rows) {
  bool above = false;
  for (Index i = 0; i < rows; ++i) {
    if (pattern.begin(i) == pattern.end(i)) continue;
    if (pattern.column(pattern.begin(i)) < i) return false;
    above = above || pattern.column(pattern.end(i) - 1) > i;
  }
  return above;
}

// `sizes` scale the matrix to a unit diagonal. `norms` are the largest row sums without and with that
// scaling.
template <class T>
void sparse_examine(Tile<const Index> indptr, Tiles<const Vertex> indices, Tiles<const T> data,
                    Tile<double> sizes, Tile<double> norms, std::string_view name, bool check) {
  require_fit(sizes.size() == indptr.size() - 1 && norms.size() == 2);
  const Pattern pattern(indptr, indices);
  const Chunks<const T> values(data);
  values.require_cut_like(pattern.columns());
  if (check || has_only_upper_triangle(pattern, sizes.size()))
    require_hermitian(pattern, values, sizes, name);
  for (Index i = 0; i < sizes.size(); ++i) {
    const double diagonal = std::real(element_at(pattern, values, i, i));
    sizes[i] = diagonal > 0 ? std::sqrt(diagonal) : 1;
  }
  norms[0] = norms[1] = 0;
  for (Index i = 0; i < sizes.size(); ++i) {
    double plain = 0, scaled = 0;
    for (Index k = pattern.begin(i); k < pattern.end(i); ++k) {
      plain += magnitude(values[k]);
      scaled += magnitude(values[k]) / sizes[pattern.column(k)];
    }
    norms[0] = std::max(norms[0], std::min(plain, std::numeric_limits<double>::max()));
    norms[1] = std::max(norms[1], scaled / sizes[i]);
  }
}

TILEYARD_GENERIC_KERNEL(sparse_examine, .parameters = "indptr, indices, data, sizes, norms, name, check",
                        .summary = "Measures a sparse matrix, and checks that it is finite and Hermitian.");

}  // namespace
}  // namespace tileyard::sparse
