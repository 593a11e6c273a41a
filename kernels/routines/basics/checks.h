// Checks of a routine's input. Each throws an Error that names the array and, for a value, the first bad
// place by columns. Those that take a flow wait for the array, and pass in a survey.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// "K.mtx (3 x 4)", or "b (3 elements)".
std::string describe(const Array& a);

// A count that comes as a Value. As for an integer parameter in a workflow, a real such as 1e6 will do.
Index whole_number(const Value& count);

// `purpose` is the routine's name.
void require_square(const Array& a, std::string_view purpose);
// `b` must have `rows` rows, to be a right-hand side for `a`.
void require_rows(const Array& a, const Array& b, Index rows);
// For an array that is changed in place, and so cannot be promoted.
void require_holds(const Array& a, ElementType type, std::string_view purpose);

void require_finite(Flow& flow, const Array& a);
// Finite, and Hermitian to within rounding. An array that stores one triangle need only be finite.
void require_hermitian(Flow& flow, const Array& a);
// The index, from 1, of the first exact zero there, or 0 if there is none.
Index first_zero_on_diagonal(Flow& flow, const Array& a);
// An exact zero on the diagonal is Reason::singular, with its index.
void require_nonzero_diagonal(Flow& flow, const Array& a);

}  // namespace tileyard
