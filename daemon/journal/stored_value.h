// Between the values that are stored and those that agents are told.
#pragma once

#include <tileyard/internal/link.pb.h>

#include "daemon/journal/records.pb.h"

namespace tileyard {

stored::Value to_stored(const internal::StoredValue& value);
internal::StoredValue from_stored(const stored::Value& value);

}  // namespace tileyard
