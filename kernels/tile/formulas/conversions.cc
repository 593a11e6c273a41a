#include <algorithm>

#include "kernels/tile/formulas/functions.h"
#include "kernels/tile/numbers/element_cast.h"

namespace tileyard::formula {
namespace {

template <class To, class From>
void convert(const void* const* operands, void* results, Index count) {
  const auto* from = static_cast<const From*>(operands[0]);
  std::transform(from, from + count, static_cast<To*>(results), [](From x) { return element_cast<To>(x); });
}

[[noreturn]] void refuse_unfit(Complex x, ElementType type) {
  throw invalid_input(x.imag() == 0 ? concat(x.real()) : concat(x), " does not fit ", name_of(type),
                      x.imag() != 0 && !is_complex(type)
                          ? ": choose a complex type, or take the real part first"
                          : ": choose a type that holds it");
}

template <class To, class From>
void check_and_convert(const void* const* operands, void* results, Index count) {
  for (const From x : std::span(static_cast<const From*>(operands[0]), count)) {
    if (!fits<To>(x, false)) refuse_unfit(element_cast<Complex>(x), type_of<To>);
  }
  convert<To, From>(operands, results, count);
}

}  // namespace

Run conversion(ElementType from, ElementType to, bool checked) {
  return with_any_type(from, [&]<class From>() {
    return with_any_type(to, [&]<class To>() -> Run {
      if constexpr (!std::is_integral_v<From> && may_not_fit(type_of<From>, type_of<To>)) {
        if (checked) return check_and_convert<To, From>;
      }
      return convert<To, From>;
    });
  });
}

}  // namespace tileyard::formula
