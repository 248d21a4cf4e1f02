// Model files that the engine knows by name, only to refuse them with advice.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/text.h"

namespace detector {

struct OtherFormat {
  std::string_view extension;
  const char* objection;
};

inline constexpr OtherFormat kOtherFormats[] = {
    {".pt", "a PyTorch checkpoint cannot be run without PyTorch"},
    {".pth", "a PyTorch checkpoint cannot be run without PyTorch"},
    {".ckpt", "a checkpoint cannot be run without the framework that wrote it"},
    {".safetensors", "a safetensors file holds weights, but no network"},
    {".torchscript", "TorchScript cannot be run without PyTorch"},
    {".engine", "only TensorRT can run its engines"},
    {".trt", "only TensorRT can run its engines"},
    {".plan", "only TensorRT can run its engines"},
    {".tflite", "TensorFlow Lite files are not supported"},
    {".pb", "TensorFlow graphs are not supported"},
    {".mlpackage", "Core ML models are not supported"},
    {".mlmodel", "Core ML models are not supported"},
    {".mnn", "MNN files are not supported"},
    {".rknn", "RKNN files are not supported"}};

/// An .mlpackage is a folder, so shells complete its name with a slash.
inline std::filesystem::path without_last_slash(const std::filesystem::path& path) {
  return path.has_filename() ? path : path.parent_path();
}

/// By extension, in any letter case; null if it is none of them.
inline const OtherFormat* other_format(const std::string& path) {
  const std::string extension = lower_case(without_last_slash(path).extension().native());
  for (const OtherFormat& format : kOtherFormats) {
    if (format.extension == extension) return &format;
  }
  return nullptr;
}

}  // namespace detector
