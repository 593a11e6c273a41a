// Reading CSV files and other tables of numbers.
#pragma once

#include "core/formats/matrix_reader.h"
#include "core/formats/text/line_reader.h"

namespace tileyard {

// A table has no header to give its shape, so this goes through the file once before it returns.
absl::StatusOr<std::unique_ptr<MatrixReader>> open_table(LineReader lines, std::optional<ElementType> type);

}  // namespace tileyard
