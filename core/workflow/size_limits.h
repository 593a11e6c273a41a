// How large a workflow may be. docs/workflows.md states the same numbers.
#pragma once

#include <tileyard/error.h>

#include <cstddef>

namespace tileyard {

inline constexpr std::size_t kMaxWorkflowFileBytes = std::size_t{2} << 20;  // also once aliases are expanded
inline constexpr std::size_t kMaxWorkflowSteps = 100'000;
inline constexpr std::size_t kMaxWorkflowNames = 16'384;  // parameters, arrays and variables together
inline constexpr int kMaxStepNesting = 32;
inline constexpr std::size_t kMaxExpressionBytes = 16'384;
inline constexpr int kMaxExpressionDepth = 100;

// One of these limits was passed.
class LimitError : public Error {
 public:
  template <class... Parts>
  explicit LimitError(const char* first, const Parts&... rest)
      : Error(Reason::invalid_input, concat(first, rest...)) {}
};

}  // namespace tileyard
