// A weights file that another program cuts or rewrites, before or after the back end has read it.
#include <chrono>
#include <filesystem>
#include <fstream>

#include "base/random.h"
#include "darknet/network.h"
#include "detector/detector.h"
#include "engine/loaded_model.h"
#include "support/support.h"

namespace detector {
namespace {

namespace fs = std::filesystem;
using test::error_of;
using test::mentions;

// A layer for each of the CPU's ways to pack: stem, Winograd, depthwise and matrix product.
constexpr const char* kCfg =
    "[net]\nwidth=16\nheight=16\nchannels=3\n"
    "[conv]\nfilters=32\nsize=3\npad=1\n[conv]\nfilters=32\nsize=3\npad=1\n"
    "[conv]\nfilters=32\ngroups=32\nsize=3\npad=1\n[conv]\nfilters=40\nsize=1\n";
constexpr std::size_t kFloats = 32 * (1 + 27) + 32 * (1 + 288) + 32 * (1 + 9) + 40 * (1 + 32);

std::string weights_bytes(int seed) {
  const std::vector<float> values = Random(seed).uniform(kFloats, -0.1F, 0.1F);
  return std::string("\0\0\0\0\2", 5) + std::string(15, '\0') +
         std::string(reinterpret_cast<const char*>(values.data()), kFloats * sizeof(float));
}

class ChangingWeights : public testing::TestWithParam<const char*> {
 protected:
  /// `change` runs once the file has been checked, and before the back end reads it.
  Model load(const std::function<void()>& change = [] {}) const {
    const ModelFiles files = {folder.write("m.cfg", kCfg), folder.write("m.weights", weights_bytes(1)), ""};
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));  // A file system's clock is coarse.
    Network network = darknet::load_network(files.cfg, files.weights, {});
    change();
    ModelOptions options;
    options.device = GetParam();
    return Model(load_model(std::move(network), files, options));
  }

  static std::vector<float> output_of(const Model& model) {
    const std::vector<float> input(model.info().input.size(), 0.5F);
    return Context(model).forward(input.data()).images.at(0).at(0).values;
  }

  test::TempFolder folder;
  std::string path = folder.path("m.weights");
};
INSTANTIATE_TEST_SUITE_P(Devices, ChangingWeights, testing::Values("cpu", "reference"));

TEST_P(ChangingWeights, AFileThatIsCutWhileItLoadsIsAnError) {
  for (const std::size_t size : {std::size_t{0}, kFloats, weights_bytes(1).size() - 1}) {
    EXPECT_TRUE(mentions(error_of([&] { load([&] { fs::resize_file(path, size); }); }), {"m.weights: ", "cut short"}))
        << size;
  }
}

TEST_P(ChangingWeights, TwoCheckpointsAreNeverMixed) {
  const auto rewrite = [&] { std::ofstream(path, std::ios::binary) << weights_bytes(2); };
  EXPECT_TRUE(mentions(error_of([&] { load(rewrite); }), {"m.weights: ", "changed while"}));
}

TEST_P(ChangingWeights, AFileThatIsReplacedByRenamingLoadsAsItWas) {
  const std::vector<float> expected = output_of(load());
  EXPECT_EQ(output_of(load([&] { fs::rename(folder.write("next", weights_bytes(2)), path); })), expected);
}

TEST_P(ChangingWeights, ALoadedModelNoLongerNeedsItsFile) {
  const std::vector<float> expected = output_of(load());
  const Model model = load();
  fs::resize_file(path, 0);
  EXPECT_EQ(output_of(model), expected);
}

}  // namespace
}  // namespace detector
