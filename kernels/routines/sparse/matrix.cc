#include "kernels/routines/sparse/matrix.h"

#include <tileyard/routine.h>

#include "kernels/routines/basics/checks.h"
#include "kernels/routines/basics/conform.h"
#include "kernels/routines/basics/estimate.h"
#include "kernels/routines/solvers/inputs/operands.h"
#include "kernels/routines/sparse_kinds.h"
#include "kernels/tile/numbers/promotion.h"
#include "kernels/tile/sparse/compressed_rows.h"

namespace tileyard::sparse {
namespace {

constinit const Kernel compress("sparse_compress");
constinit const Kernel entry_rows("sparse_entry_rows");
constinit const Kernel list_entries("sparse_list");
constinit const Kernel count_up("sparse_count_up");
constinit const Kernel expand("sparse_expand");

constexpr Index kVersion = 1;
constexpr Index kUsualTile = 256;
constexpr Index kLargestTile = 4096;

// A power of two that cuts the entries into some dozens of tiles.
Index tile_height_for(Index entries) {
  return static_cast<Index>(std::bit_ceil<std::uint64_t>(std::clamp<Index>(entries / 96, 1 << 10, 1 << 22)));
}

// Gives `a`, which has its name and shape, these entries. One agent sorts them.
Matrix with_entries(Flow& flow, Matrix a, const Array& values, const Array& row_indices,
                    const Array& col_indices, Mirror mirror) {
  const auto column = [&](const Array& given, ElementType type) {
    return conform(flow, given, type, values.tile_height(), 0);
  };
  const Array v = column(values, floating(values.type()));
  const Array i = column(row_indices, ElementType::float64), j = column(col_indices, ElementType::float64);
  const Index most = v.rows() * (mirror == Mirror::general ? 1 : 2);
  const auto entry_vector = [&](Index size, ElementType type, Distribution distribution, const char* field) {
    ArraySpec spec = whole_vector(size, type, distribution, a.name + field);
    spec.tile_height = tile_height_for(most);
    return spec;
  };
  const Array indptr =
      flow.create(whole_vector(a.rows + 1, ElementType::int64, Distribution::single, a.name));
  const Array indices = flow.create(entry_vector(most, ElementType::int32, Distribution::single, ""));
  const Array data = flow.create(entry_vector(most, v.type(), Distribution::single, ""));
  flow.call(compress, v(all_rows(v), 0), i(all_rows(i), 0), j(all_rows(j), 0), indptr(0, 0),
            indices(all_rows(indices), 0), data(all_rows(data), 0), a.cols, mirror);

  a.indptr = copy_as(flow, indptr,
                     whole_vector(a.rows + 1, indptr.type(), Distribution::replicated, a.name + ".indptr"));
  mark_counts_as_estimate(flow);
  const Index entries = flow.read(a.indptr, a.rows, 0, most);
  a.indices = copy_as(flow, indices, entry_vector(entries, indices.type(), Distribution::blocks, ".indices"));
  a.data = copy_as(flow, data, entry_vector(entries, data.type(), Distribution::blocks, ".data"));
  return a;
}

Record from_entries(Flow& flow, const Array& values, const Array& row_indices, const Array& col_indices,
                    Index rows, Index cols, Mirror mirror, Index tile) {
  for (const Array* part : {&values, &row_indices, &col_indices}) {
    if (part->cols() != 1 || part->rows() != values.rows() || part->structure() != Structure::full) {
      throw invalid_input("sparse needs three vectors of one length, not ", tileyard::describe(values), ", ",
                          tileyard::describe(row_indices), " and ", tileyard::describe(col_indices));
    }
    if (part != &values && is_complex(part->type()))
      throw invalid_input("the indices in ", part->name(), " must be whole numbers, not complex ones");
  }
  if (std::min(rows, cols) < 0 || std::max(rows, cols) > kMostRows) {
    throw invalid_input("a sparse matrix has from 0 to ", kMostRows, " rows and columns, not ", rows, " x ",
                        cols);
  }
  if (mirror != Mirror::general && rows != cols)
    throw invalid_input("a matrix with a symmetry is square, not ", rows, " x ", cols);
  if (tile < 0 || tile > kLargestTile)
    throw invalid_input("the tile size of a sparse matrix is from 1 to ", kLargestTile, ", not ", tile);
  const Matrix shape{"the sparse matrix", rows, cols, tile == 0 ? kUsualTile : tile};
  return with_entries(flow, shape, values, row_indices, col_indices, mirror).to_record(flow);
}

Record sparse_transpose(Flow& flow, const Record& a, bool conjugate) {
  return transposed(flow, Matrix::of(a, "sparse_transpose"), conjugate ? Trans::c : Trans::t).to_record(flow);
}

TILEYARD_ROUTINE(sparse_transpose, .parameters = "A, conjugate=false",
                 .summary = "The transpose or the adjoint of a sparse matrix.");
TILEYARD_ROUTINE(from_entries,
                 .parameters = "values, row_indices, col_indices, rows, cols, symmetry=general, tile=0",
                 .summary = "A sparse matrix from entries in any order, counted from 0. Duplicates add up.",
                 .name = "sparse");

}  // namespace

Matrix Matrix::of(const Value& value, std::string_view purpose) {
  if (!value.is_record() || value.record().kind() != kSparseMatrix) {
    throw invalid_input(purpose, " needs a sparse matrix",
                        value.is_record() ? concat(", not a ", value.record().kind(), " result") : "");
  }
  const Record record = value.record();
  require_known_version(record);
  const Array indptr = record["indptr"].array();
  return {record_name(indptr),
          record["rows"].integer(),
          record["cols"].integer(),
          record["tile"].integer(),
          indptr,
          record["indices"].array(),
          record["data"].array()};
}

Record Matrix::to_record(Flow& flow) const {
  Record record = new_record(flow, kSparseMatrix);
  record.set("rows", rows).set("cols", cols).set("entries", data.rows()).set("tile", tile);
  record.set("indptr", indptr).set("indices", indices).set("data", data);
  return record;
}

std::string describe(const Matrix& a) { return concat(a.name, " (", a.rows, " x ", a.cols, ")"); }

Matrix converted(Flow& flow, Matrix a, ElementType type) {
  a.data = conform(flow, a.data, type, a.data.tile_height(), a.data.tile_width());
  return a;
}

Matrix transposed(Flow& flow, const Matrix& a, Trans trans) {
  if (trans == Trans::n) return a;
  ArraySpec spec = a.indices.spec();
  spec.type = ElementType::float64;
  const Array rows = flow.create(spec);
  for (Index t = 0; t < rows.tile_rows(); ++t) flow.call(entry_rows, a.indptr(0, 0), rows(t, 0));
  const Array values =
      trans == Trans::c && is_complex(a.data.type()) ? flow.invoke("conj", {a.data}).array() : a.data;
  return with_entries(flow, {a.name, a.cols, a.rows, a.tile}, values, a.indices, rows, Mirror::general);
}

Matrix sum(Flow& flow, const Matrix& a, double factor, const Matrix& b) {
  const auto list = [&](ElementType type) {
    return flow.create(whole_vector(a.data.rows() + b.data.rows(), type, Distribution::single, a.name));
  };
  const Array values = list(a.data.type()), rows = list(ElementType::float64),
              cols = list(ElementType::float64);
  for (const Matrix* term : {&a, &b}) {
    if (term->data.rows() == 0) continue;
    flow.call(list_entries, term->indptr(0, 0), term->indices(all_rows(term->indices), 0),
              term->data(all_rows(term->data), 0), values(0, 0), rows(0, 0), cols(0, 0),
              term == &a ? Index{0} : a.data.rows(), term == &a ? 1.0 : factor);
  }
  return with_entries(flow, {a.name, a.rows, a.cols, a.tile}, values, rows, cols, Mirror::general);
}

Matrix identity_like(Flow& flow, const Matrix& a) {
  const Array ones = flow.create(whole_vector(a.rows, a.data.type(), Distribution::single));
  const Array places = flow.create(whole_vector(a.rows, ElementType::float64, Distribution::single));
  set_all(flow, ones, 1, 1);
  flow.call(count_up, places(0, 0));
  return with_entries(flow, {"the identity", a.rows, a.rows, a.tile}, ones, places, places, Mirror::general);
}

Array to_dense(Flow& flow, const Matrix& given, const ArraySpec& spec) {
  const Matrix a = converted(flow, given, spec.type);
  Array dense = flow.create(spec);
  flow.call_each(stored_tiles(dense), expand, a.indptr(0, 0), a.indices(all_rows(a.indices), 0),
                 a.data(all_rows(a.data), 0), dense(kI, kJ));
  return dense;
}

ArraySpec whole_vector(Index size, ElementType type, Distribution distribution, std::string name) {
  return {.rows = size,
          .cols = 1,
          .type = type,
          .tile_height = std::max<Index>(size, 1),
          .tile_width = 1,
          .distribution = distribution,
          .dimensions = 1,
          .name = std::move(name)};
}

Record new_record(Flow& flow, std::string_view kind) {
  return flow.record(std::string(kind)).set("version", kVersion);
}

void require_known_version(const Record& record) {
  if (record["version"].integer() == kVersion) return;
  throw invalid_input("this ", record.kind(),
                      " result was stored by another release of Tileyard: compute it again");
}

std::string record_name(const Array& field) {
  return std::string(field.name().substr(0, field.name().rfind('.')));
}

}  // namespace tileyard::sparse
