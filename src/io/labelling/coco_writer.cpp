#include "io/labelling/coco_writer.h"

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "io/escape.h"
#include "io/label_text.h"

namespace detector::io {
namespace {

// CVAT takes category 0 for none.
int category_of(int class_id) { return class_id + 1; }

// Rounded as they are written, so that a corner and a size add up to no more than the picture.
double pixels(float fraction, int side) { return std::round(100.0 * fraction * side) / 100; }

std::string point_json(Point point, int width, int height) {
  point = clipped(point);
  return format("%.2f,%.2f", pixels(point.x, width), pixels(point.y, height));
}

// As a share of the picture, by the shoelace formula.
double area_of(const Polygon& polygon) {
  double twice = 0;
  for (std::size_t i = 0; i < polygon.size(); ++i) {
    const Point a = clipped(polygon[i]);
    const Point b = clipped(polygon[(i + 1) % polygon.size()]);
    twice += static_cast<double>(a.x) * b.y - static_cast<double>(b.x) * a.y;
  }
  return std::abs(twice) / 2;
}

std::string shape_members(const Detection& detection, int width, int height) {
  const Edges edges = clipped_edges(detection.box);
  const double across = pixels(edges.right, width) - pixels(edges.left, width);
  const double down = pixels(edges.bottom, height) - pixels(edges.top, height);
  const Polygon outline = outline_of(detection);
  const std::vector<std::uint8_t>& mask = detection.mask.pixels;
  double area = outline.empty() ? across * down : area_of(outline) * width * height;
  if (detection.mask) area = static_cast<double>(std::count(mask.begin(), mask.end(), 1));
  std::vector<std::string> points;
  for (const Point point : outline) points.push_back(point_json(point, width, height));
  return format(R"("bbox":[%s,%.2f,%.2f],"area":%.2f,"segmentation":[%s])",
                point_json({edges.left, edges.top}, width, height).c_str(), across, down, area,
                points.empty() ? "" : json_array(points).c_str());
}

std::string keypoint_members(const std::vector<Keypoint>& keypoints, int width, int height) {
  if (keypoints.empty()) return "";
  std::vector<std::string> points;
  int visible = 0;
  for (const Keypoint& point : keypoints) {
    points.push_back(concat(point_json({point.x, point.y}, width, height), ",", visibility_of(point)));
    visible += visibility_of(point) > 0 ? 1 : 0;
  }
  return concat(R"(,"keypoints":)", json_array(points), R"(,"num_keypoints":)", visible);
}

// A model does not name its keypoints, so they are numbered from 1.
std::string categories_json(const ModelInfo& model) {
  std::vector<std::string> points;
  for (int number = 1; number <= model.keypoints; ++number) points.push_back(json_string(std::to_string(number)));
  const std::string skeleton =
      points.empty() ? "" : concat(R"(,"keypoints":)", json_array(points), R"(,"skeleton":[])");
  std::vector<std::string> categories;
  for (const std::string& name : model.names) {
    categories.push_back(concat("\n{\"id\":", category_of(static_cast<int>(categories.size())), R"(,"name":)",
                                json_string(name), R"(,"supercategory":"")", skeleton, "}"));
  }
  return json_array(categories);
}

void copy(const Scratch& from, OutputFile& to) {
  constexpr std::uint64_t kPieceBytes = 1 << 16;
  std::string piece;
  for (std::uint64_t at = 0; at < from.size(); at += piece.size()) {
    piece.resize(std::min(kPieceBytes, from.size() - at));
    from.read(at, piece.data(), piece.size());
    to.write(piece);
  }
}

}  // namespace

void CocoWriter::Array::add(const std::string& members) {
  items.append(concat(size == 0 ? "" : ",", "\n{\"id\":", size + 1, ",", members, "}"));
  ++size;
}

void CocoWriter::add(const std::string& file_name, int width, int height, const std::vector<Detection>& detections) {
  images_.add(concat(R"("file_name":)", json_string(file_name), R"(,"width":)", width, R"(,"height":)", height));
  for (const Detection& detection : detections) {
    if (!is_on_picture(detection)) continue;
    annotations_.add(concat(R"("image_id":)", images_.size, R"(,"category_id":)", category_of(detection.class_id), ",",
                            shape_members(detection, width, height),
                            keypoint_members(detection.keypoints, width, height), R"(,"iscrowd":0,"score":)",
                            json_number(detection.confidence)));
  }
}

void CocoWriter::write(const std::string& path, const std::string& description, const ModelInfo& model) const {
  OutputFile file(path);
  file.write(concat(R"({"info":{"description":)", json_string(description),
                    "},\n\"licenses\":[],\n\"categories\":", categories_json(model), ",\n\"images\":["));
  copy(images_.items, file);
  file.write("],\n\"annotations\":[");
  copy(annotations_.items, file);
  file.write("]}\n");
  file.commit();
}

}  // namespace detector::io
