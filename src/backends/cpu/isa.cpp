#include "backends/cpu/isa.h"

#include <algorithm>
#include <limits>

#include "backends/cpu/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "detector/error.h"

namespace detector::cpu {

// CMake makes these names from those of the instruction sets.
extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels, neon_kernels;

namespace {

struct Isa {
  const Kernels* kernels;
  bool supported;
};

std::vector<Isa> compiled_isas() {
#if defined(DETECTOR_X86_KERNELS)
  __builtin_cpu_init();  // These checks include whether the operating system saves the wide registers.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq");
  return {{&avx512_kernels, avx512}, {&avx2_kernels, avx2}, {&baseline_kernels, true}};
#elif defined(DETECTOR_NEON_KERNELS)
  return {{&neon_kernels, true}};
#else
  return {{&baseline_kernels, true}};
#endif
}

}  // namespace

// From the best time for a product of some 25 µs, over enough runs for the wide units to wake.
double peak_flop_per_ms(const Kernels& kernels) {
  constexpr int kRows = 48;
  constexpr int kSide = 128;
  constexpr int kRuns = 40;
  const Buffer zeros = Buffer::zeros(std::size_t{kSide} * kSide);
  const Buffer out(std::size_t{kRows} * kSide);
  const float* source = zeros.data();
  Product product;
  product.sources = &source;
  product.stride = product.out_stride = product.depth = product.filters = kSide;
  product.rows = kRows;
  product.weights = product.bias = zeros.data();
  product.out = out.data();
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kRuns; ++run) {
    const Stopwatch watch;
    kernels.multiply(product);
    best = std::min(best, watch.ms());
  }
  return 2.0 * kRows * kSide * kSide / best;
}

std::vector<const Kernels*> usable_kernels() {
  std::vector<const Kernels*> usable;
  for (const Isa& isa : compiled_isas()) {
    if (isa.supported) usable.push_back(isa.kernels);
  }
  // Some CPUs have one 512-bit pipe, or issue such vectors in halves. There the lanes that narrow layers leave empty,
  // and the lower clock, are a loss. It is measured once, so that every model in a process gets the same answer.
  if (usable.front()->lanes == 16) {
    constexpr double kWorthwhileGain = 1.2;
    static const bool kWideIsFaster = peak_flop_per_ms(*usable[0]) > kWorthwhileGain * peak_flop_per_ms(*usable[1]);
    if (!kWideIsFaster) std::swap(usable[0], usable[1]);
  }
  return usable;
}

const Kernels& kernels_named(const std::string& name) {
  if (name.empty()) return *usable_kernels().front();
  bool known = false;
  std::string choices;
  for (const Isa& isa : compiled_isas()) {
    if (lower_case(name) == isa.kernels->name) {
      if (isa.supported) return *isa.kernels;
      known = true;
    }
    if (isa.supported) choices += concat(choices.empty() ? "" : ", ", isa.kernels->name);
  }
  throw Error(known ? concat("this CPU cannot run the instruction set '", name, "'")
                    : concat("this build has no instruction set '", name, "'"),
              concat("choose from ", choices));
}

Curve curve_of(Activation activation) {
  switch (activation) {
    case Activation::relu:
    case Activation::leaky:
    case Activation::relie: return {Activation::linear, -activate(activation, -1.0F) - 1};
    default: return {activation, 0};
  }
}

void activate_each(Activation activation, float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = activate(activation, values[i]);
}

}  // namespace detector::cpu
