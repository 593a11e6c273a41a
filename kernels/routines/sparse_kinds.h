// The records of sparse/, which the dense routines hand on to the routines there.
#pragma once

#include <tileyard/value.h>

namespace tileyard {

inline constexpr std::string_view kSparseMatrix = "sparse";
inline constexpr std::string_view kSparseFactor = "sparse_cholesky";

inline bool is_sparse(const Value& a) {
  return a.is_record() && (a.record().kind() == kSparseMatrix || a.record().kind() == kSparseFactor);
}

}  // namespace tileyard
