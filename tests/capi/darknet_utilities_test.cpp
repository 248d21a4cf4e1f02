// The C functions of libdarknet.so that need no network.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <thread>

#include "capi/sample.h"
#include "darknet/darknet.h"

namespace detector {
namespace {

/// The size, then the values. Frees the image.
Row taken(image picture) {
  Row row{static_cast<float>(picture.w), static_cast<float>(picture.h), static_cast<float>(picture.c)};
  row.insert(row.end(), picture.data, picture.data + Shape{picture.c, picture.h, picture.w}.size());
  free_image(picture);
  return row;
}

TEST(DarknetFunctions, ResizeCropAndQuantize) {
  float values[] = {0, 2, 4, 6, 10, 12, 14, 16};
  const image square{2, 2, 2, values};
  EXPECT_EQ(taken(resize_image(square, 3, 2)), (Row{3, 2, 2, 0, 1, 2, 4, 5, 6, 10, 11, 12, 14, 15, 16}));
  EXPECT_EQ(taken(resize_image(square, 2, 2)), (Row{2, 2, 2, 0, 2, 4, 6, 10, 12, 14, 16})) << "a copy";
  EXPECT_EQ(taken(crop_image(square, -1, 1, 3, 2)), (Row{3, 2, 2, 4, 4, 6, 4, 4, 6, 14, 14, 16, 14, 14, 16}));
  EXPECT_EQ(taken(resize_min({3, 2, 1, values}, 1)), (Row{1, 1, 1, 12})) << "the longer side is rounded down";
  EXPECT_EQ(taken(resize_min({2, 4, 1, values}, 1)), (Row{1, 2, 1, 2, 16}));
  EXPECT_EQ(resize_min({4, 2, 1, values}, 2).data, values);
  testing::internal::CaptureStderr();
  for (const image& failed :
       {resize_image({}, 2, 2), resize_min({}, 2), resize_min(square, -1), crop_image(square, 0, 0, 0, 1)}) {
    EXPECT_EQ(failed.data, nullptr);
  }
  EXPECT_TRUE(test::mentions(testing::internal::GetCapturedStderr(), {"is empty", "out of range"}));
  float grey = 0.5F;
  quantize_image({1, 1, 1, &grey});
  EXPECT_EQ(grey, 127.0F / 255);
}

TEST(DarknetFunctions, SuppressByDistanceIou) {
  // The IoU is 0.6. The centres' squared distance is 1/41 of the squared diagonal: 0.108 to the 0.6, 0.156 to the 0.5.
  const struct {
    NMS_KIND kind;
    float beta, limit;
    bool kept;
  } cases[] = {{DEFAULT_NMS, 0.5F, 0.55F, false}, {CORNERS_NMS, 0.5F, 0.55F, false}, {GREEDY_NMS, 0.5F, 0.5F, true},
               {GREEDY_NMS, 0.5F, 0.48F, false},  {DIOU_NMS, 0.5F, 0.48F, true},     {DIOU_NMS, 1, 0.55F, false}};
  for (const auto& c : cases) {
    float scores[] = {0.5F, 0.9F};
    detection all[] = {{{0, 0, 4, 4}, 1, 0, scores, nullptr, 1}, {{1, 0, 4, 4}, 1, 0, scores + 1, nullptr, 1}};
    diounms_sort(all, 2, 1, c.limit, c.kind, c.beta);
    EXPECT_EQ((Row{all[0].prob[0], all[1].prob[0]}), (Row{0.9F, c.kept ? 0.5F : 0})) << c.kind << " " << c.limit;
  }
}

TEST(DarknetFunctions, WriteAFrameOfJson) {
  std::string texts[] = {"a\"b", "dont_show", "faint"};
  char* names[] = {texts[0].data(), texts[1].data(), texts[2].data()};
  float scores[] = {0.5F, 0.9F, 0.004F};
  const detection found{{0.5F, 0.25F, 1, 2}, 3, 1, scores};
  const auto json = [&](int count, const char* file) {
    char* text = detection_to_json(&found, count, 3, names, 5'000'000'000, file);
    std::string copy = text;
    std::free(text);
    return copy;
  };
  EXPECT_EQ(json(1, "p.jpg"),
            "{\n \"frame_id\":5000000000, \n \"filename\":\"p.jpg\", \n \"objects\": [ \n"
            R"(  {"class_id":0, "name":"a\"b", "relative_coordinates":{"center_x":0.500000, "center_y":0.250000, )"
            R"("width":1.000000, "height":2.000000}, "confidence":0.500000})"
            "\n ] \n}");
  EXPECT_EQ(json(0, nullptr), "{\n \"frame_id\":5000000000, \n \"objects\": [ \n\n ] \n}");
}

TEST(DarknetFunctions, RankValuesAndTellTheTime) {
  const float values[] = {1, NAN, 7, -2, 7};
  std::vector<int> order(7);
  top_k(values, 5, 7, order.data());
  EXPECT_EQ(order, (std::vector{2, 4, 0, 3, 1, -1, -1}));
  top_k(values, 2, 1, order.data());
  EXPECT_EQ(order[0], 0);
  const double start = get_time_point();
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  EXPECT_GE(get_time_point() - start, 2000);
}

TEST(DarknetFunctions, SetTrackIds) {
  struct Object {
    float x;
    int class_id;
    Row embedding = {};
  };
  // The ids, with -1 for an object that is not shown yet.
  const auto ids = [](std::vector<Object> objects, float iou_weight = 1) {
    std::vector<Row> scores(objects.size(), Row(2));
    std::vector<detection> all(objects.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
      scores[i][objects[i].class_id] = 0.9F;
      all[i] = {{objects[i].x, 0, 10, 10}, 2, objects[i].class_id, scores[i].data(), nullptr, 1};
      all[i].embeddings = objects[i].embedding.data();
      all[i].embedding_size = static_cast<int>(objects[i].embedding.size());
    }
    set_track_id(all.data(), static_cast<int>(all.size()), 0.5F, 0.5F, iou_weight, 2, 1, 1);
    std::vector<int> result;
    result.reserve(all.size());
    for (const detection& found : all) result.push_back(found.prob[0] + found.prob[1] > 0 ? found.track_id : -1);
    return result;
  };
  using Ids = std::vector<int>;
  EXPECT_EQ(ids({{0, 0}, {50, 0}}), (Ids{-1, -1}));
  EXPECT_EQ(ids({{1, 0}, {51, 0}}), (Ids{0, 0})) << "shown, but not tracked yet";
  const Ids first = ids({{2, 0}, {52, 0}});
  const int a = first[0];
  ASSERT_EQ(first, (Ids{std::max(a, 1), a + 1}));
  EXPECT_EQ(ids({{53, 0}, {3, 1}}), (Ids{a + 1, -1})) << "another class is another object";
  EXPECT_EQ(ids({{3, 0, {1, 0}}, {54, 0, {0, 1}}}), (Ids{a, a + 1})) << "a frame may be missed";
  EXPECT_EQ(ids({{3, 0, {0.1F, 2}}, {54, 0, {3, 0}}}, 0.01F), (Ids{a + 1, a})) << "by looks, not by place";
  ids({});
  ids({});
  EXPECT_EQ(ids({{3, 0}}), Ids{-1}) << "old frames are forgotten";
  ids({});
  ids({});

  float scores[] = {0.9F, 0.1F};
  detection all[] = {{{}, 1, 0, scores}, {{}, 1, 0, scores + 1}};
  EXPECT_EQ(fill_remaining_id(all, 2, 7, 0.5F), 8);
  EXPECT_EQ((Ids{all[0].track_id, all[1].track_id}), (Ids{7, 0}));
}

}  // namespace
}  // namespace detector
