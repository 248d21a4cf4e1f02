#include "graph/resize.h"

#include <algorithm>
#include <vector>

namespace detector {

Placement place_picture(int width, int height, const Shape& input, bool letterbox) {
  if (!letterbox) return {0, 0, input.w, input.h};
  const std::int64_t width_by_input_height = std::int64_t{width} * input.h;
  const std::int64_t height_by_input_width = std::int64_t{height} * input.w;
  const bool fills_width = height_by_input_width < width_by_input_height;
  const int w = fills_width ? input.w : std::max(1, static_cast<int>(width_by_input_height / height));
  const int h = fills_width ? std::max(1, static_cast<int>(height_by_input_width / width)) : input.h;
  return {(input.w - w) / 2, (input.h - h) / 2, w, h};
}

Box undo_placement(Box box, const Placement& placement, const Shape& input) {
  // Darknet takes the margin as exactly half of what is left over, although it pasted at a whole pixel.
  const auto undo = [](float& centre, float& size, int covered, int whole) {
    const float share = static_cast<float>(covered) / static_cast<float>(whole);
    centre = (centre - (1 - share) / 2) / share;
    size /= share;
  };
  undo(box.x, box.w, placement.width, input.w);
  undo(box.y, box.h, placement.height, input.h);
  return box;
}

Tensor input_tensor(const ImageView& image, const Shape& input, bool letterbox) {
  const Placement placement = place_picture(image.width, image.height, input, letterbox);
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
