// Values and vectors as a routine gives them: in the precision and the square tiles of the user's matrix.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// Waits, and fails unless a float64 vector fits the precision of `type`. `noun` is "an eigenvalue" or the
// like.
void require_within(Flow& flow, std::string_view name, ElementType type, const Array& values,
                    std::string_view noun);
// From such a vector, with that check.
Array values_for(Flow& flow, const Array& a, ElementType type, const Array& values, std::string_view noun);
Array vectors_for(Flow& flow, const Array& a, const Array& vectors);
// The first columns of the identity, for a matrix that has no values.
Array identity_for(Flow& flow, const Array& a, ElementType type, Index rows, Index cols);

}  // namespace tileyard
