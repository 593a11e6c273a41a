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

// Waits for `x`, which was solved for with `a` from finite operands, and warns if it holds NaN or infinity.
void warn_unless_finite(Flow& flow, Warnings& warnings, std::string_view a, const Array& x);
inline void warn_unless_finite(Flow& flow, Warnings& warnings, const Array& a, const Array& x) {
  warn_unless_finite(flow, warnings, std::string(a.name()), x);
}

}  // namespace tileyard
