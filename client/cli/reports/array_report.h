// Arrays and scalars, as text and as JSON.
#pragma once

#include <tileyard/v1/array.pb.h>

#include <map>
#include <string>

#include "client/cli/terminal/console.h"
#include "core/formats/matrix_header.h"

namespace tileyard {

MatrixHeader header_of(const v1::Layout& layout);

// Such as "100 x 3 float64".
std::string shape_text(const MatrixHeader& header);
// `shape` and `type`.
JsonObject shape_json(const MatrixHeader& header);

// One row of a table, and its heading.
std::vector<std::string> array_row(const v1::Array& array);
std::vector<std::string> array_heading();
JsonObject array_json(const v1::Array& array);

// One list for each index of the first axis.
std::vector<std::vector<v1::Scalar>> scalars_by_row(const v1::InlineArray& array);

std::string scalar_text(const v1::Scalar& scalar);
// With enough digits to read back as the same number.
std::string exact_scalar_text(const v1::Scalar& scalar);
// A complex number is {"real": ..., "imaginary": ...}.
Json scalar_json(const v1::Scalar& scalar);

// The elements of a small array, which has them in `data`.
std::string elements_text(const v1::InlineArray& array);
// A list for a vector, and a list of rows for a matrix.
Json elements_json(const v1::InlineArray& array);

// A protobuf map has no order of its own.
template <class Value>
std::map<std::string, Value> sorted(const google::protobuf::Map<std::string, Value>& map) {
  return {map.begin(), map.end()};
}

}  // namespace tileyard
