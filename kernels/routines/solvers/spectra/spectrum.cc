#include "kernels/routines/solvers/spectra/spectrum.h"

#include <cmath>
#include <limits>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/solvers/decompositions/results.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/solvers/inputs/scaling.h"
#include "kernels/routines/solvers/spectra/basis.h"
#include "kernels/routines/sparse/matrix.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/lapack/lapack.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

std::string in_words(const Operator::Shape& a) { return concat(a.name, " (", a.rows, " x ", a.cols, ")"); }

void require_valid_start(Flow& flow, const Operator::Shape& a, const SpectrumRequest& request) {
  const Array& start = request.start;
  if (start.rows() != a.cols || start.cols() != 1) {
    throw invalid_input(request.purpose, " needs a starting vector of ", a.cols, " elements for ",
                        in_words(a), ", not ", describe(start));
  }
  if (is_complex(start.type()) && !is_complex(a.type))
    throw invalid_input(a.name, " is real, so the starting vector ", start.name(), " cannot be complex");
  require_finite(flow, start);
}

}  // namespace

void require_valid(Flow& flow, const Operator::Shape& a, const SpectrumRequest& request) {
  const Index most = std::min(a.rows, a.cols);
  if (request.k < 1 || request.k > most) {
    throw invalid_input(request.purpose, " needs a k of at least 1 and at most ", most, " for ", in_words(a),
                        ", not ", request.k);
  }
  if (!(request.tol >= 0))
    throw invalid_input(request.purpose, " needs a tol of 0 or more, not ", request.tol);
  if (request.max_iterations < 1)
    throw invalid_input(request.purpose, " needs at least 1 iteration, not ", request.max_iterations);
  if (request.basis < 0 || request.basis > most) {
    throw invalid_input(request.purpose, " cannot have a basis of ", request.basis, " vectors for ",
                        in_words(a));
  }
  if (!request.start.empty()) require_valid_start(flow, a, request);
}

Operator::Shape shape_of(const Value& given, std::string_view purpose) {
  constexpr Index kSparseTile = 1024;
  if (given.is_array()) {
    const Array a = given.array();
    return {std::string(a.name()), a.rows(), a.cols(), floating(a.type()), square_tiled(a).tile_height};
  }
  if (!given.is_record() || given.record().kind() != kSparseMatrix)
    throw invalid_input(purpose,
                        " needs a dense or a sparse matrix, not a compressed one or a factorisation");
  const sparse::Matrix a = sparse::Matrix::of(given, purpose);
  return {a.name, a.rows, a.cols, a.data.type(), kSparseTile};
}

Index sparse_tile(const Operator::Shape& a) {
  return std::clamp<Index>(std::max(a.rows, a.cols) / 16, 2048, 16384);
}

Array as_dense(Flow& flow, const Value& given, std::string_view purpose) {
  if (given.is_array()) return given.array();
  const sparse::Matrix a = sparse::Matrix::of(given, purpose);
  return to_dense(flow, a, {.rows = a.rows, .cols = a.cols, .type = a.data.type(), .name = a.name});
}

double attainable(const Operator::Shape& a) {
  return std::max(64.0, 4 * std::sqrt(static_cast<double>(std::max(a.rows, a.cols)))) * epsilon(a.type);
}

std::vector<double> first_numbers(Flow& flow, const Array& vector, Index count) {
  std::vector<double> numbers(count);
  flow.read<double>(conform(flow, vector, ElementType::float64, vector.rows(), 0), 0, 0, numbers);
  return numbers;
}

Spectrum spectrum_of_tile(Flow& flow, const Array& h, const SpectrumRequest& request, Index count,
                          Index known, const Array& sizes) {
  const Index n = h.rows(), workspace = lapack::spectrum_workspace(n, request.singular);
  if (workspace > std::numeric_limits<int>::max()) {
    throw invalid_input(request.purpose, " would need a dense problem of order ", n,
                        ", which is too large for LAPACK: ask for a smaller k");
  }
  const Array all = small_matrix(flow, h, n, request.singular ? 2 * n : n);
  const Array work = small_matrix(flow, h, workspace, 1);
  Spectrum found{.values = flow.create(values_spec(count + 1)), .right = small_matrix(flow, h, n, count)};
  found.left = request.singular ? small_matrix(flow, h, n, count) : found.right;
  const ty_tile_range known_sizes = sizes.empty() ? found.values(Span{0, 0}, 0) : sizes(0, 0);
  if (request.singular) {
    flow.call(tile::ritz_triplets, h(0, 0), found.left(0, 0), found.right(0, 0), found.values(0, 0),
              all(0, 0), work(0, 0), known_sizes, known);
  } else {
    flow.call(tile::ritz_pairs, h(0, 0), found.right(0, 0), found.values(0, 0), all(0, 0), work(0, 0),
              known_sizes, request.which, request.k, known);
  }
  return found;
}

void measure(Flow& flow, Spectrum& spectrum, const Array& product) {
  for (Index i = 0; i < product.tile_rows(); ++i) {
    flow.call(tile::ritz_residual, spectrum.values(0, 0), spectrum.right(i, 0), product(i, 0));
  }
  spectrum.residuals = column_norms(flow, product);
}

void measure_directly(Flow& flow, Spectrum& spectrum, const Operator& a) {
  for (Array* vectors : {&spectrum.left, &spectrum.right})
    *vectors = conform(flow, *vectors, a.block_spec(vectors->rows(), vectors->cols()));
  measure(flow, spectrum, a.times(Trans::c, spectrum.left));
}

Record spectrum_record(Flow& flow, const Operator::Shape& a, const SpectrumRequest& request,
                       const Spectrum& spectrum, int exponent) {
  const auto numbers = [&](const Array& all) {
    const Array wanted =
        copy_as(flow, all, {.rows = request.k, .cols = 1, .tile_height = a.tile, .dimensions = 1});
    scale_columns(flow, {}, Scale::multiply, wanted, exponent);
    return wanted;
  };
  const auto vectors = [&](const Array& all) {
    return copy_as(flow, all, {.rows = all.rows(), .cols = request.k, .type = a.type, .tile_height = a.tile});
  };
  const Array values = numbers(spectrum.values);
  require_within(flow, a.name, a.type, values, request.singular ? "a singular value" : "an eigenvalue");
  Record record = flow.record(request.purpose);
  record.set("values", conform(flow, values, real_type(a.type), 0, 0));
  if (request.singular) record.set("left", vectors(spectrum.left));
  record.set(request.singular ? "right" : "vectors", vectors(spectrum.right));
  if (request.residuals)
    record.set("residuals", conform(flow, numbers(spectrum.residuals), real_type(a.type), 0, 0));
  return record;
}

}  // namespace tileyard
