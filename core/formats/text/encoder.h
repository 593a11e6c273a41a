// Writing Matrix Market files and tables.
#pragma once

#include <memory>

#include "core/formats/encoder.h"

namespace tileyard {

// Takes the elements of a Matrix Market file column by column, and those of a table row by row.
std::unique_ptr<Encoder> make_text_encoder(const MatrixPath& path);

}  // namespace tileyard
