// Compiled once for each instruction that multiplies 16-bit pairs. The table is the object's only external symbol.
#include "backends/cpu/kernels.h"
#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/quantize.h"
#ifndef DETECTOR_FP16_PAIRS
#include "backends/cpu/kernels/winograd_product.h"
#include "backends/cpu/kernels/winograd_weights.h"
#endif

namespace detector::cpu {

extern const PairKernels DETECTOR_TABLE;
const PairKernels DETECTOR_TABLE = {DETECTOR_ISA_NAME,
                                    kPairFormat,
                                    kMostPairChannels,
                                    kPairSpeedUp,
#ifdef DETECTOR_FP16_PAIRS
                                    // Winograd's transforms would magnify the rounding of FP16 sums about ninefold.
                                    {multiply, nullptr, nullptr},
#else
                                    {multiply, winograd::transform_weights, winograd::multiply_points},
#endif
                                    quantize,
                                    fit_scales,
                                    quantize_weights};

}  // namespace detector::cpu
