#include "backends/cuda/convolver.h"

#include "base/text.h"
#include "graph/ops.h"

namespace detector::cuda {

std::string ConvProblem::key() const {
  const auto axis = [](const WindowAxis& a) {
    return concat(" ", a.size, "/", a.stride, "p", a.before, "d", a.dilation);
  };
  return concat(precision == Precision::fp16 ? "fp16 " : "fp32 ", batch, "x", describe(input), " to ", describe(output),
                " g", groups, axis(window.y), axis(window.x));
}

std::string load_convolution_library([[maybe_unused]] const Gpu& gpu) {
#if DETECTOR_CUDNN_HEADERS_FOUND
  if (gpu.cudnn) return load_cudnn(gpu);
#endif
  return load_cublas();
}

std::unique_ptr<Convolver> make_convolver(const Gpu& gpu, const Stream& stream, [[maybe_unused]] const LogSink& log) {
#if DETECTOR_CUDNN_HEADERS_FOUND
  if (gpu.cudnn) return make_cudnn_convolver(gpu, stream, log);
#endif
  return make_cublas_convolver(gpu, stream);
}

}  // namespace detector::cuda
