// A generalised Hermitian eigenproblem as a standard one, C y = λ y, by the Cholesky factor of B = L Lᴴ.
#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// As LAPACK numbers them.
enum class Pencil : Index { a_over_b = 1, a_times_b, b_times_a };

// A new array of this request, which is lower, full or symmetric, for the Hermitian matrix that the lower
// triangle of `a` stands for, or the upper one if it stores that.
Array hermitian_copy(Flow& flow, const Array& a, const ArraySpec& spec);

// The routine's flow owns it.
class StandardForm {
 public:
  // `b` is empty, a positive definite matrix or the result of cho_factor. `purpose` is the routine's name.
  // With `check` it waits, and fails unless both matrices are Hermitian.
  StandardForm(Flow& flow, Array a, const Value& b, Pencil pencil, bool check, std::string_view purpose);

  ElementType type() const { return type_; }
  // A new C, of this request, which is lower or symmetric. It is 2 to the power `exponent` too small.
  Array matrix(const ArraySpec& spec);
  int exponent() const { return exponent_; }
  // The problem's own vectors for those of C, which it may overwrite.
  Array vectors(const Array& y) const;
  // B X.
  Array times_b(const Array& x) const;

 private:
  Flow& flow_;
  Array a_, l_;
  Pencil pencil_;
  ElementType type_;
  int exponent_ = 0;
};

}  // namespace tileyard
