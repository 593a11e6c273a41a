#include "client/cli/jobs/forecast.h"

#include <absl/strings/str_format.h>

#include "client/cli/reports/array_report.h"
#include "client/cli/terminal/failure.h"
#include "client/cli/traces/job_profile.h"
#include "client/cli/transfers/transfer.h"
#include "core/byte_count.h"
#include "core/layout/thin.h"

namespace tileyard {
namespace {

v1::InlineArray zeros_like(const MatrixHeader& header) {
  v1::InlineArray array;
  for (const Index extent : header.shape()) array.add_shape(extent);
  array.set_type(static_cast<v1::ElementType>(header.type));
  array.mutable_data()->resize(header.rows * header.cols * size_of(header.type));
  return array;
}

bool read_into(MatrixReader& reader, v1::InlineArray& array) {
  const MatrixHeader& header = reader.header();
  array = zeros_like(header);
  const Strides strides{header.cols, 1};
  for (MatrixChunk chunk; must_accept(reader.next(chunk));) {
    if (chunk.kind != MatrixChunk::Kind::block) return false;
    const Rectangle& area = chunk.area;
    copy_elements(header.type, area.rows, area.cols, reinterpret_cast<const std::byte*>(chunk.data.data()),
                  Strides::packed(area.rows, area.cols, chunk.column_major),
                  reinterpret_cast<std::byte*>(array.mutable_data()->data()) +
                      strides.offset(area.row, area.col) * size_of(header.type),
                  strides);
  }
  return true;
}

void download_if_thin(const Session& session, v1::ArraySource& source) {
  const v1::Array kept = must(session.client().get_array(source.use(), true));
  const MatrixHeader header = header_of(kept.layout());
  if (kept.has_record() || !is_thin(header.rows, header.cols)) return;
  v1::DownloadArrayRequest request;
  request.set_name(source.use());
  v1::InlineArray& array = *source.mutable_data() = zeros_like(header);
  array.clear_data();
  must(session.client().download_array(request, [&](const v1::DownloadArrayResponse& part) {
    array.mutable_data()->append(part.block().data());
    return absl::OkStatus();
  }));
  source.clear_use();
  source.clear_consume();
}

}  // namespace

bool inline_thin_inputs(v1::Workflow& workflow, const Session* session) {
  for (auto& [key, source] : *workflow.mutable_arrays()) {
    if (!source.use().empty() && session != nullptr) download_if_thin(*session, source);
    if (source.file().empty()) continue;
    const SourceFile file(source.file(), requested_type(source, workflow));
    if (!is_thin(file.reader->header().rows, file.reader->header().cols)) continue;
    if (!read_into(*file.reader, *source.mutable_data())) return false;
    source.clear_file();
  }
  return true;
}

void add_forecasts(const internal::SurveyResult& result, std::int64_t cores, Report& report) {
  report.json.set("compressed", Json::list(result.forecasts(), [](const internal::Forecast& forecast) {
                    JsonObject json;
                    for (const auto& [name, figure] : sorted(forecast.figures())) json.set(name, figure);
                    return json;
                  }));
  if (result.forecasts().empty())
    report.text +=
        "The compressed tiles are taken to have rank 8. To have them sampled, make the matrix in the "
        "workflow, from its points.\n";
  for (const internal::Forecast& forecast : result.forecasts()) {
    const auto& figures = forecast.figures();
    const std::int64_t sharing = std::max<std::int64_t>(cores, 1);
    absl::StrAppendFormat(
        &report.text,
        "From sample tiles, a compressed %.0f x %.0f matrix has ranks of about %.0f and up to %.0f, and %s "
        "dense tiles. "
        "It takes about %s, and %s on %s.\n",
        figures.at("rows"), figures.at("cols"), figures.at("mean_rank"), figures.at("largest_rank"),
        percent_text(figures.at("dense_share")), format_bytes(figures.at("bytes")),
        brief_time_text(figures.at("core_seconds") / static_cast<double>(sharing)), counted(sharing, "core"));
  }
}

}  // namespace tileyard
