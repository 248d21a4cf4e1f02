#include "io/datasets/named_labels.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/text.h"
#include "darknet/text_file.h"
#include "vision/image_header.h"

namespace detector::io {

ClassNumbers::ClassNumbers(const ClassNames& classes) : file_(classes.file) {
  for (int id = 0; id < static_cast<int>(classes.names.size()); ++id) {
    exact_.emplace(classes.names[id], id);
    lower_.emplace(lower_case(classes.names[id]), id);
  }
}

std::optional<int> ClassNumbers::find(const std::string& name) const {
  if (const auto found = exact_.find(name); found != exact_.end()) return found->second;
  if (const auto found = lower_.find(lower_case(name)); found != lower_.end()) return found->second;
  return std::nullopt;
}

int ClassNumbers::of(const std::string& name, const Location& at) const {
  if (const std::optional<int> id = find(name)) return *id;
  throw Error(at, concat("the class ", darknet::quote(name), " is not among those of ", file_),
              "correct the label, or add the name there");
}

PictureSize size_for_labels(const std::string& picture, PictureSize stated, const std::string& labels) {
  if (stated.width > 0 && stated.height > 0) return stated;
  try {
    const ImageHeader header = read_image_header(read_file(picture, available_memory() / 2), picture);
    PictureSize size = {static_cast<int>(header.width), static_cast<int>(header.height)};
    constexpr int kFirstOnItsSide = 5;  // Of EXIF's orientations.
    if (header.orientation >= kFirstOnItsSide) std::swap(size.width, size.height);
    return size;
  } catch (const Error& error) {
    throw Error({labels},
                concat("a picture's width and height are not given, and its file cannot tell: ", error.what()), "");
  }
}

void check_units(const Dataset& dataset, const LogSink& log) {
  constexpr float kFarOutside = 1.05F;
  std::size_t all = 0;
  std::size_t specks = 0;
  std::size_t outside = 0;
  for (std::size_t at = 0; at < dataset.truths.size(); ++at) {
    const PictureSize size = dataset.sizes[at];
    for (const Truth& truth : dataset.truths[at]) {
      const Edges edges = edges_of(truth.box);
      ++all;
      specks +=
          std::max(edges.right * static_cast<float>(size.width), edges.bottom * static_cast<float>(size.height)) < 2
              ? 1
              : 0;
      outside += std::max(edges.right, edges.bottom) > kFarOutside ? 1 : 0;
    }
  }
  if (4 * std::max(specks, outside) <= all) return;
  warn(log, {dataset.source},
       concat(std::max(specks, outside), " of ", all, " boxes ",
              specks > outside ? "lie within a picture's first pixel" : "reach far outside their pictures"),
       dataset.image_ids.empty() ? "give their corners in pixels"
                                 : "give each as [left, top, width, height], in pixels");
}

Box in_fractions(const Edges& pixels, PictureSize size) {
  const Box box = box_of(pixels);
  const auto width = static_cast<float>(size.width);
  const auto height = static_cast<float>(size.height);
  return {box.x / width, box.y / height, box.w / width, box.h / height};
}

}  // namespace detector::io
