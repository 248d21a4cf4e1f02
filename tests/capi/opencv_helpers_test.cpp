// What yolo_v2_class.hpp brings with -DOPENCV, beside Detector.
#include <gtest/gtest.h>

#ifdef OPENCV
#include "darknet/yolo_v2_class.hpp"

namespace {

static_assert(int{CV_FILLED} == int{cv::FILLED} && int{CV_AA} == int{cv::LINE_AA} &&
                  int{CV_RGBA2RGB} == int{cv::COLOR_RGBA2RGB},
              "Darknet's programs use OpenCV's C names without including them");

TEST(OpenCvHelpers, GiveDarknetsColours) {
  const cv::Scalar colours[] = {{150, 0, 150}, {0, 0, 207}, {0, 164, 164}, {0, 221, 0}, {178, 178, 0}, {235, 0, 0}};
  for (int id = 0; id < 6; ++id) EXPECT_EQ(obj_id_to_color(id), colours[id]) << id;
  EXPECT_EQ(obj_id_to_color(79), cv::Scalar(0, 0, 153));
}

TEST(OpenCvHelpers, KalmanTrackerKeepsIdsAndPredicts) {
  track_kalman_t tracker;
  const auto frame = [](unsigned t) {
    return std::vector<bbox_t>{{100 + 10 * t, 50, 30, 30, 0.9F, 0}, {400 - 10 * t, 50, 30, 30, 0.8F, 0}};
  };
  EXPECT_TRUE(tracker.correct(frame(0)).empty()) << "one sighting may be noise";
  for (unsigned t = 1; t < 25; ++t) {  // They meet in frame 15.
    const std::vector<bbox_t> boxes = t % 4 == 0 ? tracker.predict() : tracker.correct(frame(t));
    ASSERT_EQ(boxes.size(), 2U);
    for (unsigned i = 0; i < 2; ++i) {
      EXPECT_EQ(boxes[i].track_id, i + 1);
      EXPECT_NEAR(boxes[i].x, frame(t)[i].x, 1) << t;
    }
  }
  EXPECT_EQ(tracker.correct({}).size(), 2U) << "a missed object is carried on";
  for (int t = 0; t < 15; ++t) tracker.correct({});
  EXPECT_TRUE(tracker.predict().empty());

  track_kalman_t small(1, 1, 40, {200, 200});
  EXPECT_EQ(small.correct({{180, 0, 9, 9, 1, 0}, {0, 0, 9, 9, 1, 0}}).size(), 1U);
  EXPECT_EQ(small.correct({{195, 0, 9, 9, 1, 0}}).at(0).frames_counter, 2U);
  EXPECT_TRUE(small.predict().empty()) << "it has left the picture";
}

TEST(OpenCvHelpers, PreviewsShowEachTrackedObjectForAWhile) {
  const cv::Vec3b red(0, 0, 255);
  const cv::Vec3b white(255, 255, 255);
  cv::Mat frame(200, 300, CV_8UC3, cv::Scalar(white));
  frame(cv::Rect(280, 0, 20, 20)) = cv::Scalar(red);
  const auto pixel = [&](preview_boxes_t& preview, int x, int y) {
    cv::Mat drawn(frame.size(), CV_8UC3, cv::Scalar(white));
    preview.draw(drawn, true);
    return drawn.at<cv::Vec3b>(y, x);
  };
  const bbox_t untracked{280, 0, 40, 20, 1, 0};  // It reaches outside the frame.
  bbox_t tracked = untracked;
  tracked.track_id = 4;

  preview_boxes_t large(100, 80);  // So do the thumbnails.
  large.set(frame, {untracked});
  EXPECT_EQ(pixel(large, 50, 170), white);
  for (int t = 0; t < 2; ++t) large.set(frame, {tracked});
  EXPECT_EQ(pixel(large, 50, 170), red);
  EXPECT_EQ(pixel(large, 150, 170), white) << "one thumbnail for each object";
  for (int t = 0; t < 29; ++t) large.set(frame, {});
  EXPECT_EQ(pixel(large, 50, 170), red);
  large.set(frame, {});
  EXPECT_EQ(pixel(large, 50, 170), white);

  preview_boxes_t small(50, 50, true);
  small.set(frame, {untracked});
  small.set(cv::Mat(frame.size(), CV_8UC3, cv::Scalar(white)), {untracked});
  EXPECT_EQ(pixel(small, 25, 185), red) << "the first view stays";
  EXPECT_EQ(pixel(small, 290, 10), red);
}

}  // namespace
#endif
