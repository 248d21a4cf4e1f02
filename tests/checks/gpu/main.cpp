// The part of scripts/check_gpu.sh that `detector selftest` does not cover: each tile, the guards and whole networks.
#include <functional>
#include <iostream>
#include <string>
#include <vector>

#include "engine/devices.h"
#include "model_check.h"
#include "overflow_check.h"
#include "tile_check.h"

namespace detector::gpu_check {
namespace {

constexpr const char* kUsage = R"(usage: gpu-check [-device NAME] [-side PIXELS] [-runs N] [-layers] [CFG | ONNX]...
       gpu-check [-device NAME] -only tiles
       gpu-check [-device NAME] -only first-load CFG | ONNX
       gpu-check [-device NAME] -only can-run-own
)";

// A check that throws must not hide those after it.
bool attempt(const std::function<bool()>& check) {
  try {
    return check();
  } catch (const Error& error) {
    std::cout << "FAIL  " << error.what() << std::endl;
    return false;
  }
}

bool run_checks(Settings settings, const std::string& only, const std::vector<std::string>& models) {
  const DeviceInfo device = first_device({settings.device})->info();
  settings.device = device.id;
  settings.own_kernels = is_cuda(device) && has_fp16_device(device.id, KernelChoice::own);
  if (only == "can-run-own") return settings.own_kernels;
  bool passed = true;
  if (settings.own_kernels) {
    passed = attempt([&] { return check_tiles(std::stoi(device.id.substr(device.id.find(':') + 1)), std::cout); });
    if (only == "tiles") return passed;
    passed = attempt([&] { return check_overflow(device.id, KernelChoice::own, std::cout); }) && passed;
  } else {
    std::cout << "skipped: the kernels own and fastest: they need CUDA and sm_70 or later" << std::endl;
  }
  passed = attempt([&] { return check_overflow(device.id, KernelChoice::library, std::cout); }) && passed;
  for (const std::string& model : models) {
    passed = attempt([&] { return check_model(model, settings, std::cout); }) && passed;
  }
  return passed;
}

}  // namespace
}  // namespace detector::gpu_check

int main(int argc, char** argv) try {
  using namespace detector::gpu_check;
  const std::vector<std::string> words(argv + 1, argv + argc);
  Settings settings;
  std::string only;
  std::vector<std::string> models;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const bool has_value = i + 1 < words.size();
    if (words[i] == "-device" && has_value) {
      settings.device = words[++i];
    } else if (words[i] == "-side" && has_value) {
      settings.side = std::stoi(words[++i]);
    } else if (words[i] == "-runs" && has_value) {
      settings.runs = std::stoi(words[++i]);
    } else if (words[i] == "-only" && has_value) {
      only = words[++i];
    } else if (words[i] == "-layers") {
      settings.layers = true;
    } else if (words[i].rfind('-', 0) == 0) {
      std::cerr << kUsage;
      return 2;
    } else {
      models.push_back(words[i]);
    }
  }
  if (only == "first-load" && models.size() == 1) return check_first_load(models[0], settings, std::cout) ? 0 : 1;
  if (settings.runs < 1 || (only.empty() ? models.empty() : only != "tiles" && only != "can-run-own")) {
    std::cerr << kUsage;
    return 2;
  }
  return run_checks(settings, only, models) ? 0 : 1;
} catch (const std::exception& error) {
  std::cout << "FAIL  " << error.what() << std::endl;
  return 1;
}
