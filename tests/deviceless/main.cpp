// deviceless_check LIBCUDNN SM[,SM]... CFG...
// Runs each network in FP16 on the double, then asks the real cuDNN about every convolution that the back end made.
#include <algorithm>
#include <iostream>
#include <map>
#include <sstream>

#include "base/shared_library.h"
#include "base/text.h"
#include "darknet/network.h"
#include "detector/context.h"
#include "deviceless/descriptor_rules.h"
#include "deviceless/engines.h"
#include "engine/loaded_model.h"
#include "engine/synthetic_image.h"

namespace detector::deviceless {
namespace {

using Convolutions = std::map<std::string, simulated::Work>;

void add_convolutions(const std::string& cfg, Convolutions& distinct) {
  ModelOptions options;
  options.device = "cuda";
  options.precision = Precision::fp16;
  const Model model(load_model(darknet::seeded_network(cfg, 1, {}), {cfg}, options));
  Context context(model);
  simulated::take_trace();
  context.forward(photograph_like_tensor(model.info().input, 1).values.data());
  int count = 0;
  for (const simulated::Work& work : simulated::take_trace()) {
    if (work.kind != simulated::Work::Kind::convolution) continue;
    const std::size_t alignment = std::min<std::size_t>(work.alignment, 16);
    distinct[concat(describe(work.shape), work.half ? " half" : " float", work.nhwc ? " NHWC" : " NCHW", " aligned to ",
                    alignment)] = work;
    ++count;
  }
  if (count == 0) throw std::runtime_error(cfg + " made no cuDNN convolution");
  std::cout << cfg << ": " << count << " convolutions\n";
}

bool all_have_tensor_cores(const Cudnn& cudnn, int sm, const Convolutions& convolutions) {
  const std::int64_t limit = std::int64_t{ModelOptions().workspace_mb} << 20;
  std::size_t planned = 0;
  std::size_t planned_misaligned = 0;
  std::int64_t largest = 0;
  for (auto [name, work] : convolutions) {
    const std::optional<std::int64_t> workspace = tensor_core_workspace(cudnn, sm, work);
    largest = std::max(largest, workspace.value_or(0));
    if (work.half && workspace && *workspace <= limit) {
      ++planned;
    } else {
      std::cout << "FAIL  sm_" << sm << " has no FP16 tensor-core engine within the workspace for " << name << "\n";
    }
    work.alignment = 2;
    planned_misaligned += tensor_core_workspace(cudnn, sm, work) ? 1 : 0;
  }
  std::cout << "sm_" << sm << ": " << planned << " of " << convolutions.size()
            << " distinct convolutions have a tensor-core engine, in at most "
            << describe_bytes(static_cast<double>(largest)) << " of workspace; aligned to 2 bytes, as a control, "
            << planned_misaligned << "\n";
  if (planned_misaligned == convolutions.size()) std::cout << "FAIL  the control passed, so this shows nothing\n";
  return planned == convolutions.size() && planned_misaligned < convolutions.size();
}

bool check(const std::string& library_path, const std::string& sms, const std::vector<std::string>& cfgs) {
  const SharedLibrary library({library_path}, "give the path of libcudnn.so.9");
  const Cudnn cudnn = [&](const char* name) { return library.symbol(name); };
  std::cout << "cuDNN " << DETECTOR_CUDNN(cudnn, cudnnGetVersion)() << "\n";
  simulated::reset();
  bool passed = descriptor_rules_agree(cudnn);
  Convolutions convolutions;
  for (const std::string& cfg : cfgs) add_convolutions(cfg, convolutions);
  std::istringstream list(sms);
  for (std::string sm; std::getline(list, sm, ',');) {
    passed = all_have_tensor_cores(cudnn, std::stoi(sm), convolutions) && passed;
  }
  return passed;
}

}  // namespace
}  // namespace detector::deviceless

int main(int argc, char** argv) {
  if (argc < 4 || *argv[2] == '\0') {
    std::cerr << "usage: deviceless_check LIBCUDNN SM[,SM]... CFG...\n";
    return 2;
  }
  try {
    return detector::deviceless::check(argv[1], argv[2], {argv + 3, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "deviceless_check: " << error.what() << "\n";
    return 1;
  }
}
