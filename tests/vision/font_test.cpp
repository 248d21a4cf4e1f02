#include "vision/font.h"

#include <future>
#include <random>
#include <set>

#include "base/files.h"
#include "drawing.h"
#include "support/support.h"
#include "vision/font_search.h"

namespace detector {
namespace {

using test::error_of;
using test::mentions;

std::vector<std::uint8_t> written(const Font& font, const std::string& text, int size = 10) {
  Image image = test::grey_field(120, 40);
  font.draw(canvas_of(image), text, 4, 28, size, kBlack);
  return image.pixels;
}

// Empty without fontconfig or such a font.
std::string installed_font_with(char32_t code) {
  std::vector<FontPlace> places;
  error_of([&] { places = fonts_with(code, ""); });
  return places.empty() ? "" : places.front().path;
}

TEST(Font, EveryBuiltInLetterLooksDifferentAtTheSmallestSize) {
  std::set<std::vector<std::uint8_t>> looks;
  for (char letter = ' '; letter <= '~'; ++letter) {
    EXPECT_TRUE(looks.insert(written(Font::named("builtin"), {letter}, 8)).second) << letter;
  }
}

TEST(Font, NamesItCannotDrawStillTellClassesApart) {
  const struct {
    const char* why;
    const char* name;
    const char* expected;
  } cases[] = {{"ASCII", "traffic light", "traffic light"},
               {"spaces around it", " dog\t\r", "dog"},
               {"accents", "café Łódź Straße", "cafe Lodz Strasse"},
               {"an accent after its letter, as macOS writes it", "cafe\xCC\x81", "cafe"},
               {"another script", "自行车", "class 7"},
               {"mixed", "自行车 B", "class 7 B"},
               {"not UTF-8", "a\xFF", "class 7 a"},
               {"too long", "abcdefghijklmnopqrstuvwxyz", "abcdefghijklmnopqrst..."},
               {"empty", "", "class 7"}};
  for (const auto& c : cases) EXPECT_EQ(Font::named("builtin").drawable(c.name, "class 7", 20), c.expected) << c.why;
}

TEST(Font, DrawsOtherScriptsWithAnInstalledFont) {
  if (installed_font_with(U'ж').empty() || installed_font_with(U'λ').empty()) GTEST_SKIP() << "no such font";
  const Font& font = Font::named();
  std::set<std::vector<std::uint8_t>> looks = {written(font, ""), written(font, "?????")};
  for (const std::string name : {"жираф", "кошка", "μήλος"}) {
    EXPECT_EQ(font.drawable(name, "class 7", 20), name);
    EXPECT_TRUE(looks.insert(written(font, name)).second) << name;
  }
  EXPECT_EQ(font.drawable("\U000EFFFD", "class 7", 20), "class 7") << "unassigned, so in no font";
  const std::string cut = font.shortened("жирафжирафжираф", 10, 60);
  EXPECT_LE(font.width(cut, 10), 60);
  EXPECT_EQ(font.drawable(cut, "cut inside a character", 20), cut);
}

TEST(Font, TextHasTheWidthAndHeightThatItIsSaidTo) {
  for (const char* name : {"", "builtin"}) {
    const Font& font = Font::named(name);
    const std::vector<std::uint8_t> pixels = written(font, "HELM", 20);
    Rect ink = {120, 40, 0, 0};
    for (int i = 0; i < 120 * 40; ++i) {
      if (pixels[i * 3UL] > 45) continue;
      ink = {std::min(ink.left, i % 120), std::min(ink.top, i / 120), std::max(ink.right, i % 120 + 1), i / 120 + 1};
    }
    EXPECT_EQ(ink.top, 8) << name;
    EXPECT_EQ(ink.bottom, 28) << name;
    EXPECT_NEAR(ink.right, 4 + font.width("HELM", 20) - 2, 2) << name;
  }
}

TEST(Font, RefusesWhatIsNoSoundFont) {
  const test::TempFolder folder;
  const auto error_for = [](const std::string& name) { return error_of([&] { Font::named(name); }); };
  EXPECT_TRUE(mentions(error_for(folder.path("gone.ttf")), {"gone.ttf"}));
  EXPECT_TRUE(mentions(error_for(folder.write("empty.ttf", "")), {"empty.ttf", "no TrueType"}));
  EXPECT_TRUE(mentions(error_for(folder.write("page.ttf", "<!DOCTYPE html>")), {"page.ttf", "no TrueType"}));

  const std::string path = installed_font_with('H');
  if (path.empty()) GTEST_SKIP() << "no font is installed";
  EXPECT_TRUE(mentions(error_for("No Such Family"), {"No Such Family", "fc-list"}));
  EXPECT_EQ(error_for("Sans-Serif"), "(no error)");
  const std::string whole = read_file(path, 1 << 28);
  const std::vector<std::uint8_t> sound = written(Font::named(folder.write("whole.ttf", whole)), "Hag 9");
  EXPECT_TRUE(mentions(error_for(folder.write("cut.ttf", whole.substr(0, 5000))), {"cut.ttf", "damaged"}));
  std::mt19937 random(1);
  for (int i = 0; i < 12; ++i) {
    std::string bytes = whole;
    bytes.replace(random() % (bytes.size() - 512), 512, 512, '\x7F');
    const std::string name = folder.write(std::to_string(i) + ".ttf", bytes);
    if (error_for(name) != "(no error)") continue;
    EXPECT_EQ(written(Font::named(name), "Hag 9"), sound) << "only damage that does no harm may pass";
  }
}

TEST(Font, ThreadsShareAFont) {
  const auto write_all_sizes = [] {
    std::vector<std::vector<std::uint8_t>> pictures;
    for (int size = 11; size < 30; ++size) pictures.push_back(written(Font::named(), "car 85%", size));
    return pictures;
  };
  auto other = std::async(std::launch::async, write_all_sizes);
  EXPECT_EQ(write_all_sizes(), other.get());
}

}  // namespace
}  // namespace detector
