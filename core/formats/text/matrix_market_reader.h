// Reading the Matrix Market format.
#pragma once

#include "core/formats/matrix_reader.h"
#include "core/formats/text/line_reader.h"

namespace tileyard {

absl::StatusOr<std::unique_ptr<MatrixReader>> open_matrix_market(LineReader lines,
                                                                 std::optional<ElementType> type);

}  // namespace tileyard
