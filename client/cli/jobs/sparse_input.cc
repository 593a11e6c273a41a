#include "client/cli/jobs/sparse_input.h"

#include <absl/strings/ascii.h>

#include <cstring>

#include "client/cli/jobs/job_runner.h"
#include "client/cli/reports/array_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/transfers/operand.h"

namespace tileyard {
namespace {

// A smaller or a fuller matrix loses little by being dense.
constexpr double kFewestElements = 2000.0 * 2000;
constexpr double kLargestDensity = 0.05;
constexpr Index kTableTileHeight = Index{1} << 16;

const std::string& resolved(const std::string& text, const v1::Workflow& workflow) {
  const auto parameter = workflow.params().find(text);
  return parameter == workflow.params().end() ? text : parameter->second;
}

MatrixHeader coordinate_header(const SourceFile& file) {
  const MatrixHeader& header = file.reader->header();
  if (header.entries < 0 || header.vector) {
    throw bad_input(file.path, " cannot be read as a sparse matrix: that takes a Matrix Market matrix in ",
                    "the coordinate format");
  }
  if (is_narrow(header.type)) {
    throw bad_input(file.path, " cannot be read as a sparse matrix of ", name_of(header.type),
                    ": leave out the type, or make it dense");
  }
  return header;
}

// The table of entries holds their indices too, which takes double precision.
ElementType table_type(const MatrixHeader& matrix) {
  return is_complex(matrix.type) ? ElementType::complex128 : ElementType::float64;
}

// Sends each line of the file as a row of a table: its value, its row and its column.
class EntryTable final : public MatrixReader {
 public:
  EntryTable(std::unique_ptr<MatrixReader> file, const MatrixHeader& matrix)
      : file_(std::move(file)), header_{matrix.entries, 3, false, table_type(matrix)} {}

  const MatrixHeader& header() const override { return header_; }

  absl::StatusOr<bool> next(MatrixChunk& chunk) override {
    absl::StatusOr<bool> more = file_->next(entries_);
    if (!more.ok() || !*more) return more;
    // The reader adds the mirror images, which the cluster can make itself.
    std::vector<std::size_t> listed;
    for (std::size_t k = 0; k < entries_.rows.size(); ++k) {
      if (file_->header().symmetry == Symmetry::general || entries_.rows[k] >= entries_.cols[k])
        listed.push_back(k);
    }
    const Index count = std::ssize(listed), size = size_of(header_.type);
    chunk.kind = MatrixChunk::Kind::block;
    chunk.area = {std::exchange(sent_, sent_ + count), 0, count, 3};
    chunk.column_major = true;
    chunk.data.assign(3 * count * size, '\0');
    for (Index i = 0; i < count; ++i) {
      const auto row = static_cast<double>(entries_.rows[listed[i]]),
                 col = static_cast<double>(entries_.cols[listed[i]]);
      const absl::StatusOr<Complex> value = widened(listed[i]);
      if (!value.ok()) return value.status();
      std::memcpy(&chunk.data[i * size], &*value, size);
      std::memcpy(&chunk.data[(count + i) * size], &row, sizeof row);
      std::memcpy(&chunk.data[(2 * count + i) * size], &col, sizeof col);
    }
    return true;
  }

 private:
  absl::StatusOr<Complex> widened(std::size_t k) const {
    return with_type(file_->header().type, [&]<class T>() -> absl::StatusOr<Complex> {
      T value;
      std::memcpy(&value, &entries_.data[k * sizeof(T)], sizeof(T));
      if constexpr (std::is_integral_v<T>) {
        const auto real = static_cast<double>(value);
        if (static_cast<long double>(real) == static_cast<long double>(value)) return Complex(real);
        return absl::InvalidArgumentError(
            absl::StrCat("a sparse matrix holds floating-point numbers, which would round the entry ", value,
                         " at row ", entries_.rows[k] + 1, ", column ", entries_.cols[k] + 1,
                         ". Make the file's banner say \"real\" if it may be rounded."));
      } else {
        return Complex(value);
      }
    });
  }

  std::unique_ptr<MatrixReader> file_;
  MatrixHeader header_;
  MatrixChunk entries_;
  Index sent_ = 0;
};

// The expression for the matrix, from the variable of its table.
std::string from_table(const std::string& table, const MatrixHeader& header, const v1::ArraySource& source,
                       const v1::Workflow& workflow) {
  const auto column = [&](int j) {
    const std::string part = absl::StrCat("builtin.slice(", table, ", 0, -1, ", j, ", 1)");
    if (j > 0) return is_complex(header.type) ? absl::StrCat("builtin.real(", part, ")") : part;
    if (source.type().empty()) return absl::StrCat(part);
    return absl::StrCat("builtin.convert(", part, ", ", text_literal(resolved(source.type(), workflow)), ")");
  };
  constexpr const char* kSymmetries[] = {"general", "symmetric", "skew", "hermitian"};
  return absl::StrCat("builtin.sparse(", column(0), ", ", column(1), ", ", column(2), ", ", header.rows, ", ",
                      header.cols, ", symmetry=", kSymmetries[static_cast<int>(header.symmetry)],
                      ", tile=", source.tile().empty() ? "0" : source.tile(), ")");
}

// Replaces `name`, such as "K.rows", wherever it is not the end of a longer one.
void put_number(std::string& expression, const std::string& name, Index number) {
  for (std::size_t at = expression.find(name); at != std::string::npos; at = expression.find(name, at + 1)) {
    if (at > 0 && (absl::ascii_isalnum(expression[at - 1]) || expression[at - 1] == '_')) continue;
    expression.replace(at, name.size(), absl::StrCat(number));
  }
}

void refuse_layout(const v1::ArraySource& source) {
  if (source.distribution().empty() && source.grid().empty() && source.tile_width().empty()) return;
  throw bad_input(source.file(), " is to be sparse, so it takes a type and a tile size, but no other layout");
}

}  // namespace

bool is_sparse_file(const v1::ArraySource& source, const v1::Workflow& workflow) {
  return !source.file().empty() && resolved(source.structure(), workflow) == kSparse;
}

Options sparsity_options() {
  return {{"--sparse", "", "Keep a coordinate file A sparse, whatever its size."},
          {"--dense", "", "Make it dense, whatever its size."}};
}

bool choose_sparse(v1::ArraySource& source, const Arguments& arguments, bool by_size,
                   std::string_view method) {
  if (arguments.has("--sparse")) {
    if (arguments.has("--dense") || !source.structure().empty())
      throw bad_input("--sparse goes with neither --dense nor --structure: leave one out");
    if (source.file().empty()) return false;
  } else {
    if (!by_size || arguments.has("--dense") || source.file().empty()) return false;
    const MatrixHeader header = SourceFile(source.file()).reader->header();
    const double elements = static_cast<double>(header.rows) * static_cast<double>(header.cols);
    const double entries =
        static_cast<double>(header.entries) * (header.symmetry == Symmetry::general ? 1 : 2);
    if (entries < 0 || header.vector || elements < kFewestElements || entries > kLargestDensity * elements)
      return false;
    note(absl::StrCat(source.label(), " is large and sparse (", header.rows, " x ", header.cols, ", ",
                      header.entries, " entries listed), so this uses ", method,
                      ". --dense would make it dense."));
  }
  source.set_structure(kSparse);
  return true;
}

v1::Array upload_sparse(Session& session, SourceFile& file, const v1::ArraySource& source,
                        const v1::Workflow& workflow, const v1::Output& output) {
  refuse_layout(source);
  const MatrixHeader header = coordinate_header(file);
  file.present = [](std::unique_ptr<MatrixReader> plain) -> std::unique_ptr<MatrixReader> {
    const MatrixHeader matrix = plain->header();
    return std::make_unique<EntryTable>(std::move(plain), matrix);
  };
  file.reader = file.present(std::move(file.reader));
  v1::Array table;
  table.set_name(session.temporary_name());
  table.set_lease(session.lease());
  table.mutable_layout()->set_tile_height(kTableTileHeight);
  table.mutable_layout()->set_tile_width(1);
  table.mutable_layout()->set_distribution(v1::ROW_CYCLIC);
  file.upload(session, table);

  v1::SubmitJobRequest request;
  v1::Workflow& building = *request.mutable_workflow();
  building.set_name("load");
  *building.mutable_params() = workflow.params();
  v1::ArraySource& entries = (*building.mutable_arrays())["listed_entries"];
  entries.set_use(table.name());
  entries.set_consume(true);
  entries.set_label(source.label());
  building.add_steps()->set_call("sparse_matrix = " + from_table("listed_entries", header, source, workflow));
  (*building.mutable_outputs())["sparse_matrix"] = output;
  return run_job(session, request).kept().at("sparse_matrix");
}

v1::ArraySource stage_sparse(Session& session, SourceFile& file, const v1::ArraySource& source,
                             const v1::Workflow& workflow) {
  v1::Output output;
  output.set_keep(session.temporary_name());
  output.set_lease(session.lease());
  upload_sparse(session, file, source, workflow, output);
  v1::ArraySource staged;
  staged.set_use(output.keep());
  staged.set_consume(true);
  staged.set_label(source.label());
  staged.set_line(source.line());
  return staged;
}

void stand_in_for_sparse_files(v1::Workflow& workflow) {
  for (const auto& [key, source] : sorted(workflow.arrays())) {
    if (!is_sparse_file(source, workflow)) continue;
    refuse_layout(source);
    const MatrixHeader header =
        coordinate_header(SourceFile(source.file(), requested_type(source, workflow)));
    const std::string name = key + "_listed_entries";
    v1::ArraySource& table = (*workflow.mutable_arrays())[name];
    table.set_rows(absl::StrCat(header.entries));
    table.set_cols("3");
    table.set_type(name_of(table_type(header)));
    table.set_tile(absl::StrCat(kTableTileHeight));
    table.set_tile_width("1");
    workflow.add_steps()->set_call(absl::StrCat(key, " = ", from_table(name, header, source, workflow)));
    std::rotate(workflow.mutable_steps()->pointer_begin(), workflow.mutable_steps()->pointer_end() - 1,
                workflow.mutable_steps()->pointer_end());
    workflow.mutable_arrays()->erase(key);
    for (auto& [other, sized] : *workflow.mutable_arrays()) {
      for (std::string* size :
           {sized.mutable_rows(), sized.mutable_cols(), sized.mutable_tile(), sized.mutable_tile_width()}) {
        put_number(*size, key + ".rows", header.rows);
        put_number(*size, key + ".cols", header.cols);
      }
    }
  }
}

}  // namespace tileyard
