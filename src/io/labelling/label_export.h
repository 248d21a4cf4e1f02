// -export_labels: pictures and the model's boxes as a data set that labelling tools import. Methods throw Error.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/labelling/coco_writer.h"
#include "io/output_guard.h"
#include "io/picture_options.h"
#include "io/picture_pipeline.h"

namespace detector::io {

struct PictureCopy {
  std::string extension;  ///< ".jpg" or ".png"
  std::string bytes;
};

/// Labelling tools agree only on upright JPEG and PNG files. Those are copied as they are, and others are converted.
PictureCopy portable_copy(const Picture& picture);

/// It never replaces a label, which people may have corrected.
class LabelExport {
 public:
  LabelExport(const PictureRunOptions& options, const ModelInfo& model, const OutputGuard& guard, LogSink log);

  /// Throws if the folder holds a data set. Only a resumed run may skip it.
  void check_folder_is_free() const;

  /// `stem` is a safe_file_name that no other picture has.
  void add(const std::string& stem, const Picture& picture, const PictureCopy& copy);
  /// For a picture that an earlier run has written, unless it has been deleted since.
  void add_again(const std::string& stem, int width, int height, const std::vector<Detection>& detections);

  /// Writes the files that describe the whole, if there is any picture.
  void finish();

 private:
  bool is_yolo() const { return options_.export_labels == LabelFormat::yolo; }
  std::string path_of(const std::string& name) const { return options_.out_dir + "/" + name; }
  std::string picture_path(const std::string& file) const;
  void prepare(const std::string& path) const;
  void write_if_new(const std::string& path, const std::string& text) const;
  void write_annotations() const;
  std::string notice() const;
  std::string data_yaml() const;
  std::string readme() const;

  const PictureRunOptions& options_;
  const ModelInfo& model_;
  const OutputGuard& guard_;
  LogSink log_;
  CocoWriter coco_;
  std::size_t pictures_ = 0;
};

}  // namespace detector::io
