// Times detections through the C++ API: time_detect CFG WEIGHTS PICTURE DEVICE THREADS. For ONNX, WEIGHTS is empty.
// For each line on stdin it detects once. It prints the milliseconds of wall and CPU time, the number of boxes, and the
// milliseconds of resizing, the network and decoding.
#include <chrono>
#include <ctime>
#include <iostream>
#include <string>

#include "detector/detector.h"

int main(int count, char** words) {
  if (count != 6) return 2;
  detector::ModelOptions options;
  options.device = words[4];
  options.threads = std::stoi(words[5]);
  const detector::Model model({words[1], words[2], ""}, options);
  const detector::Image image = detector::load_image(words[3]);
  detector::Context context(model);
  for (std::string line; std::getline(std::cin, line);) {
    const auto start = std::chrono::steady_clock::now();
    const std::clock_t cpu_start = std::clock();
    context.submit({image.view()});
    const detector::BatchResult result = context.wait();
    const double cpu_ms = static_cast<double>(std::clock() - cpu_start) * 1000 / CLOCKS_PER_SEC;
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    std::size_t boxes = 0;
    for (const detector::Detection& detection : result.images.front()) boxes += detection.scores.size();
    std::cout << time.count() << ' ' << cpu_ms << ' ' << boxes << ' ' << result.times.prepare_ms << ' '
              << result.times.network_ms << ' ' << result.times.decode_ms << std::endl;
  }
}
