#include "detections.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <stdexcept>

#include "arrays.h"
#include "base/text.h"
#include "bindings.h"
#include "io/label_text.h"

namespace detector::python {
namespace {

/// A box and one of its classes: left, top, right and bottom in pixels, the confidence, and the class.
constexpr std::size_t kRowLength = 6;

template <class Value, class Sides>
using Array = nb::ndarray<const Value, Sides, nb::c_contig, nb::device::cpu>;

using Rows = Array<float, nb::shape<-1, kRowLength>>;
using KeypointRows = Array<float, nb::ndim<3>>;  // x and y in pixels, and perhaps a score.
using CornerRows = Array<float, nb::shape<-1, 4, 2>>;
using Patch = std::tuple<int, int, Array<std::uint8_t, nb::ndim<2>>>;  // A mask's left, top and pixels.
using Row = std::pair<std::size_t, ClassScore>;                        // A detection's index, and one of its classes.

std::vector<Row> rows_of(const Detections& found, bool surest_first) {
  std::vector<Row> rows;
  for (std::size_t i = 0; i < found.detections.size(); ++i) {
    for (const ClassScore& score : found.detections[i].scores) rows.emplace_back(i, score);
  }
  if (!surest_first) return rows;
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& a, const Row& b) { return a.second.confidence > b.second.confidence; });
  return rows;
}

std::vector<Row> rows_of(const Detections& found) { return rows_of(found, !found.is_ordered); }

/// Drops the scores beyond the `most` highest. A detection without scores gives no row.
void keep_surest(Detections& found, std::size_t most) {
  const std::vector<Row> rows = rows_of(found, true);
  for (std::size_t i = most; i < rows.size(); ++i) {
    std::vector<ClassScore>& scores = found.detections[rows[i].first].scores;
    const auto is_dropped = [&](const ClassScore& score) { return score.class_id == rows[i].second.class_id; };
    scores.erase(std::remove_if(scores.begin(), scores.end(), is_dropped), scores.end());
  }
}

float in_pixels(float fraction, int side) { return fraction * static_cast<float>(side); }
float clipped_pixels(float fraction, int side) { return in_pixels(std::clamp(fraction, 0.F, 1.F), side); }

nb::tuple to_rows(const Detections& found) {
  const std::vector<Row> kept = rows_of(found);
  std::vector<float> rows;
  std::vector<std::int64_t> ids;
  for (const auto& [index, score] : kept) {
    const Box& box = found.detections[index].box;
    rows.insert(rows.end(),
                {clipped_pixels(box.x - box.w / 2, found.width), clipped_pixels(box.y - box.h / 2, found.height),
                 clipped_pixels(box.x + box.w / 2, found.width), clipped_pixels(box.y + box.h / 2, found.height),
                 score.confidence, static_cast<float>(score.class_id)});
    if (!found.ids.empty()) ids.push_back(found.ids[index]);
  }
  const std::size_t id_count = ids.size();
  return nb::make_tuple(to_array(std::move(rows), {kept.size(), kRowLength}), to_array(std::move(ids), {id_count}));
}

auto to_keypoints(const Detections& found, std::size_t count, bool scores) {
  const std::vector<Row> kept = rows_of(found);
  std::vector<float> values;
  for (const Row& row : kept) {
    for (std::size_t k = 0; k < count; ++k) {
      const Keypoint& point = found.detections[row.first].keypoints.at(k);
      values.insert(values.end(), {clipped_pixels(point.x, found.width), clipped_pixels(point.y, found.height)});
      if (scores) values.push_back(point.score);
    }
  }
  return to_array(std::move(values), {kept.size(), count, scores ? 3U : 2U});
}

auto to_corners(const Detections& found) {
  const std::vector<Row> kept = rows_of(found);
  std::vector<float> values;
  for (const Row& row : kept) {
    for (std::size_t k = 0; k < 4; ++k) {
      const Point& corner = found.detections[row.first].corners.at(k);
      values.insert(values.end(), {in_pixels(corner.x, found.width), in_pixels(corner.y, found.height)});
    }
  }
  return to_array(std::move(values), {kept.size(), 4, 2});
}

nb::list to_patches(const Detections& found) {
  nb::list patches;
  for (const Row& row : rows_of(found)) {
    const Mask& mask = found.detections[row.first].mask;
    patches.append(nb::make_tuple(
        mask.left, mask.top,
        to_array(mask.pixels, {static_cast<std::size_t>(mask.height), static_cast<std::size_t>(mask.width)})));
  }
  return patches;
}

Mask from_patch(const Patch& patch, int width, int height) {
  const auto& [left, top, pixels] = patch;
  const auto fits = [](int start, std::size_t length, int side) {
    return start >= 0 && start <= side && length <= static_cast<std::size_t>(side - start);
  };
  if (!fits(left, pixels.shape(1), width) || !fits(top, pixels.shape(0), height))
    throw std::invalid_argument("a mask reaches outside its picture");
  return {width,
          height,
          left,
          top,
          static_cast<int>(pixels.shape(1)),
          static_cast<int>(pixels.shape(0)),
          {pixels.data(), pixels.data() + pixels.size()}};
}

/// What rows have beside their boxes. Each is absent, or has an entry for every row.
struct Shapes {
  const std::optional<KeypointRows>& keypoints;
  const std::optional<CornerRows>& corners;
  const std::optional<std::vector<Patch>>& masks;

  bool any() const { return keypoints || corners || masks; }

  void check(std::size_t rows) const {
    if ((keypoints && keypoints->shape(0) != rows) || (corners && corners->shape(0) != rows) ||
        (masks && masks->size() != rows)) {
      throw std::invalid_argument("the masks, keypoints or obb are not as many as the boxes; index the whole result");
    }
    if (keypoints && keypoints->shape(2) < 2) throw std::invalid_argument("a keypoint has x and y");
  }

  void add_to(Detection& detection, std::size_t row, int width, int height) const {
    const auto fractions = [&](float x, float y) {
      if (!std::isfinite(x + y)) throw std::invalid_argument(concat("box ", row, " has a point that is not finite"));
      return Point{x / static_cast<float>(width), y / static_cast<float>(height)};
    };
    for (std::size_t k = 0; keypoints && k < keypoints->shape(1); ++k) {
      const Point point = fractions((*keypoints)(row, k, 0), (*keypoints)(row, k, 1));
      detection.keypoints.push_back({point.x, point.y, keypoints->shape(2) > 2 ? (*keypoints)(row, k, 2) : 1});
    }
    for (std::size_t k = 0; corners && k < 4; ++k)
      detection.corners.push_back(fractions((*corners)(row, k, 0), (*corners)(row, k, 1)));
    if (masks) detection.mask = from_patch((*masks)[row], width, height);
  }
};

/// `ids` is empty or has one for each row. Needs no GIL.
Detections from_rows(const Rows& rows, int width, int height, const std::vector<std::int64_t>& ids,
                     const Shapes& shapes) {
  constexpr float kMostClasses = 1 << 24;
  const auto across = static_cast<float>(width);
  const auto down = static_cast<float>(height);
  shapes.check(rows.shape(0));
  Detections found = {{}, width, height, {}};
  std::map<std::array<float, 4>, std::size_t> places;  // The classes of one box are one detection.
  for (std::size_t i = 0; i < rows.shape(0); ++i) {
    const float* row = rows.data() + i * kRowLength;
    const std::array<float, 4> edges = {row[0] / across, row[1] / down, row[2] / across, row[3] / down};
    const auto [left, top, right, bottom] = edges;
    if (!std::isfinite(left + top + right + bottom + row[4]) || !(row[5] >= 0 && row[5] < kMostClasses)) {
      throw std::invalid_argument(concat("box ", i, " has no finite place and score, or no class of 0 or more"));
    }
    const ClassScore score = {static_cast<int>(row[5]), row[4]};
    if (shapes.any()) places.clear();  // Objects of different shapes may have the same clipped box.
    const auto [place, is_new] = places.try_emplace(edges, found.detections.size());
    if (is_new) {
      found.detections.push_back({{(left + right) / 2, (top + bottom) / 2, right - left, bottom - top}});
      shapes.add_to(found.detections.back(), i, width, height);
      if (!ids.empty()) found.ids.push_back(ids.at(i));
    }
    Detection& detection = found.detections[place->second];
    detection.scores.push_back(score);
    if (!is_new && score.confidence <= detection.confidence) continue;
    detection.class_id = score.class_id;
    detection.confidence = score.confidence;
  }
  return found;
}

void construct(Detections* self, const Rows& rows, int width, int height, const std::vector<std::int64_t>& ids,
               const std::optional<KeypointRows>& keypoints, const std::optional<CornerRows>& corners,
               const std::optional<std::vector<Patch>>& masks) {
  new (self) Detections(from_rows(rows, width, height, ids, {keypoints, corners, masks}));
}

auto to_points(const Polygon& polygon) {
  std::vector<float> values;
  for (const Point& point : polygon) values.insert(values.end(), {point.x, point.y});
  return to_array(std::move(values), {polygon.size(), 2});
}

nb::list polygons_of(const Patch& patch, int width, int height) {
  std::vector<Polygon> polygons;
  {
    const WithoutGil released;
    polygons = mask_polygons(from_patch(patch, width, height));
  }
  nb::list arrays;
  for (const Polygon& polygon : polygons) arrays.append(to_points(polygon));
  return arrays;
}

auto outline_of(const Patch& patch, int width, int height) {
  Polygon outline;
  {
    const WithoutGil released;
    outline = io::mask_outline(from_patch(patch, width, height));
  }
  return to_points(outline);
}

}  // namespace

void bind_detections(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Detections>(module, "Detections")
      .def("__init__", construct, "rows"_a, "width"_a, "height"_a, "ids"_a = nb::tuple(), "keypoints"_a = nb::none(),
           "corners"_a = nb::none(), "masks"_a = nb::none())
      .def("keep_surest", keep_surest)
      .def("rows", to_rows)
      .def("keypoints", to_keypoints)
      .def("corners", to_corners)
      .def("masks", to_patches);
  module.def("mask_polygons", polygons_of);
  module.def("mask_outline", outline_of);
}

}  // namespace detector::python
