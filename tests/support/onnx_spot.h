// Tiny ONNX detectors. tests/project/onnx_spot.py makes them, and says what they find.
#pragma once

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "detector/image.h"
#include "support/support.h"

namespace detector::test {

/// `words` are a task, and any of "dynamic", "nms_free" and "external". Returns the path.
inline std::string write_onnx_spot(const std::string& path, std::vector<std::string> words = {}) {
  words.insert(words.begin(), {"python3", "-S", source_path("tests/project/onnx_spot.py"), path});
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  int status = 1;
  if (posix_spawnp(&child, "python3", nullptr, nullptr, arguments.data(), environ) == 0) waitpid(child, &status, 0);
  if (status != 0) throw std::runtime_error("onnx_spot.py could not write " + path);
  return path;
}

/// Black, with a green square of `side` pixels whose top left is at that pixel.
inline Image spot_picture(int width = 64, int height = 64, int left = 16, int top = 40, int side = 8) {
  Image image{width, height, PixelFormat::rgb, std::vector<std::uint8_t>(std::size_t{3} * width * height)};
  for (int y = top; y < top + side; ++y) {
    for (int x = left; x < left + side; ++x) image.pixels[3 * (static_cast<std::size_t>(y) * width + x) + 1] = 255;
  }
  return image;
}

}  // namespace detector::test
