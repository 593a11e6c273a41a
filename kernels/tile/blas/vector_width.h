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

template <class Body>
[[gnu::target("avx512f,fma"), gnu::flatten]] void with_avx512(const Body& body) {
  body.template operator()<64>();
}
template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void with_avx2(const Body& body) {
  body.template operator()<32>();
}

// Calls body<vector_width()>(), compiled with all that it calls for vectors of that width.
template <class Body>
void with_vectors(const Body& body) {
  if (vector_width() == 64) return with_avx512(body);
  if (vector_width() == 32) return with_avx2(body);
  body.template operator()<16>();
}

}  // namespace tileyard::blas
