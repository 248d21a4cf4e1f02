// Compiled once for each width of vectors. The table is the object's only external symbol.
#include "backends/cpu/kernels.h"
#include "backends/cpu/kernels/attention.h"
#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/windows.h"
#include "backends/cpu/kernels/winograd_product.h"
#include "backends/cpu/kernels/winograd_transforms.h"
#include "backends/cpu/kernels/winograd_weights.h"

namespace detector::cpu {
namespace {

template <class Element, bool Offered>
constexpr TensorKernels tensor_kernels() {
  if constexpr (Offered) {
    return {widen<Element>, finish<Element>, pool<Element>, winograd::transform_input<Element>,
            winograd::transform_output<Element>};
  } else {
    return {};
  }
}

}  // namespace

extern const Kernels DETECTOR_TABLE;
const Kernels DETECTOR_TABLE = {DETECTOR_ISA_NAME,
                                kLanes,
                                kPanel,
                                {multiply, winograd::transform_weights, winograd::multiply_points},
                                tensor_kernels<float, true>(),
                                tensor_kernels<Fp16, kStoresFp16>(),
                                depthwise,
                                attend,
                                interleave,
                                deinterleave};

}  // namespace detector::cpu
