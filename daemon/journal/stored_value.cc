#include "daemon/journal/stored_value.h"

namespace tileyard {
namespace {

template <class To, class From>
To convert(const From& from) {
  const auto copy = [](const auto& source, auto& target) {
    target.set_storage(source.storage());
    *target.mutable_layout() = source.layout();
  };
  To to;
  if (from.has_array()) copy(from.array(), *to.mutable_array());
  to.set_record_kind(from.record_kind());
  for (const auto& [field, array] : from.arrays()) copy(array, (*to.mutable_arrays())[field]);
  *to.mutable_scalars() = from.scalars();
  return to;
}

}  // namespace

stored::Value to_stored(const internal::StoredValue& value) { return convert<stored::Value>(value); }

internal::StoredValue from_stored(const stored::Value& value) {
  return convert<internal::StoredValue>(value);
}

}  // namespace tileyard
