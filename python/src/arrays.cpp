#include "arrays.h"

#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

#include "base/limits.h"
#include "base/text.h"

namespace detector::python {

ImageView view_of(const Pixels& array, Image& spare) {
  const auto height = static_cast<std::int64_t>(array.shape(0));
  const auto width = static_cast<std::int64_t>(array.shape(1));
  const auto channels = static_cast<std::int64_t>(array.shape(2));
  if (channels != 1 && channels != 3 && channels != 4) throw std::invalid_argument("a pixel has 1, 3 or 4 channels");
  if (array.shape(0) * array.shape(1) > kMaxImagePixels) {
    throw Error(concat("the image is ", width, "x", height, ", above the limit of ", kMaxImagePixels / 1'000'000,
                       " megapixels"),
                "scale it down");
  }
  const PixelFormat format = channels == 1 ? PixelFormat::grey : channels == 3 ? PixelFormat::bgr : PixelFormat::bgra;
  const ImageView view = {array.data(), static_cast<int>(width), static_cast<int>(height), format,
                          static_cast<std::size_t>(array.stride(0))};
  if (array.stride(1) == channels && array.stride(0) >= width * channels) {
    if (array.stride(2) == 1 || channels == 1) return view;
    // rgb[..., ::-1]
    if (array.stride(2) == -1 && channels == 3)
      return {view.pixels - 2, view.width, view.height, PixelFormat::rgb, view.row_bytes};
  }

  spare = {view.width, view.height, format, std::vector<std::uint8_t>(array.size())};
  std::uint8_t* target = spare.pixels.data();
  const auto source = array.view();
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      for (std::int64_t c = 0; c < channels; ++c) *target++ = source(y, x, c);
    }
  }
  return spare.view();
}

std::vector<float> to_rows(const std::vector<Detection>& detections, const ImageView& image, std::size_t most) {
  std::vector<std::pair<const Box*, ClassScore>> found;
  for (const Detection& detection : detections) {
    for (const ClassScore& score : detection.scores) found.emplace_back(&detection.box, score);
  }
  std::stable_sort(found.begin(), found.end(),
                   [](const auto& a, const auto& b) { return a.second.confidence > b.second.confidence; });
  found.resize(std::min(found.size(), most));

  const auto in_pixels = [](float fraction, int side) {
    return std::clamp(fraction, 0.F, 1.F) * static_cast<float>(side);
  };
  std::vector<float> rows;
  for (const auto& [box, score] : found) {
    rows.insert(rows.end(), {in_pixels(box->x - box->w / 2, image.width), in_pixels(box->y - box->h / 2, image.height),
                             in_pixels(box->x + box->w / 2, image.width), in_pixels(box->y + box->h / 2, image.height),
                             score.confidence, static_cast<float>(score.class_id)});
  }
  return rows;
}

std::vector<Detection> from_rows(const float* rows, std::size_t count, int width, int height) {
  const auto across = static_cast<float>(width);
  const auto down = static_cast<float>(height);
  std::vector<Detection> detections;
  std::map<std::array<float, 4>, std::size_t> places;  // The classes of one box share a label.
  for (const float* row = rows; row != rows + count * kRowLength; row += kRowLength) {
    const std::array<float, 4> edges = {row[0] / across, row[1] / down, row[2] / across, row[3] / down};
    const auto [left, top, right, bottom] = edges;
    const auto [place, is_new] = places.try_emplace(edges, detections.size());
    if (is_new) detections.push_back({{(left + right) / 2, (top + bottom) / 2, right - left, bottom - top}});
    detections[place->second].scores.push_back({static_cast<int>(row[5]), row[4]});
  }
  return detections;
}

}  // namespace detector::python
