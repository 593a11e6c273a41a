// The table of elementwise functions. Formulas, the routines of these names, and so the workflow language and
// Python, all follow from it. Names and results are those of NumPy and scipy.special.
#pragma once

#include <tileyard/types.h>

#include <array>
#include <span>
#include <string_view>

namespace tileyard::formula {

// Computes `count` results. They lie apart from the operands.
using Run = void (*)(const void* const* operands, void* results, Index count);

// What becomes of the type that the operands have in common.
enum class Typing : std::uint8_t {
  same,
  floating,  // integers become the narrowest floats that hold them
  quotient,  // integers become float64
  comparison,
  logical,  // every operand becomes a boolean
  choice    // the first does, and the others have a type in common
};

struct Function {
  struct Form {
    Run run = nullptr;  // null if the function does not take this type
    ElementType result{};
  };

  const Form& on(ElementType type) const { return forms[static_cast<int>(type)]; }

  std::string_view name, summary;
  Typing typing = Typing::same;
  int operands = 1;
  std::array<Form, static_cast<int>(kLastElementType) + 1> forms{};
};

std::span<const Function> functions();
// Null if there is none.
const Function* function_named(std::string_view name);

// With `checked` it throws for an element that does not fit.
Run conversion(ElementType from, ElementType to, bool checked);

}  // namespace tileyard::formula
