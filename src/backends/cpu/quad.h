// Vectors of four floats, which every CPU has, for the code that is compiled only once.
#pragma once

namespace detector::cpu {

constexpr int kQuad = 4;
using Quad = float __attribute__((vector_size(kQuad * sizeof(float))));

inline Quad load_quad(const float* from) {
  Quad values;
  __builtin_memcpy(&values, from, sizeof(Quad));
  return values;
}

inline void store_quad(float* to, Quad values) { __builtin_memcpy(to, &values, sizeof(Quad)); }

}  // namespace detector::cpu
