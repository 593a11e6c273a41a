#include "kernels/routines/covariance/matrix.h"

#include "kernels/routines/basics/conform.h"
#include "kernels/routines/compressed_kinds.h"
#include "kernels/tile/low_rank/handles.h"

namespace tileyard::compressed {
namespace {

constexpr Index kVersion = 1;
constexpr Index kSampled = 768;
constexpr std::array<std::string_view, 8> kFindings = {"error",       "bytes",  "mean_rank", "largest_rank",
                                                       "dense_tiles", "logdet", "condition", "solve_error"};

void put_points(Record& record, const std::string& side, const Points& points) {
  record.set(side + "_points", points.sorted)
      .set(side + "_order", points.order)
      .set(side + "_sample", points.sample);
}

Points points_in(const Record& record, const std::string& side) {
  return {record[side + "_points"].array(), record[side + "_order"].array(),
          record[side + "_sample"].array()};
}

}  // namespace

// The dense diagonal grows with the side, and the number of other tiles falls with its square.
Index default_tile(Index count) {
  if (count < 16'384) return count < 4096 ? 256 : 512;
  return count < 500'000 ? 1024 : 2048;
}

Points Points::of(Flow& flow, const Array& given, const Array& lengths, Metric metric, Index tile) {
  const Index n = given.rows();
  ArraySpec spec{.rows = n,
                 .cols = given.cols(),
                 .tile_height = n,
                 .tile_width = given.cols(),
                 .name = std::string(given.name())};
  const Array whole = conform(flow, given, spec), sorted = flow.create(spec);
  spec.rows = spec.tile_height = std::min(n, kSampled);
  const Array sample = flow.create(spec);
  ArraySpec numbers{
      .rows = n, .cols = 1, .type = ElementType::int64, .tile_height = n, .dimensions = 1, .name = "order"};
  const Array order = flow.create(numbers);
  flow.call(tile::order_points, whole(0, 0), lengths(0, 0), metric, tile, order(0, 0), sorted(0, 0),
            sample(0, 0));
  spec.rows = n;
  spec.tile_height = tile;
  spec.distribution = Distribution::row_cyclic;
  numbers.distribution = Distribution::replicated;
  return {copy_as(flow, sorted, spec), copy_as(flow, order, numbers), sample};
}

Matrix Matrix::of(const Value& value, std::string_view purpose) {
  if (!is_compressed(value))
    throw invalid_input(purpose, " needs a compressed matrix, which pairwise makes with tol, or its factor");
  const Record record = value.record();
  if (record["version"].integer() != kVersion)
    throw invalid_input("this ", record.kind(), " result was stored by a newer release of Tileyard");
  Matrix a{.type = static_cast<ElementType>(record["type"].integer()),
           .tol = record["tol"].real(),
           .symmetric = record["symmetric"].integer() != 0,
           .rows = points_in(record, "row"),
           .model = {record["lengths"].array(), record["table"].array(),
                     static_cast<Metric>(record["metric"].integer()), record["formula"].text(),
                     static_cast<Covariance>(record["kernel"].integer()), record["nu"].real(),
                     record["variance"].real(), record["nugget"].real()},
           .is_factor = record.kind() == kCompressedFactor};
  a.cols = a.symmetric ? a.rows : points_in(record, "col");
  const std::string_view field = a.rows.order.name();
  a.name = field.ends_with(".row_order") ? field.substr(0, field.rfind('.')) : "the covariance";
  for (const auto& [name, content] : record.fields()) {
    if (name == "tiles") a.tiles = content.array();
    if (std::ranges::count(kFindings, name) > 0) a.findings.emplace_back(name, content);
  }
  return a;
}

Record Matrix::to_record(Flow& flow) const {
  Record record = flow.record(std::string(is_factor ? kCompressedFactor : kCompressedMatrix));
  record.set("version", kVersion).set("rows", rows.count()).set("cols", cols.count()).set("type", type);
  record.set("tol", tol).set("symmetric", symmetric).set("lengths", model.lengths).set("table", model.table);
  record.set("metric", model.metric)
      .set("formula", model.formula)
      .set("kernel", model.kernel)
      .set("nu", model.nu);
  record.set("variance", model.variance).set("nugget", model.nugget);
  put_points(record, "row", rows);
  if (!symmetric) put_points(record, "col", cols);
  if (!tiles.empty()) record.set("tiles", tiles);
  for (const auto& [which, value] : findings) record.set(which, value);
  return record;
}

std::string Matrix::describe() const { return concat(name, " (", rows.count(), " x ", cols.count(), ")"); }

double Matrix::finding(std::string_view which) const {
  const auto found = std::ranges::find(findings, which, &std::pair<std::string, Value>::first);
  if (found == findings.end()) throw invalid_input(name, " has no ", which);
  return found->second.real();
}

}  // namespace tileyard::compressed
