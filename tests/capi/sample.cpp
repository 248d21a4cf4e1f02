#include "capi/sample.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "base/random.h"
#include "base/text.h"

namespace detector {

::testing::AssertionResult same_rows(std::vector<Row> actual, const std::vector<Row>& expected, float tolerance) {
  if (expected.empty() || actual.size() != expected.size()) {
    return ::testing::AssertionFailure() << actual.size() << " rows, where " << expected.size() << " (not 0) should be";
  }
  for (const Row& row : expected) {
    const auto match = std::find_if(actual.begin(), actual.end(), [&](const Row& other) {
      return std::equal(row.begin(), row.end(), other.begin(), other.end(),
                        [&](float a, float b) { return std::fabs(a - b) <= tolerance; });
    });
    if (match == actual.end()) return ::testing::AssertionFailure() << "no row is " << ::testing::PrintToString(row);
    actual.erase(match);
  }
  return ::testing::AssertionSuccess();
}

Sample::Sample(const std::string& head, int channels) {
  const int filters = 2 * (kClasses + (head == "Gaussian_yolo" ? 9 : 5));
  const std::string keys = head == "region" ? "anchors=1,2,2,2\nsoftmax=1" : "anchors=12,16,16,16";
  const std::string branch = concat("[conv]\nfilters=", filters, "\nsize=8\nstride=8\nactivation=linear\n[", head,
                                    "]\nnum=2\nclasses=", kClasses, "\n", keys, "\n");
  cfg = folder.write("n.cfg", concat("[net]\nbatch=4\nsubdivisions=2\nwidth=", kWidth, "\nheight=", kHeight,
                                     "\nchannels=", channels, "\n[empty]\n", branch, "[route]\nlayers=0\n", branch));

  Random random(3);
  const std::int32_t header[] = {0, 2, 5, 0, 0};
  const int count = 2 * filters * (1 + channels * 64);
  const std::vector<float> values = random.uniform(count, -0.1F, 0.1F);
  weights = folder.write("n.weights",
                         std::string(reinterpret_cast<const char*>(header), sizeof header)
                             .append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)));

  std::string ppm = concat("P6 ", kPictureWidth, " ", kPictureHeight, " 255\n");
  for (int i = 0; i < kPictureWidth * kPictureHeight * 3; ++i) ppm += static_cast<char>(random.next());
  picture = folder.write("p.ppm", ppm);
}

std::vector<Detection> Sample::detections(const DetectOptions& options, bool letterbox) const {
  ModelOptions model_options;
  model_options.device = "reference";
  model_options.letterbox = letterbox;
  return Context(Model({cfg, weights, ""}, model_options)).detect(load_image(picture).view(), options);
}

std::vector<Row> Sample::rows(const DetectOptions& options, bool letterbox) const {
  return class_rows(detections(options, letterbox));
}

std::vector<Row> class_rows(const std::vector<Detection>& detections) {
  std::vector<Row> result;
  for (const Detection& found : detections) {
    const auto [x, y, w, h] = found.box;
    for (const auto& [id, score] : found.scores) result.push_back({x, y, w, h, score, static_cast<float>(id)});
  }
  return result;
}

}  // namespace detector
