// Compiled once for each instruction set. The table is the object's only external symbol.
#include "backends/cpu/kernels.h"
#include "backends/cpu/kernels/attention.h"
#include "backends/cpu/kernels/layout.h"
#include "backends/cpu/kernels/product.h"
#include "backends/cpu/kernels/windows.h"
#include "backends/cpu/kernels/winograd_product.h"
#include "backends/cpu/kernels/winograd_transforms.h"

namespace detector::cpu {

extern const Kernels DETECTOR_TABLE;
const Kernels DETECTOR_TABLE = {DETECTOR_ISA_NAME,
                                kLanes,
                                kPanel,
                                multiply,
                                depthwise,
                                pool,
                                attend,
                                copy,
                                interleave,
                                deinterleave,
                                finish,
                                winograd::transform_weights,
                                winograd::transform_input,
                                winograd::multiply_points,
                                winograd::transform_output};

}  // namespace detector::cpu
