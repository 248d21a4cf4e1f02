#include "io/box_text.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "vision/draw.h"

namespace detector::io {
namespace {

float left_edge(const Detection& detection) {
  const float left = detection.box.x - detection.box.w / 2;
  return std::isnan(left) ? 0 : left;
}

std::string score_text(const ClassScore& score, const std::vector<std::string>& names) {
  return format("%s: %.0f%%", printable(names[score.class_id]).c_str(), score.confidence * 100);
}

struct PixelBox {
  float left, top, width, height;
};

PixelBox in_pixels(const Box& box, int width, int height) {
  const auto across = static_cast<float>(width);
  const auto down = static_cast<float>(height);
  return {(box.x - box.w / 2) * across, (box.y - box.h / 2) * down, box.w * across, box.h * down};
}

std::string coordinates(const PixelBox& box) {
  return format("\t(left_x: %4.0f   top_y: %4.0f   width: %4.0f   height: %4.0f)", box.left, box.top, box.width,
                box.height);
}

// "3 (bus 1, car 2)"
std::string by_class(const ClassCounts& counts, const std::vector<std::string>& names) {
  std::int64_t total = 0;
  std::string parts;
  for (const auto& [id, count] : counts) {
    if (is_hidden_class(names.at(id))) continue;
    total += count;
    parts += (parts.empty() ? " (" : ", ") + printable(names[id]) + " " + std::to_string(count);
  }
  return std::to_string(total) + parts + (parts.empty() ? "" : ")");
}

}  // namespace

std::string test_box_lines(const std::vector<Detection>& detections, const std::vector<std::string>& names, int width,
                           int height, bool ext_output) {
  std::vector<const Detection*> order;
  order.reserve(detections.size());
  for (const Detection& detection : detections) order.push_back(&detection);
  std::stable_sort(order.begin(), order.end(), [](auto* a, auto* b) { return left_edge(*a) < left_edge(*b); });
  std::string lines;
  for (const Detection* detection : order) {
    const PixelBox box = in_pixels(detection->box, width, height);
    const PixelBox rounded = {std::round(box.left), std::round(box.top), std::round(box.width), std::round(box.height)};
    for (const ClassScore& score : shown_scores(*detection, names)) {
      lines += score_text(score, names) + (ext_output ? coordinates(rounded) : "") + "\n";
    }
  }
  return lines;
}

std::string demo_box_lines(const std::vector<Detection>& detections, const std::vector<std::string>& names, int width,
                           int height, bool ext_output) {
  std::string lines;
  for (const Detection& detection : detections) {
    std::string line;
    for (const ClassScore& score : detection.scores) {
      if (!is_hidden_class(names.at(score.class_id)))
        line += (line.empty() ? "" : ", ") + score_text(score, names) + " ";
    }
    if (line.empty()) continue;
    const Box& whole = detection.box;
    PixelBox box = in_pixels({whole.x, whole.y, std::min(whole.w, 1.0F), std::min(whole.h, 1.0F)}, width, height);
    box.left = std::max(0.0F, std::trunc(box.left));
    box.top = std::max(0.0F, std::trunc(box.top));
    lines += line + (ext_output ? coordinates(box) : "") + "\n";
  }
  return lines;
}

std::string count_lines(const Tallies& counts, const std::vector<std::string>& names) {
  const auto heading = [](const char* kind, const std::string& name, std::size_t at) {
    return format("%-11s ", (kind + (name.empty() ? std::to_string(at + 1) : printable(name)) + ":").c_str());
  };
  std::string text;
  for (std::size_t at = 0; at < counts.lines.size(); ++at) {
    const LineTally& line = counts.lines[at];
    text += heading("Line ", line.line.name, at) + "forward " + by_class(line.forward, names) + ", backward " +
            by_class(line.backward, names) + "\n";
  }
  for (std::size_t at = 0; at < counts.zones.size(); ++at) {
    const ZoneTally& zone = counts.zones[at];
    text += heading("Zone ", zone.zone.name, at) + "entered " + by_class(zone.entered, names) + ", inside " +
            by_class(zone.inside, names) +
            (zone.visits == zone.entered ? "" : ", visits " + by_class(zone.visits, names)) + "\n";
  }
  return text;
}

}  // namespace detector::io
