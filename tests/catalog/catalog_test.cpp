// Models that go by a name. test_pull.py covers downloading.
#include "engine/catalog.h"

#include <algorithm>

#include "base/sha.h"
#include "base/url.h"
#include "darknet/paths.h"
#include "detector/detector.h"
#include "support/support.h"

namespace detector {
namespace {

TEST(Sha, AgreesWithPythonsHashlib) {
  const struct {
    const char* why;
    std::size_t bytes;
    const char* sha1;
    const char* sha256;
  } cases[] = {
      {"no data", 0, "da39a3ee5e6b4b0d3255bfef95601890afd80709",
       "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
      {"the length just fits the block", 55, "db1dcbd965053b8332c4895768eb68e8b4114424",
       "4360c08f65b8587805be341bb5578175f084778be8516ca7d454bb777c392817"},
      {"the length needs another block", 56, "be6c9774cd13dc34869d1cb65df1ca82096a8eb3",
       "122c3722de62b26d87b9c9052858242407aa9bf046f765b4f068b91aac77810d"},
      {"a whole block", 64, "00bc92c17b682336817a74f8877e6d621f30e61f",
       "c474a957abb73dee49898fdd83f1c6bbee90ea6044f30087a106653afd613297"},
      {"many blocks", 100000, "869c206cd8ce6cac2c7b666dc73fc341edb06956",
       "9d2fb1da5fb3f30998b7610243857ac530769bf698335e4a20f53141495e8c70"},
  };
  const test::TempFolder folder;
  for (const auto& c : cases) {
    const std::string file = folder.write("file", std::string(c.bytes, '\xE9'));
    EXPECT_EQ(sha1_of_file(file), c.sha1) << c.why;
    EXPECT_EQ(sha256_of_file(file), c.sha256) << c.why;
  }
}

TEST(Url, KnowsThisMachine) {
  for (const char* url : {"http://localhost", "HTTP://LocalHost:80/a", "http://127.0.0.2:8?b", "http://[::1]:8080/"}) {
    EXPECT_TRUE(is_loopback_http(url)) << url;
  }
  for (const char* url :
       {"https://localhost", "localhost", "http://", "http://localhost.invalid", "http://192.0.2.1",
        "http://127.0.0.1.invalid/", "http://127.0.0.1:80@a.invalid/", "http://a.invalid/localhost"}) {
    EXPECT_FALSE(is_loopback_http(url)) << url;
  }
}

TEST(Catalog, EveryPublishedDarknetModelHasItsCfg) {
  const std::vector<std::string> names = model_names();
  ASSERT_EQ(names, (std::vector<std::string>{"builtin", "yolov4", "yolov4-tiny", "yolov3", "yolox-nano", "yolox-tiny",
                                             "yolox-s"}));
  for (std::size_t i = 1; i <= 3; ++i) {
    EXPECT_TRUE(darknet::path_exists(test::source_path("cfg/" + names[i] + ".cfg"))) << names[i];
  }
}

TEST(Catalog, TheBuiltInModelFindsADog) {
  const Model model;
  ASSERT_EQ(model.info().names.size(), 20U);
  SKIP_WITHOUT_SHARED_DATA();
  const Image picture = load_image(test::shared_path("images/dog.jpg"));
  const std::vector<Detection> found = Context(model).detect(picture.view());
  const auto dog = std::find_if(found.begin(), found.end(),
                                [&](const Detection& one) { return model.info().names[one.class_id] == "dog"; });
  ASSERT_TRUE(dog != found.end());
  EXPECT_NEAR(dog->box.x, 0.29, 0.08);
  EXPECT_NEAR(dog->box.y, 0.66, 0.08);
}

}  // namespace
}  // namespace detector
