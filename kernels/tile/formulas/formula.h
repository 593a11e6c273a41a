// An elementwise expression of any length, evaluated on blocks that stay in the cache.
//
// Its text is in postfix order, with spaces between the words:
//   A to Z           an operand
//   2  0.5  1.0,2.0  a number, which as in Python takes the precision of what is beside it; the last is
//   complex exp  where       a function of the values before it float32          the value before it in that
//   type, which must hold it
//   @3               the value of the word at that place, counted from 0, once more
// Each function rounds to its own type, so the bits are those of one formula for each.
#pragma once

#include <tileyard/value.h>

#include <memory>
#include <vector>

#include "kernels/tile/formulas/functions.h"

namespace tileyard::formula {

inline constexpr int kMostOperands = 26;

// Column-major elements. One row or one column is repeated.
struct Elements {
  const void* data;
  Index rows, cols;
};

// int64, float64 or complex128.
ElementType own_type(const Value& number);
// A number as a word of a formula.
std::string word_for(const Value& number);

// One thread at a time. It throws an invalid-input Error for a wrong text or element.
class Formula {
 public:
  Formula(std::string_view text, std::span<const ElementType> operands);

  ElementType type() const { return steps_[result_].type; }
  Index operations() const { return std::ssize(steps_); }
  // Whether Hermitian operands give a Hermitian result, down to the signs of its zeros.
  bool keeps_symmetry() const { return keeps_symmetry_; }
  // Its value where all operands are zero.
  Value at_zero();

  void evaluate(std::span<const Elements> operands, Index rows, Index cols, void* results);

 private:
  static constexpr int kNone = -1;
  // Elements in a block. A few blocks fit the first-level cache.
  static constexpr Index kBlock = 768;
  struct alignas(64) Room {
    std::byte
        bytes[kBlock * sizeof(Complex) + 64];  // the line more keeps rooms out of each other's cache sets
  };
  struct Step {
    ElementType type;
    Run run = nullptr;  // null for an operand and for a constant
    std::array<int, 3> from{kNone, kNone, kNone};
    int operand = kNone;
    Value constant;
    int room = kNone;
  };
  // A step's result, or else a number that has no type yet.
  struct Term {
    int step = kNone;
    Value number;
  };

  Term read(std::string_view word, std::vector<Term>& stack, const std::vector<Term>& earlier);
  Term apply(const Function& function, std::span<const Term> terms);
  ElementType common_type(std::span<const Term> terms) const;
  int typed(const Term& term, ElementType type, bool checked = false);
  int add(Step step);
  void prepare();
  void* room_of(const Step& step) const;

  std::vector<Step> steps_;  // the operands come first
  int result_ = 0;
  bool keeps_symmetry_ = true;
  std::unique_ptr<Room[]> rooms_;
  std::vector<const void*> values_;  // of each step, in the present block
};

}  // namespace tileyard::formula
