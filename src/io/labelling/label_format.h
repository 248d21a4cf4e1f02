// The kinds of data set that -export_labels writes.
#pragma once

namespace detector::io {

enum class LabelFormat { none, yolo, coco };

constexpr const char* format_name(LabelFormat format) {
  return format == LabelFormat::yolo ? "yolo" : format == LabelFormat::coco ? "coco" : "";
}

}  // namespace detector::io
