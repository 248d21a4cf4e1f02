#include "graph/resize.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace detector {

Placement place_picture(int width, int height, const Shape& input, const Preprocessing& preprocessing) {
  if (preprocessing.fit == Fit::stretch) return {0, 0, input.w, input.h, preprocessing};
  const std::int64_t width_by_input_height = std::int64_t{width} * input.h;
  const std::int64_t height_by_input_width = std::int64_t{height} * input.w;
  const bool fills_width = height_by_input_width < width_by_input_height;
  const bool centred = preprocessing.fit == Fit::centre;
  // Ultralytics rounds to the nearest size, in Python's arithmetic. Darknet rounds down.
  const auto scaled = [&](int side, int to, int from) {
    if (preprocessing.resampling == Resampling::corners)
      return std::max(1, static_cast<int>(std::int64_t{side} * to / from));
    const double exact = side * (static_cast<double>(to) / from);
    return std::max(1, static_cast<int>(preprocessing.rounds_size_up ? std::ceil(exact) : std::nearbyint(exact)));
  };
  const int w = fills_width ? input.w : std::min(scaled(width, input.h, height), input.w);
  const int h = fills_width ? std::min(scaled(height, input.w, width), input.h) : input.h;
  return {centred ? (input.w - w) / 2 : 0, centred ? (input.h - h) / 2 : 0, w, h, preprocessing};
}

Box undo_placement(Box box, const Placement& placement, const Shape& input) {
  // Darknet takes the margin as exactly half of what is left over, although it pasted at a whole pixel.
  const bool halves =
      placement.preprocessing.resampling == Resampling::corners && placement.preprocessing.fit == Fit::centre;
  const auto undo = [halves](float& centre, float& size, int margin, int covered, int whole) {
    const float share = static_cast<float>(covered) / static_cast<float>(whole);
    centre = (centre - (halves ? (1 - share) / 2 : static_cast<float>(margin) / static_cast<float>(whole))) / share;
    size /= share;
  };
  undo(box.x, box.w, placement.left, placement.width, input.w);
  undo(box.y, box.h, placement.top, placement.height, input.h);
  return box;
}

Tensor input_tensor(const ImageView& image, const Shape& input, const Preprocessing& preprocessing) {
  const Placement placement = place_picture(image.width, image.height, input, preprocessing);
  Tensor tensor{input, std::vector<float>(input.size())};
  std::vector<float> pixel(input.c);
  std::size_t at = 0;
  for (int y = 0; y < input.h; ++y) {
    for (int x = 0; x < input.w; ++x, ++at) {
      sample_input(image, placement, input.c, y, x, pixel.data());
      for (int c = 0; c < input.c; ++c) tensor.values[c * input.pixels() + at] = pixel[c];
    }
  }
  return tensor;
}

}  // namespace detector
