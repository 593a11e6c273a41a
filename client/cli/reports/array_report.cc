#include "client/cli/reports/array_report.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <cstring>
#include <span>

#include "core/byte_count.h"

namespace tileyard {
namespace {

std::string lower(std::string_view name) { return absl::AsciiStrToLower(name); }

JsonObject layout_json(const v1::Layout& layout) {
  JsonObject json = shape_json(header_of(layout));
  json.set("tile", layout.tile_height());
  json.set("tile_width", layout.tile_width());
  json.set("structure", lower(v1::Structure_Name(layout.structure())));
  json.set("distribution", lower(v1::Distribution_Name(layout.distribution())));
  json.set("grid", std::vector<Json>{layout.grid_rows(), layout.grid_cols()});
  return json;
}

std::string with_digits(const v1::Scalar& scalar, int digits) {
  if (scalar.has_integer()) return absl::StrCat(scalar.integer());
  if (scalar.has_real()) return absl::StrFormat("%.*g", digits, scalar.real());
  if (!scalar.has_complex()) return plain_text(scalar.text());
  return absl::StrFormat("%.*g%+.*gj", digits, scalar.complex().real(), digits, scalar.complex().imaginary());
}

// The elements of one index of each axis before `axis`.
Json nested_json(const v1::InlineArray& array, int axis, std::span<const v1::Scalar> elements) {
  if (axis == array.shape_size()) return scalar_json(elements.front());
  const Index extent = array.shape(axis);
  std::vector<Json> parts;
  for (Index k = 0; k < extent; ++k) {
    const Index each = std::ssize(elements) / extent;
    parts.push_back(nested_json(array, axis + 1, elements.subspan(k * each, each)));
  }
  return parts;
}

}  // namespace

MatrixHeader header_of(const v1::Layout& layout) {
  if (layout.shape().empty()) return {};
  return MatrixHeader::of({layout.shape().begin(), layout.shape().end()},
                          static_cast<ElementType>(layout.type()));
}

std::string shape_text(const MatrixHeader& header) {
  return absl::StrCat(absl::StrJoin(header.shape(), " x "), " ", name_of(header.type));
}

JsonObject shape_json(const MatrixHeader& header) {
  std::vector<Json> shape;
  for (const Index extent : header.shape()) shape.emplace_back(extent);
  return {{"shape", shape}, {"type", name_of(header.type)}};
}

std::vector<std::string> array_heading() { return {"NAME", "STATE", "SIZE", "CONTENTS", "LAYOUT"}; }

std::vector<std::string> array_row(const v1::Array& array) {
  std::vector<std::string> row = {array.name(), lower(v1::Array::State_Name(array.state())),
                                  format_bytes(static_cast<double>(array.bytes()))};
  if (array.spilled()) row[1] += ", on disk";
  if (array.has_record()) {
    std::vector<std::string> fields;
    for (const auto& [field, layout] : sorted(array.record().arrays())) fields.push_back(field);
    for (const auto& [field, scalar] : sorted(array.record().scalars())) fields.push_back(field);
    row.push_back(absl::StrCat(array.record().kind(), " {", absl::StrJoin(fields, ", "), "}"));
  } else if (const v1::Layout& layout = array.layout(); !layout.shape().empty()) {
    row.push_back(shape_text(header_of(layout)));
    row.push_back(absl::StrCat(lower(v1::Structure_Name(layout.structure())), ", tiles ",
                               layout.tile_height(), " x ", layout.tile_width(), ", ",
                               lower(v1::Distribution_Name(layout.distribution()))));
  }
  return row;
}

JsonObject array_json(const v1::Array& array) {
  JsonObject json = array.layout().shape().empty() ? JsonObject() : layout_json(array.layout());
  json.set("name", array.name());
  json.set("state", lower(v1::Array::State_Name(array.state())));
  json.set("bytes", array.bytes());
  json.set("spilled", array.spilled());
  if (!array.lease().empty()) json.set("lease", array.lease());
  if (array.has_error())
    json.set("error", JsonObject{{"reason", lower(v1::Error::Reason_Name(array.error().reason()))},
                                 {"message", array.error().message()}});
  if (!array.has_record()) return json;
  JsonObject arrays;
  for (const auto& [field, layout] : sorted(array.record().arrays())) arrays.set(field, layout_json(layout));
  JsonObject scalars;
  for (const auto& [field, scalar] : sorted(array.record().scalars()))
    scalars.set(field, scalar_json(scalar));
  json.set("record", JsonObject{{"kind", array.record().kind()}, {"parts", arrays}, {"scalars", scalars}});
  return json;
}

std::vector<std::vector<v1::Scalar>> scalars_by_row(const v1::InlineArray& array) {
  const Index cols = MatrixHeader::of({array.shape().begin(), array.shape().end()}, {}).cols;
  std::vector<std::vector<v1::Scalar>> rows(array.shape(0));
  with_any_type(static_cast<ElementType>(array.type()), [&]<class T>() {
    for (std::size_t i = 0; i < array.data().size() / sizeof(T); ++i) {
      T value{};
      std::memcpy(&value, array.data().data() + i * sizeof(T), sizeof(T));
      v1::Scalar& scalar = rows.at(i / cols).emplace_back();
      if constexpr (is_complex(type_of<T>)) {
        scalar.mutable_complex()->set_real(value.real());
        scalar.mutable_complex()->set_imaginary(value.imag());
      } else if constexpr (is_integer(type_of<T>)) {
        scalar.set_integer(value);
      } else {
        scalar.set_real(value);
      }
    }
  });
  return rows;
}

std::string scalar_text(const v1::Scalar& scalar) { return with_digits(scalar, 15); }

std::string exact_scalar_text(const v1::Scalar& scalar) { return with_digits(scalar, 17); }

Json scalar_json(const v1::Scalar& scalar) {
  if (scalar.has_integer()) return scalar.integer();
  if (scalar.has_real()) return scalar.real();
  if (!scalar.has_complex()) return scalar.text();
  return JsonObject{{"real", scalar.complex().real()}, {"imaginary", scalar.complex().imaginary()}};
}

std::string elements_text(const v1::InlineArray& array) {
  const bool single = array.type() == v1::FLOAT32 || array.type() == v1::COMPLEX64;
  const int digits = array.shape_size() == 1 && !single ? 15 : 7;
  std::vector<std::vector<std::string>> table;
  for (const auto& row : scalars_by_row(array)) {
    std::vector<std::string>& cells = table.emplace_back(1);
    for (const v1::Scalar& scalar : row) {
      const std::string number = with_digits(scalar, digits);
      cells.push_back(number.starts_with('-') ? number : " " + number);
    }
  }
  return format_table(table);
}

Json elements_json(const v1::InlineArray& array) {
  return Json::list(scalars_by_row(array),
                    [&](const std::vector<v1::Scalar>& row) { return nested_json(array, 1, row); });
}

}  // namespace tileyard
