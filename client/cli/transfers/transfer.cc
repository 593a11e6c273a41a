#include "client/cli/transfers/transfer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "client/cli/reports/array_report.h"
#include "client/cli/terminal/console.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/terminal/progress_bar.h"
#include "client/cli/transfers/sorted_entries.h"
#include "core/byte_count.h"
#include "core/formats/matrix_path.h"
#include "core/formats/output/permissions.h"
#include "core/utf8.h"
#include "core/workflow/messages.h"

namespace tileyard {
namespace {

namespace fs = std::filesystem;

void move_into(MatrixChunk& chunk, v1::UploadArrayRequest& message) {
  if (chunk.kind == MatrixChunk::Kind::entries) {
    v1::Entries& entries = *message.mutable_entries();
    entries.mutable_rows()->Assign(chunk.rows.begin(), chunk.rows.end());
    entries.mutable_cols()->Assign(chunk.cols.begin(), chunk.cols.end());
    entries.mutable_data()->swap(chunk.data);
    return;
  }
  v1::Block& block = *message.mutable_block();
  block.set_row(chunk.area.row);
  block.set_col(chunk.area.col);
  block.set_rows(chunk.area.rows);
  block.set_cols(chunk.area.cols);
  block.set_column_major(chunk.column_major);
  block.mutable_data()->swap(chunk.data);
}

std::string file_name(const std::string& path) { return fs::path(path).filename(); }

}  // namespace

SourceFile::SourceFile(std::string file_path, std::optional<ElementType> wanted)
    : path(std::move(file_path)), type(wanted), reader(must_accept(MatrixReader::open(path, type))) {
  // One command may open a file several times.
  static std::set<std::string> said;
  for (const std::string& remark : reader->remarks()) {
    if (said.insert(remark).second) warn(remark);
  }
}

void SourceFile::check_fits(const Session& session, v1::Structure structure) const {
  const MatrixHeader& header = reader->header();
  const double bytes = header.bytes() / (structure > v1::FULL ? 2 : 1);
  const auto capacity = static_cast<double>(session.capacity());
  if (bytes <= capacity) return;
  Failure failure(Exit::bad_input, "out_of_memory",
                  absl::StrCat(path, " holds a ", header.rows, " x ", header.cols, " matrix, which needs ",
                               format_bytes(bytes), ", but the cluster has ", format_bytes(capacity),
                               " of memory and disk"));
  failure.remedy = "Start one with more --agents, --memory or --disk.";
  throw Failure(failure);
}

// The daemon says what is wrong with a layout.
void SourceFile::suit_reader(const v1::Cluster& cluster, const v1::Layout& layout) {
  const absl::StatusOr<Layout> tiles = layout_from(layout, cluster.agents_size());
  if (cluster.agents().empty() || !tiles.ok()) return;
  const Index memory = std::ranges::min(cluster.agents(), {}, &v1::Agent::memory).memory();
  reader->suit(*tiles, memory);
  const MatrixHeader& header = reader->header();
  if (header.entries >= 0 && header.bytes() / cluster.agents_size() > static_cast<double>(memory) / 4)
    reader = sort_entries(std::move(reader), *tiles);
}

v1::Array SourceFile::upload(const Session& session, v1::Array target) {
  const MatrixHeader header = reader->header();
  v1::Layout& layout = *target.mutable_layout();
  if (layout.structure() == v1::SYMMETRIC && header.symmetry == Symmetry::skew)
    throw bad_input(path, " is skew-symmetric, so the structure symmetric would change it: store it as full");
  for (const Index extent : header.shape()) layout.add_shape(extent);
  layout.set_type(static_cast<v1::ElementType>(header.type));
  suit_reader(session.cluster(), layout);

  ProgressBar bar("reading " + file_name(path));
  MatrixChunk chunk;
  double sent = 0;
  absl::Status fault;
  const auto next_part = [&](v1::UploadArrayRequest& message) {
    absl::StatusOr<bool> more = reader->next(chunk);
    fault = more.status();
    if (!more.ok() || !*more) return more;
    sent += static_cast<double>(chunk.data.size());
    bar.show(sent, chunk.kind == MatrixChunk::Kind::block ? header.bytes() : 0, format_bytes(sent));
    move_into(chunk, message);
    return more;
  };
  const auto reopen = [&] {
    absl::StatusOr<std::unique_ptr<MatrixReader>> again = MatrixReader::open(path, type);
    if (!again.ok()) return fault = again.status();
    reader = present != nullptr ? present(*std::move(again)) : *std::move(again);
    sent = 0;
    if (shape_text(reader->header()) != shape_text(header))
      return fault = absl::AbortedError(path + " has changed while it was being loaded");
    suit_reader(session.cluster(), layout);
    return fault;
  };
  absl::StatusOr<v1::Array> stored = session.client().upload_array(target, next_part, reopen);
  must_accept(fault);
  if (stored.ok()) return *std::move(stored);
  v1::Error error = error_of(stored.status());
  error.set_message(absl::StrCat("cannot load ", path, ": ", error.message()));
  throw Failure::from(error);
}

OutputFile::OutputFile(std::string file_path)
    : path(std::move(file_path)), writer(must_accept(MatrixWriter::create(path))) {}

v1::Layout OutputFile::download(const Session& session, const std::string& name) {
  v1::DownloadArrayRequest request;
  request.set_name(name);
  request.set_column_major(writer->column_major());
  request.set_any_order(writer->takes_blocks());
  ProgressBar bar("writing " + file_name(path));
  v1::Layout layout;
  double received = 0;
  absl::Status fault;
  const auto take_part = [&](const v1::DownloadArrayResponse& part) {
    if (part.has_layout()) {
      layout = part.layout();
      fault = writer->begin(header_of(layout));
    }
    const v1::Block& block = part.block();
    if (fault.ok() && !block.data().empty()) {
      fault = request.any_order()
                  ? writer->write_block({block.row(), block.col(), block.rows(), block.cols()}, block.data())
                  : writer->write(block.data());
    }
    received += static_cast<double>(block.data().size());
    bar.show(received, header_of(layout).bytes(), format_bytes(received));
    return fault;
  };
  const auto begin_again = [&] {
    writer.reset();
    absl::StatusOr<std::unique_ptr<MatrixWriter>> again = MatrixWriter::create(path);
    fault = again.status();
    if (again.ok()) writer = *std::move(again);
    received = 0;
    return fault;
  };
  const absl::Status status = session.client().download_array(request, take_part, begin_again);
  must_accept(fault);
  must(status);
  must_accept(writer->commit());
  return layout;
}

std::optional<ElementType> requested_type(const v1::ArraySource& source, const v1::Workflow& workflow) {
  const auto parameter = workflow.params().find(source.type());
  const std::string& name = parameter == workflow.params().end() ? source.type() : parameter->second;
  v1::ElementType type{};
  if (!v1::ElementType_Parse(absl::AsciiStrToUpper(name), &type) || type == v1::ELEMENT_TYPE_UNSPECIFIED)
    return std::nullopt;
  return static_cast<ElementType>(type);
}

void pass_umask(v1::Workflow& workflow) {
  const mode_t mask = umask(S_IRWXG | S_IRWXO);
  umask(mask);
  workflow.mutable_params()->try_emplace(kUmaskParameter, absl::StrFormat("%03o", mask));
}

std::optional<std::string> path_for_agents(const v1::Cluster& cluster, const std::string& path) {
  // The member of an archive may end in .npy too.
  if (MatrixPath::parse(path).format != FileFormat::npy) return std::nullopt;
  std::error_code error;
  fs::path real = fs::weakly_canonical(fs::absolute(path), error);
  // A workflow would take braces for a parameter.
  if (error || !path.ends_with(".npy") || real.extension() != ".npy" ||
      real.string().find_first_of("{}") != std::string::npos || valid_utf8(real.string()) != real.string()) {
    return std::nullopt;
  }
  for (const std::string& root : cluster.data_roots()) {
    const fs::path relative = real.lexically_relative(root);
    if (!relative.empty() && *relative.begin() != "..") return real;
  }
  return std::nullopt;
}

}  // namespace tileyard
