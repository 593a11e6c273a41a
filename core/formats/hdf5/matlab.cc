#include "core/formats/hdf5/matlab.h"

#include <algorithm>
#include <array>

#include "core/formats/input_file.h"

namespace tileyard {
namespace {

constexpr const char* kClassAttribute = "MATLAB_class";

constexpr std::pair<std::string_view, ElementType> kMatlabClasses[] = {
    {"double", ElementType::float64}, {"single", ElementType::float32}, {"logical", ElementType::boolean},
    {"int8", ElementType::int8},      {"int16", ElementType::int16},    {"int32", ElementType::int32},
    {"int64", ElementType::int64},    {"uint8", ElementType::uint8},    {"uint16", ElementType::uint16},
    {"uint32", ElementType::int64},   {"uint64", ElementType::int64}};

// Not valid unless the attribute is there and has exactly one element.
Hdf5Id open_scalar_attribute(const Hdf5Library& h5, hid_t file, const char* object, const char* name) {
  Hdf5Id attribute(h5, h5.H5Aopen_by_name(file, object, name, H5P_DEFAULT, H5P_DEFAULT));
  if (h5.H5Sget_select_npoints(Hdf5Id(h5, h5.H5Aget_space(attribute.get())).get()) != 1) return {};
  return attribute;
}

// Empty if there is none that can be read.
std::string matlab_class_of(const Hdf5Library& h5, hid_t file, const char* object) {
  const Hdf5Id attribute = open_scalar_attribute(h5, file, object, kClassAttribute);
  const Hdf5Id type(h5, h5.H5Aget_type(attribute.get()));
  if (h5.H5Tget_class(type.get()) != H5T_STRING) return "";
  std::string text;
  if (h5.H5Tis_variable_str(type.get()) > 0) {
    char* held = nullptr;
    if (h5.H5Aread(attribute.get(), type.get(), static_cast<void*>(&held)) >= 0 && held != nullptr)
      text = held;
    h5.H5free_memory(held);
  } else {
    text.resize(h5.H5Tget_size(type.get()));
    if (h5.H5Aread(attribute.get(), type.get(), text.data()) < 0) return "";
  }
  return text.substr(0, text.find('\0'));
}

bool is_marked_empty(const Hdf5Library& h5, hid_t file, const char* object) {
  const Hdf5Id attribute = open_scalar_attribute(h5, file, object, "MATLAB_empty");
  Index flag = 0;
  return h5.H5Aread(attribute.get(), h5.constant("H5T_STD_I64LE"), &flag) >= 0 && flag != 0;
}

absl::Status refuse_matlab_class(const std::string& matlab_class, const std::string& name) {
  if (matlab_class.empty())
    return bad_file(name, " has a damaged attribute ", kClassAttribute, ". Copy or save it again.");
  if (matlab_class == "char")
    return bad_file(name, " is a MATLAB char array, which is text. Name a numeric or logical variable.");
  if (matlab_class == "cell") {
    return bad_file(name, " is a MATLAB cell array. Save its matrices as variables of their own, ",
                    "or join them with cell2mat.");
  }
  if (matlab_class == "struct")
    return bad_file(name, " is a MATLAB struct. Name one of its fields, as in ", name, "/FIELD.");
  return bad_file(name, " has the MATLAB class ", quoted_excerpt(matlab_class),
                  ", and is no plain array of numbers. Convert it first, as with double or table2array.");
}

}  // namespace

absl::StatusOr<std::optional<MatlabVariable>> find_matlab_variable(const Hdf5Library& h5, const Hdf5Id& file,
                                                                   const std::string& object,
                                                                   const std::string& name) {
  std::optional<MatlabVariable> variable;
  if (h5.H5Oexists_by_name(file.get(), object.c_str(), H5P_DEFAULT) <= 0) return variable;
  if (h5.H5Aexists_by_name(file.get(), object.c_str(), kClassAttribute, H5P_DEFAULT) == 0) {
    const std::string group = object.substr(0, object.rfind('/') + 1) + ".";
    if (matlab_class_of(h5, file.get(), group.c_str()) != "struct") return variable;
    return bad_file(name, " is a field of a MATLAB struct array, with a value for each element. ",
                    "Save the one that you want as a variable of its own.");
  }
  if (h5.H5Aexists_by_name(file.get(), object.c_str(), "MATLAB_sparse", H5P_DEFAULT) > 0) {
    return bad_file(name, " is a sparse MATLAB matrix. Save it as a Matrix Market file, ",
                    "or make it dense with full.");
  }
  const std::string matlab_class = matlab_class_of(h5, file.get(), object.c_str());
  for (const auto& [known, type] : kMatlabClasses) {
    if (known == matlab_class)
      variable = MatlabVariable{type, is_marked_empty(h5, file.get(), object.c_str())};
  }
  if (!variable) return refuse_matlab_class(matlab_class, name);
  return variable;
}

// Unlike the extents of a dataset, these are in MATLAB's own order.
absl::StatusOr<MatrixHeader> read_empty_matlab_shape(const Hdf5Library& h5, const Hdf5Id& dataset,
                                                     ElementType type, const std::string& name) {
  const hssize_t rank = h5.H5Sget_select_npoints(Hdf5Id(h5, h5.H5Dget_space(dataset.get())).get());
  if (rank > 2) return too_many_dimensions(name, rank);
  std::array<Index, 2> shape = {1, 1};
  const hid_t number = h5.constant("H5T_STD_I64LE");
  if (rank != 2 || h5.H5Dread(dataset.get(), number, H5S_ALL, H5S_ALL, H5P_DEFAULT, shape.data()) < 0 ||
      std::min(shape[0], shape[1]) != 0) {
    return bad_file(name, " is marked as empty, but holds no empty shape. Copy or save it again.");
  }
  return MatrixHeader{.rows = shape[0], .cols = shape[1], .type = type};
}

bool is_matlab_value(const Hdf5Library& h5, hid_t file, const char* group) {
  const std::string matlab_class = matlab_class_of(h5, file, group);
  return !matlab_class.empty() && matlab_class != "struct";
}

}  // namespace tileyard
