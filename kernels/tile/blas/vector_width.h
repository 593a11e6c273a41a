// The vectors that our own inner loops use. They follow OpenBLAS's kernels and not the processor, since loops
// with and without fused multiplications round differently, and hosts with one type of kernels must give the
// same bits.
#pragma once

#include <cblas.h>
#include <strings.h>

#include <algorithm>
#include <initializer_list>

namespace tileyard::blas {

// In bytes. From 32 on, multiplications are fused.
inline int vector_width() {
  static const int width = [] {
    const auto among = [](std::initializer_list<const char*> cores) {
      return std::ranges::any_of(
          cores, [](const char* name) { return strcasecmp(name, openblas_get_corename()) == 0; });
    };
    if (among({"SkylakeX", "Cooperlake", "SapphireRapids"})) return 64;
    return among({"Haswell", "Zen", "Excavator"}) ? 32 : 16;
  }();
  return width;
}

}  // namespace tileyard::blas
