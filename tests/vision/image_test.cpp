#include "detector/image.h"

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>

#include "base/files.h"
#include "base/limits.h"
#include "base/random.h"
#include "build_config.h"
#include "detector/error.h"
#include "support/support.h"
#include "vision/decode.h"
#include "vision/encode.h"
#include "vision/exif.h"
#include "vision/image_header.h"
#include "vision/picture_files.h"

namespace detector::test {
namespace {

using namespace std::string_literals;

std::string png_chunk(const std::string& type_and_data) {
  std::uint32_t crc = ~0U;
  for (const unsigned char byte : type_and_data) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = (crc & 1) != 0 ? (crc >> 1) ^ 0xEDB88320U : crc >> 1;
  }
  return big(type_and_data.size() - 4, 4) + type_and_data + big(~crc, 4);
}

constexpr std::size_t kAfterPngHeader = 33;

std::string png_claiming(std::string png, std::uint32_t width, std::uint32_t height) {
  return png.replace(8, kAfterPngHeader - 8, png_chunk("IHDR" + big(width, 4) + big(height, 4) + "\x08\x02\0\0\0"s));
}

std::string jpeg_claiming(std::string jpeg, int width, int height) {
  return jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, big(height, 2) + big(width, 2));
}

// Each of these is a red pixel and then a blue one.
const Pixels kRedBlue = {255, 0, 0, 0, 0, 255};
const std::string kPpm = "P6\n# a comment\n2 1\n255\n\xFF\0\0\0\0\xFF"s;
const std::string kBmp = "BM" + little(62, 8) + little(54, 4) + little(40, 4) + little(2, 4) + little(1, 4) +
                         little(1, 2) + little(24, 2) + std::string(24, 0) + "\0\0\xFF\xFF\0\0\0\0"s;
const std::string kTga = "\0\0\x0A"s + std::string(9, 0) + little(2, 2) + little(1, 2) + "\x18\0\x01\0\0\xFF\xFF\0\0"s;
const std::string kGif = "GIF89a\x02\0\x01\0\x80\0\0\xFF\0\0\0\0\xFF,\0\0\0\0\x02\0\x01\0\0\x02\x02\x44\x0A\0;"s;
const std::string kPng = encode_png({kRedBlue.data(), 2, 1});

std::string tiff(int orientation) {
  return tiff_directory({{256, 2},
                         {257, 1},
                         {258, 8},
                         {259, 1},
                         {262, 2},
                         {273, 134},
                         {274, orientation},
                         {277, 3},
                         {278, 1},
                         {279, 6}}) +
         "\xFF\0\0\0\0\xFF"s;
}

TEST(Image, ReadsEachFormatByItsContents) {
  for (const std::string& file : {kPpm, kBmp, kTga, kGif, kPng}) {
    EXPECT_EQ(decode(file).pixels, kRedBlue) << file.substr(0, 3);
    EXPECT_EQ(decode(file, 1).pixels, (Pixels{76, 28})) << "Darknet's grey, of " << file.substr(0, 3);
  }
  const test::TempFolder folder;
  EXPECT_EQ(load_image(folder.write("really a png.JPG", kPng)).pixels, kRedBlue);
}

TEST(Image, ScalesDeepGreyAndRepeatsIt) { EXPECT_EQ(decode("P5 1 1 1023\n\x02\x00"s).pixels, (Pixels{128, 128, 128})); }

TEST(Image, TiffNeedsOpenCv) {
  if (DETECTOR_OPENCV == 0) {
    EXPECT_TRUE(mentions(error_of([] { decode(tiff(1)); }), {"photo", "TIFF", "OPENCV=1"}));
    return;
  }
  EXPECT_EQ(decode(tiff(1)).pixels, kRedBlue);
  const Image turned = decode(tiff(8));
  EXPECT_EQ(turned.width, 1);
  EXPECT_EQ(turned.pixels, (Pixels{0, 0, 255, 255, 0, 0}));
}

TEST(Image, TurnsEachOrientationUpright) {
  const Pixels stored = {1, 2, 3, 4, 5, 6};  // Three wide, two high.
  const Pixels upright[] = {{1, 2, 3, 4, 5, 6}, {3, 2, 1, 6, 5, 4}, {6, 5, 4, 3, 2, 1}, {4, 5, 6, 1, 2, 3},
                            {1, 4, 2, 5, 3, 6}, {4, 1, 5, 2, 6, 3}, {6, 3, 5, 2, 4, 1}, {3, 6, 2, 5, 1, 4}};
  const ImageView view = {stored.data(), 3, 2, PixelFormat::grey};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string png = encode_png(view).insert(kAfterPngHeader, png_chunk("eXIf" + big_endian_exif(orientation)));
    EXPECT_EQ(decode(png, 1).pixels, upright[orientation - 1]) << orientation;
    const std::string jpeg = with_exif(encode_jpeg(view), tiff_directory({{271, 0}, {274, orientation}}));
    EXPECT_EQ(decode(jpeg).width, orientation < 5 ? 3 : 2) << orientation;
  }
  EXPECT_EQ(exif_orientation(big_endian_exif(9)), 1);
}

TEST(Image, ExplainsWhatItRefuses) {
  const std::string jpeg = encode_jpeg(noise(16, 16).view());
  std::string flipped = kPng;
  flipped[kAfterPngHeader + 12] ^= 1;
  std::string long_table = jpeg;
  long_table.replace(jpeg.find("\xFF\xC4") + 19, 2, "\xFF\xFF");
  const Image black = {1000, 1000, PixelFormat::rgb, Pixels(3'000'000)};
  const struct {
    const char* why;
    std::string file;
    const char* message;
  } cases[] = {
      {"empty", "", "empty"},
      {"text", "hello", "not a JPEG"},
      {"a failed download", "<!DOCTYPE html>", "HTML"},
      {"a clone without LFS", "version https://git-lfs.github.com/spec/v1", "git lfs pull"},
      {"a phone's photo", "\0\0\0\x18"s + "ftypheic", "HEIC"},
      {"a video", "\0\0\0\x18"s + "ftypmp42", "demo"},
      {"a flipped bit", flipped, "checksum"},
      {"stb would overrun its table", long_table, "Huffman"},
      {"no scan", jpeg.substr(0, jpeg.find("\xFF\xDA")) + "\xFF\xD9", "no picture data"},
      {"no pixels", png_claiming(kPng, 0, 1), "0x1"},
      {"inflates beyond its size", png_claiming(encode_png(black.view()), 1, 1), "more data"},
      {"a few bytes claim much memory", jpeg_claiming(jpeg, 15000, 15000), "cannot hold 15000x15000"},
      {"at the limit, only the lack of data counts", png_claiming(kPng, 25000, 10000), "cannot hold"},
      {"a PNG over the limit", png_claiming(kPng, 25001, 10000), "250 megapixels"},
      {"a size that overflows", png_claiming(kPng, ~0U, ~0U), "250 megapixels"},
      {"a JPEG over the limit", jpeg_claiming(jpeg, 65535, 65535), "250 megapixels"},
      {"a TIFF over the limit", tiff_directory({{256, 20000}, {257, 20000}}), "250 megapixels"},
      {"a WebP over the limit", "RIFF" + little(22, 4) + "WEBPVP8X" + little(10, 8) + little(~0ULL, 6),
       "250 megapixels"},
      {"a PPM over the limit", "P6 99999999999999999999 3 255\n", "250 megapixels"},
  };
  for (const auto& c : cases) EXPECT_TRUE(mentions(error_of([&] { decode(c.file); }), {"photo: ", c.message})) << c.why;
}

TEST(Image, NamesTheTrueCauseForAWholeFileThatItCannotRead) {
  // The padding stands for the data of that many pixels.
  const std::string padded = std::string(kPng).insert(kAfterPngHeader, png_chunk("paDd" + std::string(5000, 0)));
  const std::string animation =
      "WEBPVP8X" + little(10, 4) + little(2, 4) + little(0, 6) + "ANIM" + little(6, 4) + little(0, 6);
  const std::pair<std::string, const char*> cases[] = {
      {png_claiming(padded, 20'000'000, 2), "20000000x2 pixels, but the limit for a side of this PNG is 16777216"},
      {png_claiming(padded, 2, 20'000'000), "2x20000000 pixels, but the limit for a side"},
      {tiff_directory({{256, 2'000'000}, {257, 1}, {258, 8}, {273, 0}, {279, 2'000'000}}) + std::string(2'000'000, 0),
       "the limit for a side of this TIFF is 1048576"},
      {"RIFF" + little(animation.size(), 4) + animation, "an animated WebP"},
      {"\0\0\x03"s + std::string(9, 0) + little(8, 2) + little(1, 2) + "\x01\0\xAA"s,
       "a TGA picture with 1-bit pixels"},
      {std::string(kBmp).replace(28, 1, "\x02"), "a BMP picture with 2-bit pixels"},
      {std::string(kBmp).replace(30, 1, "\x05"), "a BMP picture with a PNG inside"}};
  for (const auto& c : cases) {
    const std::string message = error_of([&] { decode(c.first); });
    EXPECT_TRUE(mentions(message, {"photo: ", c.second}));
    EXPECT_FALSE(mentions(message, {"damaged"})) << message;
  }
}

TEST(Image, NoCutFileLoadsWithWrongPixels) {
  for (const std::string& file : {encode_jpeg(noise(16, 16).view()), kPng, kPpm, kBmp, kTga, kGif}) {
    const Pixels whole = decode(file).pixels;
    for (std::size_t size = 0; size < file.size(); ++size) {
      Pixels cut = whole;
      error_of([&] { cut = decode(file.substr(0, size)).pixels; });
      ASSERT_EQ(cut, whole) << size << " bytes of " << file.substr(0, 3);
    }
  }
}

TEST(Image, MutatedFilesGiveAPictureOrAnError) {
  const std::string webp = "RIFF" + little(56, 4) + "WEBPVP8X" + little(10, 4) + std::string(10, 0) + "EXIF" +
                           little(26, 4) + big_endian_exif(6);
  const std::string seeds[] = {
      with_exif(encode_jpeg(noise(9, 7).view()), big_endian_exif(6)), kPng, kPpm, kBmp, kTga, kGif, tiff(3), webp};
  const char* more = std::getenv("DETECTOR_MUTATIONS");
  Random random(11);
  int decoded = 0;
  int refused = 0;
  for (long trial = more != nullptr ? std::strtol(more, nullptr, 10) : 8000; trial > 0; --trial) {
    std::string file = seeds[trial % std::size(seeds)];
    for (int edits = random.integer(1, 4); edits > 0; --edits) {
      const auto byte = static_cast<char>(random.one_of({0, 1, 0x7F, 0x80, 0xFF, random.integer(0, 255)}));
      file.replace(random.next() % file.size(), random.one_of({1, 1, 1, 1, 0, 2}), 1, byte);
    }
    try {
      const Pixels exact(file.begin(), file.end());
      const ImageHeader header =
          read_image_header({reinterpret_cast<const char*>(exact.data()), exact.size()}, "photo");
      ASSERT_LE(header.width * header.height, kMaxImagePixels);
      if (header.decoder == ImageDecoder::opencv || header.width * header.height > 100'000) continue;
      ASSERT_EQ(decode(file).pixels.size(), header.width * header.height * 3) << "trial " << trial;
      ++decoded;
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(decoded, 500);
  EXPECT_GT(refused, 500);
}

// Pictures of 400x300 pixels, in files that are longer than the first read of a header.
std::vector<std::pair<const char*, std::string>> long_files() {
  const std::string pixels(std::size_t{400} * 300 * 3, 'x');
  std::string jpeg = encode_jpeg(noise(400, 300).view());
  for (int i = 0; i < 9; ++i) jpeg.insert(2, "\xFF\xFE" + big(60002, 2) + std::string(60000, 'x'));
  const std::string directory = tiff_directory({{256, 400}, {257, 300}}).substr(8);
  const auto big_entry = [](int tag, int value) { return big(tag, 2) + big(16, 2) + big(1, 8) + big(value, 8); };
  return {{"BMP", "BM" + little(0, 8) + little(54, 4) + little(40, 4) + little(400, 4) + little(300, 4) + little(1, 2) +
                      little(24, 2) + std::string(24, 0) + pixels},
          {"PPM", "P6 400 300 255\n" + pixels},
          {"PPM with a long comment", "P6 #" + pixels + "\n400 300 255\n" + pixels},
          {"TGA", "\0\0\2"s + std::string(9, 0) + little(400, 2) + little(300, 2) + little(24, 2) + pixels},
          {"WebP",
           "RIFF" + little(pixels.size(), 4) + "WEBPVP8X" + little(10, 8) + little(399, 3) + little(299, 3) + pixels},
          {"JPEG with long metadata", jpeg},
          {"TIFF with its directory last", "II*\0"s + little(8 + pixels.size(), 4) + pixels + directory},
          {"BigTIFF likewise", "MM\0+\0\x08\0\0"s + big(16 + pixels.size(), 8) + pixels + big(2, 8) +
                                   big_entry(256, 400) + big_entry(257, 300)}};
}

TEST(Image, EstimatesMemoryFromAHeaderAnywhereInTheFile) {
  const TempFolder folder;
  for (const auto& [kind, bytes] : long_files()) {
    EXPECT_EQ(estimate_image_memory(folder.write("whole", bytes), 3).pixels, 400U * 300 * 3) << kind;
    EXPECT_EQ(estimate_image_memory(folder.write("cut", bytes.substr(0, 200'000)), 3).pixels, 0U) << kind;
  }
}

TEST(Image, AFileMayBeRewrittenDuringTheEstimate) {
  const TempFolder folder;
  for (const auto& file : long_files()) {
    const std::string path = folder.write("camera", file.second);
    std::atomic<bool> done = false;
    std::thread camera([&] {
      for (int i = 0; i < 100; ++i) std::ofstream(path) << file.second;
      done = true;
    });
    while (!done) EXPECT_LE(estimate_image_memory(path, 3).pixels, 400U * 300 * 3) << file.first;
    camera.join();
  }
}

TEST(Image, EncodesPaddedRowsOfAnyFormat) {
  const Pixels bgra = {0, 0, 255, 9, 77, 255, 0, 0, 9, 77};
  EXPECT_EQ(decode(encode_png({bgra.data(), 1, 2, PixelFormat::bgra, 5})).pixels, kRedBlue);
  const Image wide = {kMaxJpegSide + 1, 1, PixelFormat::grey, Pixels(kMaxJpegSide + 1)};
  EXPECT_TRUE(mentions(error_of([&] { encode_jpeg(wide.view()); }), {"65500"}));
}

double mean_difference(const Image& a, const Image& b) {
  if (a.width != b.width || a.height != b.height) return 255;
  constexpr std::size_t kStep = 7;
  double sum = 0;
  for (std::size_t i = 0; i < a.pixels.size(); i += kStep) sum += std::abs(a.pixels[i] - b.pixels[i]);
  return sum * kStep / static_cast<double>(a.pixels.size());
}

TEST(Image, PublishedSamplesMatchTheirPlainTwins) {
  SKIP_WITHOUT_SHARED_DATA();
  const auto load = [](const std::string& name) { return load_image(test::shared_path("image-formats/" + name)); };
  const Image upright = load("exif/Landscape_1.jpg");
  int compared = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(test::shared_path("image-formats"))) {
    const std::string name = entry.path().filename();
    const std::string extension = entry.path().extension();
    if (extension.empty() || (DETECTOR_OPENCV == 0 && (extension == ".tiff" || extension == ".webp"))) continue;
    const Image image = load_image(entry.path());
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    ++compared;
    if (has("Landscape")) {
      EXPECT_LT(mean_difference(image, upright), 5) << name;  // Each shows its own digit. A mirror image gives over 40.
    }
    if (has("basi")) {
      EXPECT_EQ(image.pixels, load("png/basn" + name.substr(4)).pixels) << name;
    }
    if (has("progressive")) {
      EXPECT_EQ(image.pixels, load("jpeg/baseline" + name.substr(11)).pixels) << name;
    }
    if (has("video")) {
      const Image twin = load(has("gray") ? "other/video-001-gray.tiff" : "other/video-001.png");
      EXPECT_LT(mean_difference(image, twin), has("lossy") || has("paletted") ? 10 : 1) << name;
    }
  }
  EXPECT_GE(compared, 52);
}

}  // namespace
}  // namespace detector::test
