// The Detector class of libdarknet.so, and its C wrappers.
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/files.h"
#include "build_config.h"
#include "capi/sample.h"
#include "darknet/darknet.h"
#include "darknet/yolo_v2_class.hpp"
#include "server/client.h"

namespace detector {
namespace {

using test::mentions;

constexpr int kCpu = -1;

std::vector<Row> rows_of(const std::vector<bbox_t>& boxes) {
  std::vector<Row> rows;
  for (const bbox_t& b : boxes) {
    EXPECT_TRUE(b.track_id == 0 && std::isnan(b.z_3d));
    const auto real = [](unsigned value) { return static_cast<float>(value); };
    rows.push_back({real(b.x), real(b.y), real(b.w), real(b.h), b.prob, real(b.obj_id)});
  }
  return rows;
}

std::vector<Row> expected_rows(const Sample& sample, float nms) {
  std::vector<Row> rows;
  for (const Detection& found : sample.detections({0.2F, nms})) {
    const auto [x, y, w, h] = found.box;
    const auto whole = [](float fraction, float side) { return std::max(std::floor(fraction * side), 0.0F); };
    rows.push_back({whole(x - w / 2, Sample::kPictureWidth), whole(y - h / 2, Sample::kPictureHeight),
                    whole(w, Sample::kPictureWidth), whole(h, Sample::kPictureHeight), found.confidence,
                    static_cast<float>(found.class_id)});
  }
  return rows;
}

TEST(DetectorClass, FillsANetworkOfAnyChannelsFromAFile) {
  for (const int channels : {1, 2, 4}) {
    const Sample sample("yolo", channels);
    Detector yolo(sample.cfg, sample.weights, kCpu);
    EXPECT_TRUE(same_rows(rows_of(yolo.detect(sample.picture)), expected_rows(sample, 0.4F))) << channels;
  }
}

TEST(DetectorClass, GivesEachBoxsBestClassInPixels) {
  const Sample sample;
  Detector yolo(sample.cfg, sample.weights, kCpu);
  EXPECT_EQ((Shape{yolo.get_net_color_depth(), yolo.get_net_height(), yolo.get_net_width()}), (Shape{3, 24, 32}));
  EXPECT_EQ(yolo.get_cuda_context(), nullptr);
  EXPECT_TRUE(same_rows(rows_of(yolo.detect(sample.picture)), expected_rows(sample, 0.4F)));
  const image_t picture = Detector::load_image(sample.picture);
  yolo.nms = 0;
  const std::vector<bbox_t> all = yolo.detect(picture);
  EXPECT_TRUE(same_rows(rows_of(all), expected_rows(sample, 0)));
  const bbox_t scaled = yolo.detect_resized(picture, 2 * picture.w, 3 * picture.h).back();
  EXPECT_EQ((std::vector{scaled.x, scaled.h}), (std::vector{2 * all.back().x, 3 * all.back().h}));
  Detector::free_image(picture);
}

TEST(DetectorClass, RunsBatches) {
  const Sample sample;
  Detector yolo(sample.cfg, sample.weights, kCpu, 2);
  const std::size_t size = Shape{3, Sample::kHeight, Sample::kWidth}.size();
  std::vector<float> inputs(2 * size, 0.25F);
  std::fill_n(inputs.begin(), size, 1.0F);
  const auto each = yolo.detectBatch({0, 0, 0, inputs.data()}, 2, Sample::kWidth, Sample::kHeight, 0.2F);
  ASSERT_EQ(each.size(), 2);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_TRUE(same_rows(rows_of(each[i]),
                          rows_of(yolo.detect(image_t{Sample::kHeight, Sample::kWidth, 3, &inputs[i * size]}))));
  }
}

TEST(DetectorClass, Throws) {
  const Sample sample;
  EXPECT_THROW(Detector(sample.cfg, "gone.weights", kCpu), std::runtime_error);
  EXPECT_THROW(Detector::load_image("gone.jpg"), std::runtime_error);
  EXPECT_THROW(Detector(sample.cfg, sample.weights, kCpu).detect(image_t{}), std::runtime_error);
  float pixel[3] = {};
  EXPECT_THROW(Detector(sample.cfg, sample.weights, kCpu).detectBatch({1, 1, 3, pixel}, 1, 1, 1, 0),
               std::runtime_error);
}

TEST(DetectorClass, LetsThreadsTakeTurns) {
  const Sample sample;
  Detector yolo(sample.cfg, sample.weights, kCpu);
  const std::vector<Row> alone = rows_of(yolo.detect(sample.picture));
  std::thread other([&] {
    Row black(Shape{3, Sample::kHeight, Sample::kWidth}.size());
    for (int i = 0; i < 30; ++i) yolo.detectBatch({0, 0, 0, black.data()}, 1, 1, 1, 0.2F);
  });
  for (int i = 0; i < 30; ++i) EXPECT_EQ(rows_of(yolo.detect(sample.picture)), alone);
  other.join();
}

TEST(DetectorClass, TracksByClassAndDistance) {
  const Sample sample;
  Detector yolo(sample.cfg, sample.weights, kCpu);
  const auto at = [](unsigned x, unsigned id) { return bbox_t{x, 0, 10, 10, 1, id}; };
  const auto ids = [&](const std::vector<bbox_t>& boxes, int frames = 5) {
    std::vector<unsigned> result;
    for (const bbox_t& found : yolo.tracking_id(boxes, true, frames)) result.push_back(found.track_id);
    return result;
  };
  using Ids = std::vector<unsigned>;
  EXPECT_EQ(ids({at(0, 0), at(30, 0), at(0, 1)}), (Ids{1, 2, 1})) << "ids count for each class";
  EXPECT_EQ(ids({at(25, 0)}), Ids{2}) << "the nearer claim wins";
  EXPECT_EQ(ids({at(1, 0), at(26, 0), at(40, 1)}), (Ids{1, 2, 2})) << "older frames count, but not at 40 pixels";
  EXPECT_EQ(yolo.tracking_id({{21, 0, 20, 10, 1, 0}}, false).at(0).w, 15) << "sizes are averaged";
  ids({}, 1);
  EXPECT_EQ(ids({at(1, 0)}), Ids{3}) << "frames are forgotten";
}

#ifdef OPENCV
TEST(DetectorClass, TakesOpenCvMatrices) {
  const Sample sample;
  Detector yolo(sample.cfg, sample.weights, kCpu);
  const cv::Mat mat = cv::imread(sample.picture);
  EXPECT_TRUE(same_rows(rows_of(yolo.detect(*Detector::mat_to_image(mat))), expected_rows(sample, 0.4F)));
  cv::Mat fitting;
  cv::resize(mat, fitting, {Sample::kWidth, Sample::kHeight});
  EXPECT_TRUE(same_rows(rows_of(yolo.detect(mat)),
                        rows_of(yolo.detect_resized(*Detector::mat_to_image(fitting), mat.cols, mat.rows))));
  const cv::Mat grey(2, 2, CV_8UC1, cv::Scalar(51));
  EXPECT_EQ(Detector::mat_to_image(grey.col(1))->data[5], 0.2F);
  EXPECT_THROW(yolo.detect(cv::Mat()), std::runtime_error);
}
#endif

TEST(DetectorWrappers, ShareOneDetector) {
  const Sample sample;
  const auto container = std::make_unique<bbox_t_container>();
  const auto rows = [&](int count) {
    return rows_of({container->candidates, container->candidates + std::max(count, 0)});
  };
  const std::string bytes = read_file(sample.picture, 1 << 20);
  ASSERT_EQ(init(sample.cfg.c_str(), sample.weights.c_str(), kCpu, 1), 1);
  EXPECT_TRUE(same_rows(rows(detect_image(sample.picture.c_str(), *container)), expected_rows(sample, 0.4F)));
  *container = {};
  EXPECT_TRUE(same_rows(rows(detect_mat(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), *container)),
                        expected_rows(sample, 0.4F)));
  testing::internal::CaptureStderr();
  EXPECT_EQ(detect_image("gone.jpg", *container), -1);
  EXPECT_EQ(dispose(), 1);
  EXPECT_EQ(detect_image(sample.picture.c_str(), *container), -1);
  EXPECT_EQ(init("gone.cfg", "", kCpu, 1), 0);
  EXPECT_TRUE(mentions(testing::internal::GetCapturedStderr(), {"gone.jpg", "call init first", "gone.cfg"}));
  EXPECT_EQ(built_with_opencv(), build_info().opencv);
  EXPECT_EQ(get_device_count() >= 0, built_with_cuda());
  EXPECT_EQ(get_device_name(-1, nullptr), -1);
}

TEST(DetectorWrappers, StreamJsonOnLoopbackAndNeverWait) {
  if (DETECTOR_HTTP == 0) GTEST_SKIP() << "this build has HTTP=0";
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  const int finder = socket(AF_INET, SOCK_STREAM, 0);
  ASSERT_TRUE(bind(finder, generic, length) == 0 && getsockname(finder, generic, &length) == 0);
  close(finder);
  const int port = ntohs(address.sin_port);
  testing::internal::CaptureStderr();
  send_json_custom("0", port, 0);
  ASSERT_EQ(testing::internal::GetCapturedStderr(), "") << "the port must be ours before we connect";

  test::Client foreign(port, "/", "Host: page.example\r\n");
  EXPECT_TRUE(mentions(foreign.reply(), {" 403 "}));
  test::Client client(port);
  std::string reply = client.read("[\n");
  const Sample sample;
  Detector(sample.cfg, sample.weights, kCpu)
      .send_json_http({{1, 2, 3, 4, 0.5F, 0, 0, 0, NAN, NAN, NAN}}, {"a\"b"}, 7, "c\\d", 0, port);
  send_json_custom("{}", port, 0);
  reply += client.read("{}");
  const std::string large(1 << 20, ' ');
  for (int i = 0; i < 40; ++i) send_json_custom(large.c_str(), port, 0);
  EXPECT_LT(client.read().size(), 40 * large.size()) << "one that falls behind is dropped";
  EXPECT_TRUE(mentions(
      reply,
      {"HTTP/1.0 200 OK\r\n", "application/json\r\n\r\n[\n{\n \"frame_id\":7, \n \"filename\":\"c\\u005cd\"",
       R"("name":"a\u0022b", "absolute_coordinates":{"center_x":1, "center_y":2, "width":3, "height":4}, "confidence":0.500000})",
       "\n ] \n}, \n{}"}));

  test::Client last(port);
  last.read("[\n");
  send_json_custom("{}", port, 0);
  delete_json_sender();
  EXPECT_TRUE(mentions(last.read(), {"{}\n]"}));
}

}  // namespace
}  // namespace detector
