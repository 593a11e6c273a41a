// Makes an entry of the table of functions from a generic function of one, two or three elements.
#pragma once

#include <utility>

#include "kernels/tile/formulas/functions.h"
#include "kernels/tile/formulas/vector_math.h"
#include "kernels/tile/numbers/vectorised.h"

namespace tileyard::formula {

// The kinds of element that a function takes.
inline constexpr int kBool = 1, kInteger = 2, kReal = 4, kComplex = 8;
// A few instructions an element, and so worth compiling for each width of vector.
inline constexpr int kCheap = 16;

constexpr int kind_of(ElementType type) {
  if (is_integer(type)) return type == ElementType::boolean ? kBool : kInteger;
  return is_complex(type) ? kComplex : kReal;
}

template <class F, class R, class... T>
[[gnu::always_inline]] inline void for_each_element(R* __restrict results, Index count,
                                                    const T*... operands) {
  for (Index k = 0; k < count; ++k) results[k] = F()(operands[k]...);
}

template <class F, class... T>
struct Runs {
  using Result = std::invoke_result_t<F, T...>;

  template <std::size_t... kPlace>
  [[gnu::always_inline]] static void run(const void* const* operands, void* results, Index count,
                                         std::index_sequence<kPlace...> /*places*/) {
    for_each_element<F>(static_cast<Result*>(results), count, static_cast<const T*>(operands[kPlace])...);
  }
  static void plain(const void* const* operands, void* results, Index count) {
    run(operands, results, count, std::index_sequence_for<T...>());
  }
  TILEYARD_VECTORISED static void cloned(const void* const* operands, void* results, Index count) {
    run(operands, results, count, std::index_sequence_for<T...>());
  }
  static void wide(const void* const* operands, void* results, Index count) {
    cloned(operands, results, count);
  }
};

// `Last` is the type of the last operand, which is never a condition.
template <int kKinds, class F, class Last, class... T>
void add_form(Function& function) {
  using Made = Runs<F, T..., Last>;
  Function::Form& form = function.forms[static_cast<int>(type_of<Last>)];
  form.result = type_of<typename Made::Result>;
  if constexpr ((kKinds & kCheap) != 0 && kind_of(type_of<Last>) == kReal)
    form.run = Made::wide;
  else
    form.run = Made::plain;
}

template <int kOperands, int kKinds, class F>
Function function_of(std::string_view name, Typing typing, std::string_view summary, F /*of_elements*/) {
  Function function{name, summary, typing, kOperands};
  for (int type = TY_FLOAT32; type <= static_cast<int>(kLastElementType); ++type) {
    with_any_type(static_cast<ElementType>(type), [&]<class T>() {
      if constexpr ((kKinds & kind_of(type_of<T>)) != 0) {
        if constexpr (kOperands == 1) add_form<kKinds, F, T>(function);
        if constexpr (kOperands == 2) add_form<kKinds, F, T, T>(function);
        if constexpr (kOperands == 3) add_form<kKinds, F, T, bool, T>(function);
      }
    });
  }
  return function;
}

template <Vectorised kFunction, class T>
void vectorised_run(const void* const* operands, void* results, Index count) {
  apply_to_run(kFunction, static_cast<const T*>(operands[0]), static_cast<T*>(results), count);
}

template <Vectorised kFunction>
Function vectorised(Function function) {
  if (!has_vector_math()) return function;
  function.forms[TY_FLOAT32].run = vectorised_run<kFunction, float>;
  function.forms[TY_FLOAT64].run = vectorised_run<kFunction, double>;
  return function;
}

}  // namespace tileyard::formula
