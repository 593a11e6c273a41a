#include "core/formats/hdf5/elements.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/formats/npy/dtype.h"

namespace tileyard {
namespace {

// h5py stores a boolean as an enumeration. This one must have one byte.
bool is_h5py_boolean(const Hdf5Library& h5, const Hdf5Id& enumeration) {
  const auto has = [&](const char* name, std::uint8_t wanted) {
    std::uint8_t value = 0;
    return h5.H5Tenum_valueof(enumeration.get(), name, &value) >= 0 && value == wanted;
  };
  return h5.H5Tget_nmembers(enumeration.get()) == 2 && has("FALSE", 0) && has("TRUE", 1);
}

// The bytes of a floating-point number that holds the field exactly, or 0 if it is no number.
std::size_t floating_size(const Hdf5Library& h5, const Hdf5Id& compound, const char* field) {
  const int index = h5.H5Tget_member_index(compound.get(), field);
  if (index < 0) return 0;
  const Hdf5Id part(h5, h5.H5Tget_member_type(compound.get(), index));
  const H5T_class_t kind = h5.H5Tget_class(part.get());
  if (kind != H5T_FLOAT && kind != H5T_INTEGER) return 0;
  return h5.H5Tget_size(part.get()) * (kind == H5T_INTEGER ? 2 : 1);
}

std::optional<Hdf5Elements> complex_compound(const Hdf5Library& h5, const Hdf5Id& stored) {
  constexpr std::pair<const char*, const char*> kFields[] = {{"r", "i"}, {"re", "im"}, {"real", "imag"}};
  for (const auto& [real, imaginary] : kFields) {
    const auto [narrower, wider] =
        std::minmax({floating_size(h5, stored, real), floating_size(h5, stored, imaginary)});
    if (h5.H5Tget_nmembers(stored.get()) != 2 || narrower == 0 || wider > 8) continue;
    const ElementType type = wider <= 4 ? ElementType::complex64 : ElementType::complex128;
    return Hdf5Elements{type, make_hdf5_type(h5, type, real, imaginary)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<Hdf5Elements> Hdf5Elements::of(const Hdf5Library& h5, const Hdf5Id& dataset, bool logical) {
  const auto predefined = [&](const char* name) { return Hdf5Id(h5, h5.H5Tcopy(h5.constant(name))); };
  const Hdf5Id stored(h5, h5.H5Dget_type(dataset.get()));
  const H5T_class_t kind = h5.H5Tget_class(stored.get());
  const std::size_t size = h5.H5Tget_size(stored.get());
  if (kind == H5T_COMPOUND) return complex_compound(h5, stored);
  if (kind == H5T_COMPLEX && size <= 8)
    return Hdf5Elements{ElementType::complex64, predefined("H5T_COMPLEX_IEEE_F32LE")};
  if (kind == H5T_COMPLEX && size <= 16)
    return Hdf5Elements{ElementType::complex128, predefined("H5T_COMPLEX_IEEE_F64LE")};
  if ((kind != H5T_FLOAT && kind != H5T_INTEGER && kind != H5T_ENUM) || size > 8) return std::nullopt;

  const char letter = kind == H5T_FLOAT ? 'f' : (h5.H5Tget_sign(stored.get()) == H5T_SGN_NONE ? 'u' : 'i');
  const NpyDtype dtype{letter, static_cast<Index>(std::bit_ceil(size))};
  if (dtype.is_uint64()) return Hdf5Elements{ElementType::int64, predefined("H5T_STD_U64LE"), true};
  const bool boolean =
      size == 1 && (kind == H5T_ENUM ? is_h5py_boolean(h5, stored) : logical && letter != 'f');
  return Hdf5Elements{boolean ? ElementType::boolean : dtype.element_type(),
                      make_hdf5_type(h5, dtype.element_type())};
}

}  // namespace tileyard
