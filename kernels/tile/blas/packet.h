// As many neighbouring elements, real or complex, as one vector register holds.
#pragma once

#include <tileyard/types.h>

#include <cstring>

namespace tileyard::blas {

template <class T, int kBytes>
struct Packet {
  static constexpr bool kComplex = is_complex(type_of<T>);
  static constexpr Index kSize = kBytes / sizeof(T), kLanes = kBytes / sizeof(Real<T>);
  using Vector [[gnu::vector_size(kBytes)]] = Real<T>;

  void load(const T* from) { std::memcpy(&lanes, from, kBytes); }
  void store(T* to) const { std::memcpy(static_cast<void*>(to), &lanes, kBytes); }

  // i times x.
  void turn(const Packet& x) {
    for (Index k = 0; k < kLanes; k += 2) {
      lanes[k] = -x.lanes[k + 1];
      lanes[k + 1] = x.lanes[k];
    }
  }
  // Adds `factor` times x.
  void add(T factor, const Packet& x) {
    lanes += x.lanes * std::real(factor);
    if constexpr (kComplex) {
      Packet turned{};
      turned.turn(x);
      lanes += turned.lanes * factor.imag();
    }
  }
  Real<T> sum_of_lanes() const {
    if constexpr (kLanes == 2) {
      return lanes[0] + lanes[1];
    } else {
      Packet<Real<T>, kBytes / 2> halves[2];
      std::memcpy(halves, &lanes, kBytes);
      halves[0].lanes += halves[1].lanes;
      return halves[0].sum_of_lanes();
    }
  }

  Vector lanes;
};

}  // namespace tileyard::blas
