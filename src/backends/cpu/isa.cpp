#include "backends/cpu/isa.h"

#if defined(DETECTOR_X86_KERNELS)
#include <cpuid.h>
#elif defined(DETECTOR_NEON_KERNELS)
#include <sys/auxv.h>
#endif

#include <algorithm>
#include <limits>

#include "backends/cpu/buffer.h"
#include "base/clock.h"
#include "base/half.h"
#include "base/text.h"
#include "detector/error.h"

namespace detector::cpu {

// CMake makes these names from those of the instruction sets.
extern const Kernels baseline_kernels, avx2_kernels, avx512_kernels, neon_kernels;
extern const PairKernels baseline_pairs, avx2_pairs, avx_vnni_pairs, avx512_vnni_pairs, neon_fp16_pairs;

namespace {

struct CompiledIsa {
  Isa isa;
  bool supported;
};

#if defined(DETECTOR_X86_KERNELS)
/// A leaf that the CPU lacks is all zeros.
struct Cpuid {
  Cpuid(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx); }

  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

std::vector<CompiledIsa> compiled_isas() {
  __builtin_cpu_init();  // Its checks include whether the operating system saves the wide registers.
  const bool f16c = (Cpuid(1, 0).ecx & bit_F16C) != 0;
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && f16c;
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  // Without VNNI, AVX-512 takes two instructions for a pair, on the two ports that its FMAs have.
  std::vector<CompiledIsa> isas = {
      {{&avx512_kernels, &avx512_vnni_pairs}, avx512 && __builtin_cpu_supports("avx512vnni")},
      {{&avx512_kernels, nullptr}, avx512}};
#ifdef DETECTOR_AVX_VNNI_KERNELS
  isas.push_back({{&avx2_kernels, &avx_vnni_pairs}, avx2 && (Cpuid(7, 1).eax & bit_AVXVNNI) != 0});
#endif
  isas.push_back({{&avx2_kernels, &avx2_pairs}, avx2});
  isas.push_back({{&baseline_kernels, &baseline_pairs}, true});
  return isas;
}
#elif defined(DETECTOR_NEON_KERNELS)
// NEON's 16-bit integers make no more 32-bit sums in an instruction than its floats do.
std::vector<CompiledIsa> compiled_isas() {
  return {{{&neon_kernels, &neon_fp16_pairs}, (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0},
          {{&neon_kernels, nullptr}, true}};
}
#else
std::vector<CompiledIsa> compiled_isas() { return {{{&baseline_kernels, nullptr}, true}}; }
#endif

}  // namespace

// From the best time for a product of some 25 µs, over enough runs for the wide units to wake.
double peak_flop_per_ms(const ProductKernels& products) {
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
  product.weights = product.start = product.row_scales = product.filter_scales = zeros.data();
  product.out = out.data();
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kRuns; ++run) {
    const Stopwatch watch;
    products.multiply(product);
    best = std::min(best, watch.ms());
  }
  return 2.0 * kRows * kSide * kSide / best;
}

std::vector<Isa> supported_isas() {
  std::vector<Isa> supported;
  for (const CompiledIsa& compiled : compiled_isas()) {
    if (compiled.supported) supported.push_back(compiled.isa);
  }
  return supported;
}

std::vector<Isa> ranked_isas(Precision precision) {
  std::vector<Isa> isas = supported_isas();
  isas.erase(std::unique(isas.begin(), isas.end(), [](const Isa& a, const Isa& b) { return a.kernels == b.kernels; }),
             isas.end());
  if (isas[0].kernels->lanes < 16 || (precision == Precision::half && isas[0].pairs != nullptr)) return isas;
  // Some CPUs have one 512-bit pipe, or issue such vectors in halves. There the lanes that narrow layers leave empty,
  // and the lower clock, are a loss. It is measured once, so that every model in a process gets the same answer.
  constexpr double kWorthwhileGain = 1.2;
  static const bool kWideIsFaster = [&] {
    constexpr int kTries = 2;  // The wide units can be slow to wake.
    for (int attempt = 0; attempt < kTries; ++attempt) {
      const double wide = peak_flop_per_ms(isas[0].kernels->products);
      if (wide > kWorthwhileGain * peak_flop_per_ms(isas[1].kernels->products)) return true;
    }
    return false;
  }();
  if (!kWideIsFaster) std::swap(isas[0], isas[1]);
  return isas;
}

Isa isa_named(const std::string& name, Precision precision) {
  const std::vector<Isa> isas = ranked_isas(precision);
  if (name.empty()) return isas.front();
  std::string choices;
  for (const Isa& isa : isas) {
    if (lower_case(name) == isa.kernels->name) return isa;
    choices += concat(choices.empty() ? "" : ", ", isa.kernels->name);
  }
  const std::vector<CompiledIsa> compiled = compiled_isas();
  const bool known = std::any_of(compiled.begin(), compiled.end(),
                                 [&](const CompiledIsa& one) { return lower_case(name) == one.isa.kernels->name; });
  throw Error(known ? concat("this CPU cannot run the instruction set '", name, "'")
                    : concat("this build has no instruction set '", name, "'"),
              concat("choose from ", choices));
}

FusedActivation fuse(Activation activation) {
  switch (activation) {
    case Activation::relu:
    case Activation::leaky:
    case Activation::relie: return {Activation::linear, -activate(activation, -1.0F)};
    default: return {activation};
  }
}

void activate_each(Activation activation, float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = activate(activation, values[i]);
}

void widen_each(const std::uint16_t* halves, float* values, int count) {
  for (int i = 0; i < count; ++i) values[i] = to_float(Half{halves[i]});
}

void narrow_each(const float* values, std::uint16_t* halves, int count) {
  for (int i = 0; i < count; ++i) halves[i] = to_half(values[i]).bits;
}

}  // namespace detector::cpu
