#include "vision/charts.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>

#include "base/text.h"
#include "vision/colours.h"
#include "vision/draw.h"
#include "vision/draw_shapes.h"
#include "vision/font.h"

namespace detector {
namespace {

constexpr int kLetters = 11;
constexpr int kTitleLetters = 14;
constexpr int kTitleSpace = 52;
constexpr int kGap = 10;
constexpr Colour kGrid = {225, 225, 225};

Image blank(int width, int height, const std::string& title) {
  width = std::max(width, Font::named().width(title, kTitleLetters) + 2 * kGap);
  Image image = {width, height, PixelFormat::rgb};
  image.pixels.assign(static_cast<std::size_t>(width) * height * 3, 255);
  Font::named().draw(canvas_of(image), title, (width - Font::named().width(title, kTitleLetters)) / 2, 30,
                     kTitleLetters, kBlack);
  return image;
}

std::string short_name(const std::vector<std::string>& names, int class_id) {
  constexpr int kWidest = 186;  // What the legend has room for.
  return Font::named().shortened(label_name(Font::named(), names, class_id), kLetters, kWidest);
}

void draw_centred(const Canvas& canvas, const std::string& text, int x, int y, Colour colour, int size = kLetters) {
  Font::named().draw(canvas, text, x - Font::named().width(text, size) / 2, y + size / 2, size, colour);
}

void draw_upwards(const Canvas& canvas, const std::string& text, int x, int middle) {
  Font::named().draw(canvas, text, x, middle + Font::named().width(text, kLetters) / 2, kLetters, kBlack,
                     TextDirection::upwards);
}

// The square in which curves are drawn.
constexpr int kPlotLeft = 70;
constexpr int kPlotSide = 520;
constexpr int kPlotBottom = kTitleSpace + kPlotSide;

void draw_axes(const Canvas& canvas) {
  constexpr int kTicks = 10;
  for (int tick = kTicks; tick >= 0; --tick) {
    const int offset = kPlotSide * tick / kTicks;
    const Colour colour = tick == 0 ? kBlack : kGrid;
    canvas.fill(kPlotLeft + offset, kTitleSpace, kPlotLeft + offset + 1, kPlotBottom, colour);
    canvas.fill(kPlotLeft, kPlotBottom - offset, kPlotLeft + kPlotSide, kPlotBottom - offset + 1, colour);
    const std::string number = fixed(static_cast<double>(tick) / kTicks, 1);
    draw_centred(canvas, number, kPlotLeft + offset, kPlotBottom + 16, kBlack);
    draw_centred(canvas, number, kPlotLeft - 20, kPlotBottom - offset, kBlack);
  }
  draw_centred(canvas, "Recall", kPlotLeft + kPlotSide / 2, kPlotBottom + 42, kBlack);
  draw_upwards(canvas, "Precision", 24, kPlotBottom - kPlotSide / 2);
}

// `precisions` has one value for each column of pixels.
void draw_curve(const Canvas& canvas, const std::vector<double>& precisions, float thickness, Colour colour) {
  const auto point = [&](int x) {
    return Point{static_cast<float>(kPlotLeft + x) + 0.5F,
                 static_cast<float>(kPlotBottom + 0.5 - precisions[x] * kPlotSide)};
  };
  std::vector<Segment> segments;
  for (int x = 1; x <= kPlotSide && (x == 1 || precisions[x - 1] > 0); ++x)
    segments.push_back({point(x - 1), point(x)});
  draw_segments(canvas, segments, thickness, colour);
}

// The rows of the matrix, which are also its columns.
struct Axis {
  std::vector<std::string> labels;
  std::map<int, std::size_t> place;
};

Axis axis_of(const Confusion& confusion, const std::vector<std::string>& names) {
  constexpr std::size_t kMostClasses = 100;
  std::map<int, std::size_t> uses;
  for (const auto& [classes, count] : confusion) {
    uses[classes.first] += count;
    uses[classes.second] += count;
  }
  uses.erase(kNothing);
  std::vector<int> ids;
  ids.reserve(uses.size());
  for (const auto& entry : uses) ids.push_back(entry.first);
  std::stable_sort(ids.begin(), ids.end(), [&](int a, int b) { return uses[a] > uses[b]; });
  const std::size_t own_rows = std::min(ids.size(), kMostClasses);
  std::sort(ids.data(), ids.data() + own_rows);

  Axis axis;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (i <= own_rows) axis.labels.push_back(i < own_rows ? short_name(names, ids[i]) : "(others)");
    axis.place[ids[i]] = axis.labels.size() - 1;
  }
  axis.place[kNothing] = axis.labels.size();
  axis.labels.emplace_back("(nothing)");
  return axis;
}

}  // namespace

Image precision_chart(std::vector<ClassCurve> curves, const std::vector<std::string>& names, const std::string& title) {
  constexpr int kLegendLeft = kPlotLeft + kPlotSide + 24;
  constexpr int kLegendRow = 20;
  Image image = blank(kLegendLeft + 290, kPlotBottom + 60, title);
  const Canvas canvas = canvas_of(image);
  draw_axes(canvas);

  int legend_y = kTitleSpace + kLetters;
  const auto add_to_legend = [&](const std::string& label, double value, Colour colour) {
    if (legend_y > kPlotBottom) return;
    canvas.fill(kLegendLeft, legend_y - 8, kLegendLeft + 20, legend_y - 3, colour);
    Font::named().draw(canvas, fixed(100 * value, 1) + "%", kLegendLeft + 28, legend_y, kLetters, kBlack);
    Font::named().draw(canvas, label, kLegendLeft + 96, legend_y, kLetters, kBlack);
    legend_y += kLegendRow;
  };
  const auto count = static_cast<double>(curves.size());
  double sum = 0;
  for (const ClassCurve& curve : curves) sum += curve.average_precision;
  if (curves.size() > 1) add_to_legend("mean of these classes", sum / count, kBlack);

  std::stable_sort(curves.begin(), curves.end(),
                   [](const auto& a, const auto& b) { return a.average_precision < b.average_precision; });
  std::vector<double> mean(kPlotSide + 1);
  std::vector<double> precisions(mean.size());
  for (const ClassCurve& curve : curves) {
    for (int x = 0; x <= kPlotSide; ++x) {
      precisions[x] = precision_at(curve.points, static_cast<double>(x) / kPlotSide);
      mean[x] += precisions[x] / count;
    }
    const Colour colour = mix(class_colour(curve.class_id), kBlack, 0.2);
    draw_curve(canvas, precisions, curves.size() > 1 ? 1.5F : 3, colour);
    add_to_legend(short_name(names, curve.class_id), curve.average_precision, colour);
  }
  if (curves.size() > 1) draw_curve(canvas, mean, 3.5F, kBlack);
  return image;
}

Image confusion_chart(const Confusion& confusion, const std::vector<std::string>& names, const std::string& title) {
  constexpr Colour kFull = {20, 70, 160};
  constexpr int kDigits = 10;
  const Axis axis = axis_of(confusion, names);
  const int size = static_cast<int>(axis.labels.size());
  std::vector<std::vector<std::size_t>> counts(size, std::vector<std::size_t>(size));
  int cell = size <= 10 ? 56 : 30;
  // All cells are as wide as the longest number, which would make a chart of many classes take hundreds of megabytes.
  const auto text_of = [&](std::size_t count) {
    return size > 40 && count >= 1000 ? concat((count + 500) / 1000, "k") : std::to_string(count);
  };
  for (const auto& [classes, count] : confusion) {
    const std::size_t total = counts[axis.place.at(classes.first)][axis.place.at(classes.second)] += count;
    cell = std::max(cell, Font::named().width(text_of(total), kDigits) + 6);
  }
  int label_width = 0;
  for (const std::string& label : axis.labels)
    label_width = std::max(label_width, Font::named().width(label, kLetters));
  const int left = label_width + 5 * kGap;
  const int bottom = kTitleSpace + size * cell;

  Image image = blank(left + size * cell + 2 * kGap, bottom + left, title);
  const Canvas canvas = canvas_of(image);
  canvas.fill(left, kTitleSpace, left + size * cell + 1, bottom + 1, kGrid);
  for (int row = 0; row < size; ++row) {
    const std::string& label = axis.labels[row];
    const int middle = row * cell + (cell + kLetters) / 2;
    const int width = Font::named().width(label, kLetters);
    Font::named().draw(canvas, label, left - kGap - width, kTitleSpace + middle, kLetters, kBlack);
    Font::named().draw(canvas, label, left + middle, bottom + kGap + width, kLetters, kBlack, TextDirection::upwards);
    const double total = std::accumulate(counts[row].begin(), counts[row].end(), 0.0);
    for (int column = 0; column < size; ++column) {
      const std::size_t count = counts[row][column];
      const double share = count == 0 ? 0 : static_cast<double>(count) / total;
      const int x = left + column * cell;
      const int y = kTitleSpace + row * cell;
      canvas.fill(x + 1, y + 1, x + cell, y + cell, mix(kWhite, kFull, share));
      if (count == 0) continue;
      draw_centred(canvas, text_of(count), x + cell / 2, y + cell / 2, share > 0.6 ? kWhite : kBlack, kDigits);
    }
  }
  draw_upwards(canvas, "Labelled as", 24, (kTitleSpace + bottom) / 2);
  draw_centred(canvas, "Found as", left + size * cell / 2, image.height - 20, kBlack);
  return image;
}

}  // namespace detector
