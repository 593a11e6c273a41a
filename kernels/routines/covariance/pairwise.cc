// K_ij = variance f(distance(x_i, y_j) / length) + nugget δ_ij,  built where its tiles live.
#include <tileyard/routine.h>

#include <cmath>

#include "kernels/command.h"
#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/element.h"
#include "kernels/routines/covariance/tolerance.h"
#include "kernels/tile/formulas/formula.h"
#include "kernels/tile/generators/covariance.h"
#include "kernels/tile/generators/matern.h"
#include "kernels/tile/numbers/promotion.h"

namespace tileyard {
namespace {

constinit const Kernel pairwise_tile("pairwise");
constinit const Kernel pairwise_formula("pairwise_formula");
constinit const Kernel matern_table("matern_table");

constexpr double kDefaultNu = 1.5;

void require_points(const Array& x, Metric metric) {
  if (is_complex(x.type())) throw invalid_input("pairwise needs real points, but ", x.name(), " is complex");
  if (x.cols() == 0) throw invalid_input("the points in ", describe(x), " have no coordinates");
  if (metric == Metric::great_circle && x.cols() != 2) {
    throw invalid_input("great_circle needs two columns, latitude and longitude in degrees, not ",
                        describe(x));
  }
}

void require_length(double length) {
  if (!(length > 0 && std::isnormal(length)))
    throw invalid_input("a length must be positive and finite, not ", length);
}

// One replicated tile, with one length or one for each of `most` dimensions.
Array make_lengths(Flow& flow, const Value& length, Index most) {
  if (!length.is_array()) {
    require_length(length.real());
    return constant(flow, length, ElementType::float64);
  }
  const Array given = length.array();
  if (is_complex(given.type()) || given.cols() != 1 || (given.rows() != 1 && given.rows() != most)) {
    throw invalid_input("length must be one real number", most > 1 ? concat(" or a vector of ", most) : "",
                        ", not ", describe(given));
  }
  Array lengths = copy_as(flow, given,
                          {.rows = given.rows(),
                           .cols = 1,
                           .tile_height = given.rows(),
                           .distribution = Distribution::replicated});
  std::vector<double> values(given.rows(), 1);
  flow.read(lengths, 0, 0, std::span(values));
  std::ranges::for_each(values, require_length);
  return lengths;
}

Array make_table(Flow& flow, double nu) {
  Array table = flow.create({.rows = matern::kTableSize,
                             .cols = 1,
                             .tile_height = matern::kTableSize,
                             .distribution = Distribution::replicated});
  flow.call(matern_table, table(0, 0), nu);
  return table;
}

// Full and in float64, with all the coordinates of `height` points in each tile.
Array in_panels(Flow& flow, const Array& x, Index height) {
  require_finite(flow, x);
  ArraySpec spec = x.spec();
  spec.type = ElementType::float64;
  spec.structure = Structure::full;
  spec.tile_height = height;
  spec.tile_width = x.cols();
  return conform(flow, x, spec);
}

compressed::Points ordered(Flow& flow, const Array& x, const compressed::Model& model, Index tile) {
  if (x.rows() == 0) throw invalid_input("a compressed matrix needs points, but ", describe(x), " has none");
  require_finite(flow, x);
  return compressed::Points::of(flow, x, model.lengths, model.metric,
                                tile != 0 ? tile : compressed::default_tile(x.rows()));
}

Value pairwise(Flow& flow, const Array& x, const Value& other, Covariance kernel, double nu,
               const Value& length, double variance, double nugget, Metric metric, Index tile,
               std::string_view given_formula, const Value& tol) {
  const std::string own_kernel(given_formula == "none" ? "" : given_formula);
  const Array y = other.empty() ? x : other.array();
  require_points(x, metric);
  require_points(y, metric);
  if (x.cols() != y.cols()) {
    throw invalid_input("the points in ", describe(x), " and ", describe(y),
                        " must have equally many coordinates");
  }
  if (!(nu > 0)) throw invalid_input("nu must be positive, not ", nu);
  if (nu != kDefaultNu && kernel != Covariance::matern)
    throw invalid_input("only the kernel matern has a smoothness nu: choose that kernel, or leave out nu");
  if (!(variance >= 0 && std::isfinite(variance))) throw invalid_input("the variance cannot be ", variance);
  if (!(nugget >= 0 && std::isfinite(nugget))) throw invalid_input("the nugget cannot be ", nugget);
  if (nugget != 0 && !other.empty()) {
    throw invalid_input(
        "a nugget lies on the diagonal of the covariance of one set of points, so there is none ",
        "between two sets: leave out the nugget, or the second set");
  }

  const Array lengths = make_lengths(flow, length, metric == Metric::euclidean ? x.cols() : 1);
  const bool tabulated = kernel == Covariance::matern && !matern::has_closed_form(nu);
  const Array table = tabulated ? make_table(flow, nu) : lengths;
  if (!own_kernel.empty() && kernel != Covariance::distance)
    throw invalid_input("the formula is the kernel, so leave out one of them");
  const bool complex = !own_kernel.empty() &&
                       is_complex(formula::Formula(own_kernel, std::array{ElementType::float64}).type());
  const ElementType real = floating(x.type(), y.type());
  const std::string text = own_kernel.empty()
                               ? ""
                               : concat(own_kernel, complex ? " complex128" : " float64",
                                        variance == 1 ? "" : " " + formula::word_for(variance) + " multiply");
  if (!tol.empty()) {
    if (complex) throw invalid_input("a complex kernel cannot be compressed: leave out tol");
    compressed::require_tolerance(tol.real(), real);
    compressed::Matrix k{.type = real,
                         .tol = tol.real(),
                         .symmetric = other.empty(),
                         .model = {lengths, table, metric, text, kernel, nu, variance, nugget}};
    k.rows = ordered(flow, x, k.model, tile);
    k.cols = k.symmetric ? k.rows : ordered(flow, y, k.model, tile);
    return k.to_record(flow);
  }
  Array k = flow.create({.rows = x.rows(),
                         .cols = y.rows(),
                         .type = complex ? promote(real, ElementType::complex64) : real,
                         .tile_height = tile,
                         .structure = other.empty() && !complex ? Structure::symmetric : Structure::full});
  const Array rows = in_panels(flow, x, k.tile_height());
  const Array cols = other.empty() ? rows : in_panels(flow, y, k.tile_width());
  if (own_kernel.empty()) {
    flow.call_each(stored_tiles(k), pairwise_tile, rows(kI, 0), cols(kJ, 0), lengths(0, 0), table(0, 0),
                   k(kI, kJ), kernel, nu, variance, nugget, metric);
  } else {
    flow.call_each(stored_tiles(k), pairwise_formula, rows(kI, 0), cols(kJ, 0), lengths(0, 0), k(kI, kJ),
                   text, nugget, metric);
  }
  return k;
}

TILEYARD_ROUTINE(pairwise,
                 .parameters =
                     "X, Y=none, kernel=distance, nu=1.5, length=1, variance=1, nugget=0, "
                     "metric=euclidean, tile=0, formula=none, tol=none",
                 .summary = "The distances or covariances between the rows of X and those of Y, or of X.");
TILEYARD_COMMAND(
    pairwise,
    .parameters = {{"X", "One point in each row."},
                   {"Y", "Other points, if the result is not to be symmetric."},
                   {"kernel", "The function of the distance."},
                   {"nu", "The smoothness of matern."},
                   {"length", "One length, one for each dimension as in 1,2.5, or a vector's file."},
                   {"variance", "The factor of a covariance."},
                   {"nugget", "Added to the diagonal; not with Y."},
                   {"metric", "How distances are measured."},
                   {"formula", "A kernel of your own, in postfix order, of the distance A."},
                   {"tol", "Compress it, to this relative error. The result must be kept, as @NAME."}},
    .positional = 2, .result = "K",
    .examples = {"points.csv --kernel matern --nu 2.5 --length 0.3 --nugget 1e-2 -o @K",
                 "points.csv --kernel matern --length 0.3 --nugget 1e-2 --tol 1e-9 -o @K"});

}  // namespace
}  // namespace tileyard
