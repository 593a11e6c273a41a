// FFTW's transform of a few lines, from one buffer to another.
#pragma once

#include <tileyard/types.h>

#include <compare>
#include <memory>

namespace tileyard {

struct BatchShape {
  Index length = 0;
  Index lines = 0;
  // Element i of line k comes in at i * in_step + k * in_line, and goes out at i + k * out_line.
  Index in_step = 0;
  Index in_line = 0;
  Index out_line = 0;
  bool inverse = false;

  auto operator<=>(const BatchShape&) const = default;
};

// One task owns it. Plans are shared by all tasks. They are made without timing anything, so that every agent
// gets the same bits. T is std::complex<float> or std::complex<double>.
template <class T>
class BatchTransform {
 public:
  explicit BatchTransform(const BatchShape& shape);

  const BatchShape& shape() const { return shape_; }
  T* in() const { return in_.get(); }
  T* out() const { return out_.get(); }
  // Unscaled. It spoils `in`.
  void run() const;

 private:
  using Buffer = std::unique_ptr<T, void (*)(void*)>;

  BatchShape shape_;
  Buffer in_;
  Buffer out_;
  std::shared_ptr<void> plan_;
};

}  // namespace tileyard
