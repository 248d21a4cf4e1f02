// The networks in cfg/, and those that Darknet publishes.
#include <filesystem>
#include <map>

#include "darknet/fixtures.h"
#include "darknet/names.h"
#include "darknet/text_file.h"

namespace detector::darknet {
namespace {

using test::mentions;
using test::shared_path;
using test::source_path;

const struct {
  std::string name;
  std::string upstream;
  std::uint64_t weights_bytes;  // 20 for the header, and 4 for each number.
} kOwnNetworks[] = {{"yolov3", "yolov3", 248'007'048},
                    {"yolov3-tiny", "yolov3-tiny", 35'434'956},
                    {"yolov4", "yolov4", 257'717'640},
                    {"yolov4-tiny", "yolov4-tiny", 24'251'276},
                    {"yolov7-tiny", "yolov7-tiny", 24'967'560},
                    {"csresnext50-panet-spp", "csresnext50-panet-spp", 228'123'400},
                    {"csdarknet53-panet-spp", "cd53paspp-gamma", 257'717'640}};

TEST(OwnNetworks, NeedAsManyWeightsAsTheirUpstreamTwins) {
  for (const auto& network : kOwnNetworks) {
    Log log;
    const Outline outline = outline_of(read_text(source_path("cfg/" + network.name + ".cfg")), log);
    EXPECT_EQ(20 + 4 * outline.floats, network.weights_bytes) << network.name;
    EXPECT_EQ(class_names(source_path("cfg/coco.data"), outline.classes, log.sink()).at(16), "dog");
    EXPECT_EQ(log.text, "") << network.name;
  }
}

TEST(OwnNetworks, MatchTheirUpstreamTwins) {
  SKIP_WITHOUT_SHARED_DATA();
  Log log;
  const auto structure = [&](const std::string& path) {
    return structure_of(lower_checked(outline_of(read_text(path), log)));
  };
  for (const auto& network : kOwnNetworks) {
    EXPECT_EQ(structure(source_path("cfg/" + network.name + ".cfg")),
              structure(shared_path("darknet/cfg/" + network.upstream + ".cfg")))
        << network.name;
  }
  EXPECT_EQ(read_names(source_path("data/coco.names"), {}), read_names(shared_path("darknet/cfg/coco.names"), {}));
}

TEST(UpstreamNetworks, LoadQuietlyOrAreRefusedWithLayerAndReason) {
  SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, std::string> refused = {
      {"tiny-yolo_xnor", "layer 2 [convolutional]: xnor"},
      {"yolov3-tiny_xnor", "layer 2 [convolutional]: xnor"},
      {"yolov3-tiny_occlusion_track", "layer 13 [crnn]: recurrent"},
      {"yolov4-tiny_contrastive", "layer 54 [contrastive]: contrastive"},
      {"yolo9000", "layer 24 [region]: tree"}};
  int loaded = 0;
  for (const auto& entry : std::filesystem::directory_iterator(shared_path("darknet/cfg"))) {
    if (entry.path().extension() != ".cfg") continue;
    const std::string name = entry.path().stem();
    Log log;
    const std::string error = test::error_of([&] { lower_checked(outline_of(read_text(entry.path()), log)); });
    EXPECT_TRUE(mentions(error, {refused.count(name) != 0 ? refused.at(name) : "(no error)"})) << name;
    if (name == "cspx-p7-mish_hp") {
      EXPECT_TRUE(mentions(log.text, {"is read as 4561"})) << "its anchors really lack a comma";
    } else {
      EXPECT_EQ(log.text, "") << name;
    }
    loaded += error == "(no error)" ? 1 : 0;
  }
  EXPECT_GE(loaded, 48);
}

TEST(UpstreamNetworks, TrainedOnesLoadQuietly) {
  SKIP_WITHOUT_SHARED_DATA();
  for (const std::string name : {"mnv2-yolov3-nano-voc", "yolo-fastest-1.1", "yolo-fastest-1.1-xl",
                                 "yolo-s-person-grey", "yoloface-500k-v2-se"}) {
    Log log;
    const std::string stem = shared_path("models/" + name);
    EXPECT_FALSE(load_network(stem + ".cfg", stem + ".weights", {0, 0, false, log.sink()}).graph.heads.empty());
    EXPECT_EQ(log.text, "") << name;
  }
}

}  // namespace
}  // namespace detector::darknet
