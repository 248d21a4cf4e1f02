// Whole models, through the engine. tests/onnx/judged has each operator and head beside ONNX Runtime.
#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "detector/detector.h"
#include "onnx/fields.h"
#include "onnx/file/literals.h"
#include "onnx/network.h"
#include "onnx/wire.h"
#include "support/onnx_spot.h"

namespace detector::onnx {
namespace {

using namespace std::string_literals;
using test::error_of;
using test::mentions;
using Strings = std::vector<std::string>;

class Reader : public testing::Test {
 protected:
  Reader() {
    options.device = "cpu";
    options.threads = 1;
    options.log = [this](Severity /*severity*/, const std::string& line) { said += line + "\n"; };
  }

  std::string spot(const Strings& words = {}) { return test::write_onnx_spot(folder.path("m.onnx"), words); }
  std::string refusal(const std::string& path) {
    return error_of([&] { Model({path}, options); });
  }

  std::vector<Detection> detect(const std::string& path, const Image& image = test::spot_picture()) {
    return Context(Model({path}, options)).detect(image.view());
  }

  test::TempFolder folder;
  ModelOptions options;
  std::string said;
};

TEST_F(Reader, TakesNamesAndDefaultsFromTheFileAndSaysSo) {
  const Model model({spot({"pose"})}, options);
  EXPECT_EQ(model.info().names, (Strings{"spot", "dot"}));
  EXPECT_EQ(model.info().task, Task::pose);
  EXPECT_EQ(model.info().keypoints, 2);
  EXPECT_EQ(model.info().size_step, 0);
  EXPECT_TRUE(mentions(said, {"m.onnx: Ultralytics model, pose, 2 classes, 64x64", "RGB from 0 to 1", "NMS 0.7"}));
  const std::vector<Detection> found = Context(model).detect(test::spot_picture().view());
  ASSERT_EQ(found.size(), 1U);
  EXPECT_NEAR(found[0].confidence, 0.8808, 1e-4);
  EXPECT_NEAR(found[0].box.x * 64, 20, 1e-4);
  EXPECT_NEAR(found[0].box.w * 64, 24, 1e-4);
  EXPECT_NEAR(found[0].keypoints.at(1).y * 64, 52, 1e-4);
}

TEST_F(Reader, OptionsReplaceWhatWasAssumed) {
  const std::string path = spot({"segment"});
  Image blue = test::spot_picture();
  std::rotate(blue.pixels.rbegin(), blue.pixels.rbegin() + 1, blue.pixels.rend());
  EXPECT_TRUE(detect(path, blue).empty());
  options.bgr = true;
  options.task = Task::detect;
  const std::vector<Detection> found = detect(path, blue);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].class_id, 1);
  EXPECT_FALSE(found[0].mask);
  options.pixel_range = 0.5F;
  EXPECT_TRUE(detect(path, blue).empty());
  options.task = Task::pose;
  EXPECT_TRUE(mentions(refusal(path), {"m.onnx", "its task is segment"}));
}

TEST_F(Reader, OnlyAnOpenSizeFollowsThePictures) {
  options.picture_width = 1280;
  options.picture_height = 720;
  EXPECT_EQ(Model({spot()}, options).info().input, (Shape{3, 64, 64}));
  const std::string path = spot({"dynamic"});
  EXPECT_EQ(Model({path}, options).info().input, (Shape{3, 40, 64}));
  options.width = 128;
  options.height = 96;
  EXPECT_EQ(Model({path}, options).info().input, (Shape{3, 96, 128}));
  options.height = 97;
  EXPECT_TRUE(mentions(refusal(path), {"m.onnx", "stride, 8", "use 128x104"}));
}

TEST_F(Reader, ItsLayersAreTheNodesThatGiveMaps) {
  const std::string path = spot();
  options.output_layers = {0, -1};
  const Model model({path}, options);
  Context context(model);
  const std::vector<Tensor>& tensors = context.forward(test::spot_picture().view()).images.at(0);
  EXPECT_EQ(tensors.at(0).shape, (Shape{3, 8, 8}));
  EXPECT_EQ(tensors.at(1).shape, (Shape{2, 8, 8}));
  options.output_layers = {1};
  EXPECT_TRUE(mentions(refusal(path), {"m.onnx", "layer 1 gives no feature map", "the next that does is"}));
}

TEST_F(Reader, NamesTheExportCommandForOtherFormats) {
  for (const char* name : {"best.pt", "best.ENGINE", "best.tflite"}) {
    EXPECT_TRUE(mentions(refusal(folder.write(name, "x")), {name, "yolo export model=", "best.pt format=onnx"}));
  }
}

TEST_F(Reader, SaysWhatABadFileIs) {
  const std::string whole = read_file(spot(), 1 << 20);
  const struct {
    std::string bytes;
    const char* cause;
  } cases[] = {{"", "empty"},
               {whole.substr(0, whole.size() / 2), "lacks"},
               {"version https://git-lfs.github.com/spec/v1\n", "Git LFS"},
               {"\n<!DOCTYPE html>", "web page"},
               {"PK\3\4", "PyTorch"},
               {"\x1C\0\0\0TFL3"s, "TensorFlow Lite"},
               {"[net]\nwidth=8\n", "not a whole ONNX model"},
               {Message().integer(ModelProto::ir_version, 7).encoded(), "no graph"}};
  for (const auto& c : cases) EXPECT_TRUE(mentions(refusal(folder.write("bad.onnx", c.bytes)), {"bad.onnx", c.cause}));
  EXPECT_TRUE(mentions(refusal(folder.path("absent.onnx")), {"absent.onnx"}));
}

TEST_F(Reader, RefusesAnOperatorByTypeAndNode) {
  std::string bytes = read_file(spot(), 1 << 20);
  bytes.replace(bytes.rfind("Sigmoid"), 7, "Sigmund");
  EXPECT_TRUE(mentions(refusal(folder.write("m.onnx", bytes)), {"m.onnx", "Sigmund \"/Sigmoid_"}));
}

TEST_F(Reader, NamesTheFileWhoseWeightsGiveNan) {
  std::string bytes = read_file(spot(), 1 << 20);
  bytes.replace(bytes.find("\0\0\0\xC1"s), 4, "\0\0\xC0\x7F"s);  // A weight of -8.
  EXPECT_TRUE(mentions(error_of([&] { detect(folder.write("m.onnx", bytes)); }), {"m.onnx: NaN"}));
}

TEST_F(Reader, ReadsSideFilesOnlyInTheModelsFolder) {
  namespace fs = std::filesystem;
  const std::string path = spot({"external"});
  EXPECT_EQ(Model({path}, options).info().side_files, Strings{path + ".data"});
  EXPECT_EQ(detect(path).size(), 1U);

  const std::string bytes = read_file(path, 1 << 20);
  const std::string inner = folder.write("in/m.onnx", bytes);
  EXPECT_TRUE(mentions(refusal(inner), {"in/m.onnx.data", "beside the model"}));
  fs::create_symlink(path + ".data", inner + ".data");
  EXPECT_TRUE(mentions(refusal(inner), {"in/m.onnx", "outside the model's folder"}));
  fs::remove(inner);
  fs::create_symlink(path, inner);  // As in Hugging Face's cache.
  EXPECT_EQ(detect(inner).size(), 1U);

  fs::copy(path + ".data", folder.path("weights0"));
  for (const char* location : {"../weights0", "/etc/passwd", "a/../../b.c"}) {
    std::string changed = bytes;
    for (std::size_t at = 0; (at = changed.find("m.onnx.data")) != std::string::npos;)
      changed.replace(at, 11, location);
    EXPECT_TRUE(mentions(refusal(folder.write("in/n.onnx", changed)), {location, "outside the model's folder"}));
  }
  fs::resize_file(path + ".data", 10);
  EXPECT_TRUE(mentions(refusal(path), {"m.onnx.data", "ends at byte 10"}));
}

TEST_F(Reader, HasLimits) {
  const auto model_of = [this](const Message& graph) {
    const Message opset = Message().integer(OperatorSetIdProto::version, 13);
    return folder.write("m.onnx",
                        Message().message(ModelProto::opset_import, opset).message(ModelProto::graph, graph).encoded());
  };
  const Message node = Message().text(NodeProto::output, "a");
  Message many;
  for (int i = 0; i <= 50'000; ++i) many.message(GraphProto::node, node);
  EXPECT_TRUE(mentions(refusal(model_of(many)), {"more than 50000 nodes"}));

  const Message huge = Message()
                           .integer(TensorProto::dims, 1 << 20)
                           .integer(TensorProto::dims, 1 << 20)
                           .integer(TensorProto::data_type, 1);
  EXPECT_TRUE(
      mentions(refusal(model_of(Message().message(GraphProto::initializer, huge))), {"1048576x1048576", "limit"}));

  constexpr int kSubgraph = 6;
  Message nested;
  for (int depth = 0; depth < 5000; ++depth) {
    nested =
        Message().message(GraphProto::node, Message(node)
                                                .text(NodeProto::op_type, "If")
                                                .message(NodeProto::attribute, Message().message(kSubgraph, nested)));
  }
  nested.message(GraphProto::output, Message().text(ValueInfoProto::name, "a"));
  EXPECT_TRUE(mentions(refusal(model_of(nested)), {"If \"a\" is not supported"}));

  LoadOptions hasty;
  hasty.most_work = 5000;
  EXPECT_TRUE(mentions(error_of([&] { load_network(spot(), hasty); }), {"m.onnx", "more than 5000 steps"}));
}

TEST(Literals, NamesAreReadAsPythonAndJsonWriteThem) {
  EXPECT_EQ(parse_names("{1: \"it's, {b}\", 0: 'a\\\\\\'\\xe9'}"), (Strings{"a\\'é", "it's, {b}"}));
  EXPECT_EQ(parse_names("{\"0\": \"\\u732b \\ud83d\\udc15\",\r\n}"), Strings{"猫 🐕"});
  EXPECT_EQ(parse_names("['a', 7]"), (Strings{"a", "7"}));
  for (const char* text : {"", "{}", "a\nb", "{0: 'a', 2: 'c'}", "{0: 'a', 0: 'b'}", "['a", "[['a']]"}) {
    EXPECT_EQ(parse_names(text), std::nullopt) << text;
  }
  EXPECT_EQ(parse_integers("(384, 640)"), (Integers{384, 640}));
  EXPECT_EQ(parse_integers("640"), Integers{640});
  EXPECT_EQ(parse_integers("[6.5]"), Integers{});
  EXPECT_TRUE(is_true_in("{'half': False, 'nms': True}", "nms"));
  EXPECT_FALSE(is_true_in("{'half': True, 'nms': None}", "nms"));
}

}  // namespace
}  // namespace detector::onnx
