#pragma once

#include <tileyard/flow.h>

namespace tileyard {

// What one routine has to tell the user. A job has one `warning`, so the sentences add up in it.
class Warnings {
 public:
  explicit Warnings(Flow& flow) : flow_(flow) {}

  template <class... Parts>
  void add(const Parts&... parts) {
    text_ += concat(text_.empty() ? "" : " ", parts...);
    flow_.report("warning", text_);
  }

 private:
  Flow& flow_;
  std::string text_;
};

// Says that the result `x`, from the matrix `a` and finite operands, holds NaN or infinity.
void warn_of_overflow(Warnings& warnings, std::string_view a, const Array& x);
// Waits for `x`, and says so if it does.
void warn_unless_finite(Flow& flow, Warnings& warnings, std::string_view a, const Array& x);

}  // namespace tileyard
