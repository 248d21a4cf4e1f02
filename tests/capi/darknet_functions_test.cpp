// The C functions of libdarknet.so.
#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/files.h"
#include "capi/sample.h"
#include "darknet/darknet.h"

extern "C" float* predict_by_pointer(void* net, float* input);
extern "C" void free_by_pointer(void* net);

namespace detector {
namespace {

using test::mentions;

constexpr float kThreshold = 0.15F;

/// Frees the array.
std::vector<Row> rows_after_nms(detection* all, int count, float width = 1, float height = 1) {
  do_nms_sort(all, count, Sample::kClasses, 0.45F);
  std::vector<Row> rows;
  for (const detection* found = all; found != all + count; ++found) {
    const auto [x, y, w, h] = found->bbox;
    const float* best = std::max_element(found->prob, found->prob + found->classes);
    EXPECT_EQ(found->best_class_idx, *best > 0 ? best - found->prob : -1);
    for (int id = 0; id < found->classes; ++id) {
      if (found->prob[id] > 0)
        rows.push_back({x / width, y / height, w / width, h / height, found->prob[id], static_cast<float>(id)});
    }
  }
  free_detections(all, count);
  return rows;
}

struct Loaded : Sample {
  explicit Loaded(const std::string& head = "yolo", int channels = 3) : Sample(head, channels) {
    cuda_set_device(-1);
    net = load_network(cfg.c_str(), weights.c_str(), 0);
  }
  Loaded(const Loaded&) = delete;
  Loaded& operator=(const Loaded&) = delete;
  ~Loaded() {
    free_image(whole);
    free_network_ptr(net);
    std::free(net);
  }

  std::vector<Row> latest_rows(int letter) const {
    int count = 0;
    detection* all = get_network_boxes(net, whole.w, whole.h, kThreshold, 0, nullptr, 0, &count, letter);
    return rows_after_nms(all, count, kPictureWidth, kPictureHeight);
  }

  network* net = nullptr;
  image whole = load_image_color(picture.c_str(), 0, 0);
};

TEST(DarknetFunctions, GiveTheBoxesOfTheCppApiForEveryHead) {
  for (const char* head : {"yolo", "Gaussian_yolo", "region"}) {
    const Loaded sample(head);
    ASSERT_NE(network_predict_image(sample.net, sample.whole), nullptr);
    EXPECT_TRUE(same_rows(sample.latest_rows(0), sample.rows({kThreshold}))) << head;
    ASSERT_NE(network_predict_image_letterbox(sample.net, sample.whole), nullptr);
    EXPECT_TRUE(same_rows(sample.latest_rows(1), sample.rows({kThreshold}, true))) << head;
  }
}

TEST(DarknetFunctions, GiveAGreyNetworkTrueGrey) {
  const Loaded sample("yolo", 1);
  network_predict_image(sample.net, sample.whole);
  EXPECT_TRUE(same_rows(sample.latest_rows(0), sample.rows({kThreshold}), 5e-3F)) << "bytes round, and floats do not";
}

TEST(DarknetFunctions, FillInWhatEachHeadHas) {
  const struct {
    const char* head;
    float threshold;
    int count;
    bool has_uncertainty;
  } cases[] = {{"yolo", 0.99F, 0, false}, {"region", 0.99F, 48, false}, {"Gaussian_yolo", 0, 48, true}};
  for (const auto& c : cases) {
    const Loaded sample(c.head);
    network_predict_image(sample.net, sample.whole);
    int count = -1;
    detection* all = get_network_boxes(sample.net, 0, 0, c.threshold, 0, nullptr, 1, &count, 0);
    ASSERT_NE(all, nullptr);
    ASSERT_EQ(count, c.count) << c.head;
    for (int i = 0; i < count; ++i) {
      EXPECT_EQ(all[i].uc != nullptr && all[i].uc[3] > 0, c.has_uncertainty);
      EXPECT_EQ(all[i].objectness == 1, !c.has_uncertainty);
    }
    free_detections(all, count);
    all = make_network_boxes(sample.net, c.threshold, &count);
    EXPECT_EQ(count, c.count);
    EXPECT_TRUE(rows_after_nms(all, count).empty());
  }
}

TEST(DarknetFunctions, RunBatchesAndReturnTheLastLayer) {
  const Loaded sample("region");
  const image stretched =
      load_image_color(sample.picture.c_str(), network_width(sample.net), network_height(sample.net));
  const image boxed = letterbox_image(sample.whole, Sample::kWidth, Sample::kHeight);
  const std::size_t size = Shape{3, Sample::kHeight, Sample::kWidth}.size();
  std::vector<float> inputs(stretched.data, stretched.data + size);
  inputs.insert(inputs.end(), boxed.data, boxed.data + size);
  free_image(stretched);
  free_image(boxed);

  ModelOptions options;
  options.device = "reference";
  options.output_layers = {-1};
  Context context(Model({sample.cfg, sample.weights, ""}, options), 2);
  const float* output = network_predict_ptr(sample.net, inputs.data());  // The .cfg's batch is 2.
  ASSERT_NE(output, nullptr);
  for (const std::vector<Tensor>& tensors : context.forward(inputs.data(), 2).images) {
    for (const float expected : tensors[0].values) ASSERT_NEAR(*output++, expected, 1e-4);
  }

  for (const int letter : {0, 1}) {
    det_num_pair* pairs = network_predict_batch(sample.net, {0, 0, 0, inputs.data()}, 2, sample.whole.w, sample.whole.h,
                                                kThreshold, 0, nullptr, 1, letter);
    ASSERT_NE(pairs, nullptr);
    EXPECT_TRUE(
        same_rows(rows_after_nms(pairs[letter].dets, pairs[letter].num), sample.rows({kThreshold}, letter == 1)));
    pairs[letter] = {};
    free_batch_detections(pairs, 2);
  }
}

constexpr std::size_t kInputs = std::size_t{3} * Sample::kHeight * Sample::kWidth;

/// The last layer's output for that many inputs; empty for null.
Row output_of(const float* values, std::size_t batch = 1) {
  constexpr std::size_t kOutputs = std::size_t{2} * (Sample::kClasses + 5) * 4 * 3;
  return values == nullptr ? Row() : Row(values, values + batch * kOutputs);
}

TEST(DarknetFunctions, LeaveTheHandleForTheCallerToFree) {
  const Loaded other;
  Row input(2 * kInputs, 0.5F);
  void (*const ways[])(network*) = {free_network_ptr, [](network* net) { free_network(*net); },
                                    [](network* net) { free_by_pointer(net); }};
  for (const auto end : ways) {
    network* net = load_network(other.cfg.c_str(), other.weights.c_str(), 0);
    ASSERT_NE(network_predict_ptr(net, input.data()), nullptr);
    end(net);
    testing::internal::CaptureStderr();
    EXPECT_EQ(network_predict_ptr(net, input.data()), nullptr);
    EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {"has been freed"}));
    end(net);
    std::free(net);
    EXPECT_NE(network_predict_ptr(other.net, input.data()), nullptr);
  }
}

TEST(DarknetFunctions, TakeANetworkByValueOrByPointer) {
  const Loaded sample;
  EXPECT_EQ((std::vector{sample.net->w, sample.net->h, sample.net->c, sample.net->inputs, sample.net->batch}),
            (std::vector{32, 24, 3, 32 * 24 * 3, 2}));
  Row inputs(3 * kInputs, 0.25F);
  std::fill_n(inputs.begin() + 2 * kInputs, kInputs, 1.0F);
  set_batch_network(sample.net, 1);
  const Row last = output_of(network_predict_ptr(sample.net, &inputs[2 * kInputs]));
  set_batch_network(sample.net, 3);
  const Row all = output_of(network_predict_ptr(sample.net, inputs.data()), 3);
  ASSERT_FALSE(last.empty() || all.empty());
  EXPECT_TRUE(same_rows({Row(all.end() - static_cast<int>(last.size()), all.end())}, {last}));
  network copy = *sample.net;
  fuse_conv_batchnorm(copy);
  calculate_binary_weights(copy);
  EXPECT_EQ(output_of(network_predict(copy, inputs.data()), 3), all);
  EXPECT_EQ(output_of(predict_by_pointer(sample.net, inputs.data()), 3), all);
  network_predict_image(&copy, sample.whole);
  EXPECT_EQ(copy.batch, 1);
  EXPECT_TRUE(same_rows(sample.latest_rows(0), sample.rows({kThreshold})));
  testing::internal::CaptureStderr();
  set_batch_network(sample.net, 0);
  EXPECT_EQ(network_predict(network{}, inputs.data()), nullptr);
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {"the batch is 0", "never loaded"}));
}

TEST(DarknetFunctions, LetThreadsTakeTurnsOnOneNetwork) {
  const Loaded sample;
  set_batch_network(sample.net, 1);
  std::vector<Row> inputs;
  std::vector<Row> alone;
  for (const float grey : {0.0F, 0.3F, 0.6F, 1.0F}) {
    alone.push_back(output_of(network_predict_ptr(sample.net, inputs.emplace_back(kInputs, grey).data())));
  }
  ASSERT_NE(alone[0], alone[1]);
  std::vector<std::thread> threads;
  for (std::size_t t = 0; t < inputs.size(); ++t) {
    threads.emplace_back([&, t] {
      for (int i = 0; i < 20; ++i) {
        EXPECT_EQ(output_of(network_predict_ptr(sample.net, inputs[t].data())), alone[t]);
        EXPECT_EQ(output_of(network_predict_image(sample.net, {32, 24, 3, inputs[t].data()})), alone[t]);
        EXPECT_FALSE(sample.latest_rows(0).empty());
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

TEST(DarknetFunctions, RefuseABatchWhoseImageIsSmallerThanTheNetwork) {
  const Loaded sample;
  for (const image& small : {make_image(8, 8, 3), make_image(32, 23, 3), make_image(32, 24, 1)}) {
    testing::internal::CaptureStderr();
    EXPECT_EQ(network_predict_batch(sample.net, small, 1, 1, 1, 0, 0, nullptr, 1, 0), nullptr);
    EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {"smaller than the network's input of 32x24x3"}));
    free_image(small);
  }
  testing::internal::CaptureStderr();
  EXPECT_EQ(network_predict_batch(sample.net, {32, 24, 3, nullptr}, 1, 1, 1, 0, 0, nullptr, 1, 0), nullptr);
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {"the input is null"}));
  Row inputs(2 * kInputs);
  det_num_pair* pairs = network_predict_batch(sample.net, {32, 24, 3, inputs.data()}, 2, 1, 1, 0, 0, nullptr, 1, 0);
  EXPECT_NE(pairs, nullptr) << "Darknet's scripts give the size of one input";
  free_batch_detections(pairs, 2);
}

TEST(DarknetFunctions, FillAndSwapPlanes) {
  const image picture = make_image(2, 1, 3);
  copy_image_from_bytes(picture, "\xFF\0\0\0\x33\xFF");
  EXPECT_EQ(Row(picture.data, picture.data + 6), (Row{1, 0, 0, 0.2F, 0, 1}));
  rgbgr_image(picture);
  EXPECT_EQ(Row(picture.data, picture.data + 6), (Row{0, 1, 0, 0.2F, 1, 0}));
  free_image(picture);
}

TEST(DarknetFunctions, SuppressByObjectnessWhateverTheClass) {
  float scores[4][2] = {{0.5F, 0}, {0, 0.4F}, {0.3F, 0}, {0, 0}};
  detection all[] = {{{0, 0, 1, 1}, 2, -1, scores[3], nullptr, 0},
                     {{0, 0, 1, 1}, 2, 0, scores[0], nullptr, 0.6F},
                     {{5, 5, 1, 1}, 2, 0, scores[2], nullptr, 0.7F},
                     {{0.1F, 0, 1, 1}, 2, 1, scores[1], nullptr, 0.9F}};
  do_nms_obj(all, 4, 80, 0.45F);  // More classes than there are, as when the names file is another network's.
  EXPECT_EQ((Row{all[0].objectness, all[1].objectness, all[2].objectness}), (Row{0.9F, 0.7F, 0}));
  EXPECT_EQ(all[3].prob, scores[3]);
  EXPECT_EQ((Row{scores[0][0], scores[1][1], scores[2][0]}), (Row{0, 0.4F, 0.3F}));
}

TEST(DarknetFunctions, GiveAsManyNamesAsClasses) {
  const test::TempFolder folder;
  folder.write("n.names", "cat\r\nhot dog\r\n");
  testing::internal::CaptureStderr();
  const metadata meta = get_metadata(folder.write("n.data", "classes=3\nnames=n.names").c_str());
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {"the number of names is 2"}));
  EXPECT_EQ(std::vector<std::string>(meta.names, meta.names + meta.classes),
            (std::vector<std::string>{"cat", "hot dog", "2"}));
  free_ptrs(reinterpret_cast<void**>(meta.names), meta.classes);
}

TEST(DarknetFunctions, FailWithALineAndNeverGiveStaleBoxes) {
  const Loaded sample;
  network_predict_image(sample.net, sample.whole);
  testing::internal::CaptureStderr();
  EXPECT_EQ(load_network_custom(sample.cfg.c_str(), "gone.weights", 0, 1), nullptr);
  EXPECT_EQ(load_network(sample.cfg.c_str(), nullptr, 0), nullptr);
  EXPECT_EQ(get_metadata("gone.data").classes, 0);
  EXPECT_EQ(make_image(-1, 1, 3).data, nullptr);
  EXPECT_EQ(network_width(nullptr), 0);
  EXPECT_EQ(network_predict_image(nullptr, sample.whole), nullptr);
  EXPECT_EQ(network_predict_image(sample.net, load_image_color("gone.jpg", 0, 0)), nullptr);
  int count = -1;
  EXPECT_EQ(get_network_boxes(sample.net, 1, 1, 0, 0, nullptr, 1, &count, 0), nullptr);
  EXPECT_EQ(count, 0);
  EXPECT_EQ(network_predict_batch(sample.net, sample.whole, 0, 1, 1, 0, 0, nullptr, 1, 0), nullptr);
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(),
                       {"libdarknet: gone.weights: ", "gone.data", "gone.jpg", "the network is null", "no result"}));
}

TEST(Libdarknet, TakesOverlongWeightsOnlyIfTheEnvironmentAllows) {
  const Sample sample;
  const std::string overlong = sample.folder.write("long.weights", read_file(sample.weights, SIZE_MAX) + "1234");
  cuda_set_device(-1);
  EXPECT_EQ(load_network(sample.cfg.c_str(), overlong.c_str(), 0), nullptr);
  setenv("DETECTOR_ALLOW_EXTRA_WEIGHTS", "1", 1);
  network* net = load_network(sample.cfg.c_str(), overlong.c_str(), 0);
  unsetenv("DETECTOR_ALLOW_EXTRA_WEIGHTS");
  ASSERT_NE(net, nullptr);
  EXPECT_EQ(network_width(net), Sample::kWidth);
  free_network_ptr(net);
  std::free(net);
}

}  // namespace
}  // namespace detector
