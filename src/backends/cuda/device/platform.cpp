#include "backends/cuda/platform.h"

#include <string>

#include "base/shared_library.h"
#include "build_config.h"

namespace detector::cuda {
namespace {

// The copy that the build found comes first; on another machine the loader looks for its name.
SharedLibrary open_library(const std::string& path, const std::string& title) {
  return {{path, path.substr(path.rfind('/') + 1)}, "install " + title + ", or add its folder to LD_LIBRARY_PATH"};
}

}  // namespace

void* library_function(Library library, const char* name) {
  if (library == Library::cudnn) {
    static const SharedLibrary cudnn = open_library(DETECTOR_CUDNN_LIBRARY, "cuDNN");
    return cudnn.symbol(name);
  }
  static const SharedLibrary cublas = open_library(DETECTOR_CUBLAS_LIBRARY, "cuBLAS");
  return cublas.symbol(name);
}

Platform platform() { return {DETECTOR_CUDNN != 0, DETECTOR_CUDNN_HALF != 0, false}; }

}  // namespace detector::cuda
