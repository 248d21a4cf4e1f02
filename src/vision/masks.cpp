#include "vision/masks.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

namespace detector {
namespace {

// Pixels or cells along one axis; `end` is just beyond the last.
struct Span {
  int begin = 0;
  int end = 0;

  int size() const { return std::max(0, end - begin); }
};

Span hull(Span a, Span b) {
  return a.size() == 0 ? b : b.size() == 0 ? a : Span{std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

Span common(Span a, Span b) { return {std::max(a.begin, b.begin), std::min(a.end, b.end)}; }

// As in Ultralytics, a pixel belongs to a box if its top left corner does.
Span pixels_of(double centre, double size, int side) {
  constexpr double kRoundingMargin = 1e-3;
  const auto pixel = [&](double edge) {
    return static_cast<int>(std::clamp(std::ceil(edge * side - kRoundingMargin), 0.0, 1.0 * side));
  };
  return {pixel(centre - size / 2), pixel(centre + size / 2)};
}

Span columns_of(const Mask& mask) { return {mask.left, mask.left + mask.width}; }
Span rows_of(const Mask& mask) { return {mask.top, mask.top + mask.height}; }

Mask blank_mask(int picture_width, int picture_height, Span columns, Span rows) {
  if (columns.size() == 0 || rows.size() == 0) return {picture_width, picture_height};
  Mask mask = {picture_width, picture_height, columns.begin, rows.begin, columns.size(), rows.size()};
  mask.pixels.resize(static_cast<std::size_t>(mask.width) * mask.height);
  return mask;
}

void paint(Mask& target, const Mask& source) {
  const Span columns = common(columns_of(target), columns_of(source));
  const Span rows = common(rows_of(target), rows_of(source));
  const int count = columns.size();
  const auto offset = [&](const Mask& mask, int y) {
    return static_cast<std::size_t>(y - mask.top) * mask.width + (columns.begin - mask.left);
  };
  for (int y = rows.begin; y < rows.end && count > 0; ++y) {
    std::uint8_t* to = &target.pixels[offset(target, y)];
    const std::uint8_t* from = &source.pixels[offset(source, y)];
    for (int x = 0; x < count; ++x) to[x] |= from[x];
  }
}

// How the picture's pixels along one axis sample the prototypes' cells.
class Axis {
 public:
  Axis(int pixels, int margin, int covered, int input, int cells)
      : start_(1.0 * margin * cells / input),
        step_(1.0 * covered * cells / input / pixels),
        first_(margin * cells / input),
        last_(((margin + covered) * cells + input - 1) / input - 1) {}

  // The cells that lie wholly in the padding have no say.
  ResizeTap tap(int pixel) const {
    const double at = std::clamp(start_ + (pixel + 0.5) * step_ - 0.5, 1.0 * first_, 1.0 * last_);
    const int first = static_cast<int>(at);
    return {first, std::min(first + 1, last_), static_cast<float>(at - first)};
  }

  Span cells_under(Span pixels) const { return {tap(pixels.begin).first, tap(pixels.end - 1).second + 1}; }

  Span pixels_over(Span cells, Span among) const {
    while (among.size() > 0 && tap(among.begin).second < cells.begin) ++among.begin;
    while (among.size() > 0 && tap(among.end - 1).first >= cells.end) --among.end;
    return among;
  }

 private:
  double start_;
  double step_;
  int first_;
  int last_;
};

// Coefficients · prototypes on a rectangle of cells.
class Logits {
 public:
  Logits(const Tensor& prototypes, const float* coefficients, Span columns, Span rows)
      : columns_(columns), rows_(rows), values_(static_cast<std::size_t>(columns.size()) * rows.size()) {
    const Shape& shape = prototypes.shape;
    const int count = columns.size();
    for (int c = 0; c < shape.c; ++c) {
      const float coefficient = coefficients[c];
      for (int y = rows.begin; y < rows.end; ++y) {
        const float* from = &prototypes.values[(static_cast<std::size_t>(c) * shape.h + y) * shape.w + columns.begin];
        float* to = &values_[offset(columns.begin, y)];
        for (int x = 0; x < count; ++x) to[x] += coefficient * from[x];
      }
    }
  }

  // The columns and the rows that have a value above 0.
  std::pair<Span, Span> positive() const {
    std::pair<Span, Span> found;
    for (int y = rows_.begin; y < rows_.end; ++y) {
      for (int x = columns_.begin; x < columns_.end; ++x) {
        if (values_[offset(x, y)] > 0) found = {hull(found.first, {x, x + 1}), hull(found.second, {y, y + 1})};
      }
    }
    return found;
  }

  void resize_row(int y, const std::vector<ResizeTap>& taps, std::vector<float>& row) const {
    row.resize(taps.size());
    for (std::size_t x = 0; x < taps.size(); ++x) {
      const float first = values_[offset(taps[x].first, y)];
      row[x] = first + taps[x].weight * (values_[offset(taps[x].second, y)] - first);
    }
  }

 private:
  std::size_t offset(int x, int y) const {
    return static_cast<std::size_t>(y - rows_.begin) * columns_.size() + (x - columns_.begin);
  }

  Span columns_;
  Span rows_;
  std::vector<float> values_;
};

// Only two resized rows of logits exist at a time, so the mask's bytes are all the memory that a large picture needs.
void threshold_resized(const Logits& logits, const Axis& across, const Axis& down, Mask& mask) {
  const int width = mask.width;
  std::vector<ResizeTap> taps(width);
  for (int x = 0; x < width; ++x) taps[x] = across.tap(mask.left + x);
  std::vector<float> upper;
  std::vector<float> lower;
  ResizeTap held = {-1, -1};
  for (int y = 0; y < mask.height; ++y) {
    const ResizeTap tap = down.tap(mask.top + y);
    if (tap.first != held.first) {
      upper.swap(lower);
      if (tap.first != held.second) logits.resize_row(tap.first, taps, upper);
      logits.resize_row(tap.second, taps, lower);
      held = tap;
    }
    const float* above = upper.data();
    const float* below = lower.data();
    std::uint8_t* row = &mask.pixels[static_cast<std::size_t>(y) * width];
    for (int x = 0; x < width; ++x) row[x] = above[x] + tap.weight * (below[x] - above[x]) > 0 ? 1 : 0;
  }
}

}  // namespace

Mask decode_mask(const Tensor& prototypes, const float* coefficients, const Box& box, const PictureFrame& frame) {
  const auto& [width, height, placement, input] = frame;
  const Span columns = pixels_of(box.x, box.w, width);
  const Span rows = pixels_of(box.y, box.h, height);
  if (columns.size() == 0 || rows.size() == 0) return {width, height};
  const Axis across(width, placement.left, placement.width, input.w, prototypes.shape.w);
  const Axis down(height, placement.top, placement.height, input.h, prototypes.shape.h);
  const Logits logits(prototypes, coefficients, across.cells_under(columns), down.cells_under(rows));
  const auto [set_columns, set_rows] = logits.positive();
  Mask mask = blank_mask(width, height, across.pixels_over(set_columns, columns), down.pixels_over(set_rows, rows));
  threshold_resized(logits, across, down, mask);
  if (mask.pixels.empty() || std::memchr(mask.pixels.data(), 1, mask.pixels.size()) == nullptr) return {width, height};
  return mask;
}

void unite(Mask& mask, const Mask& part) {
  const Span columns = hull(columns_of(mask), columns_of(part));
  const Span rows = hull(rows_of(mask), rows_of(part));
  if (!mask || columns.size() != mask.width || rows.size() != mask.height) {
    Mask grown = blank_mask(part.picture_width, part.picture_height, columns, rows);
    paint(grown, mask);
    mask = std::move(grown);
  }
  paint(mask, part);
}

void cut_to_box(Mask& mask, const Box& box) {
  const Span columns = common(columns_of(mask), pixels_of(box.x, box.w, mask.picture_width));
  const Span rows = common(rows_of(mask), pixels_of(box.y, box.h, mask.picture_height));
  if (columns.size() == mask.width && rows.size() == mask.height) return;
  Mask cut = blank_mask(mask.picture_width, mask.picture_height, columns, rows);
  paint(cut, mask);
  mask = std::move(cut);
}

}  // namespace detector
