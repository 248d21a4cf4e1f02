// The files that are written for each picture: the drawing, the crops and the labels. Methods throw Error.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/files.h"
#include "io/backups.h"
#include "io/crops.h"
#include "io/labelling/label_export.h"
#include "io/output_guard.h"
#include "io/picture_options.h"
#include "io/scratch.h"

namespace detector::io {

struct EncodedFiles {
  std::vector<Crop> crops;
  std::string drawing;  ///< As JPEG.
  PictureCopy copy;     ///< For `export_labels`.
  std::optional<Error> failure;
};

/// Gives each input files of its own. The names depend only on the inputs so far, so a resumed run arrives at the same.
class PictureFiles {
 public:
  struct Names {
    std::string stem;         ///< Of the drawing, the crops and the exported files; empty if none is written.
    std::string drawing;      ///< Empty unless each picture is drawn.
    std::string labels;       ///< Empty without `save_labels`.
    std::string label_owner;  ///< The first input with that label file.
  };

  /// `has_late_inputs` if some are not known as the run begins.
  PictureFiles(const PictureRunOptions& options, OutputGuard& guard, bool has_late_inputs, LogSink log)
      : options_(options), guard_(guard), has_late_inputs_(has_late_inputs), log_(std::move(log)) {}

  /// Protects the input. If one of the run's pictures has replaced it, this puts it back. Returns false if that picture
  /// was a drawing in `out_dir` or a crop, which is then missing.
  bool add_late_input(const std::string& input);

  Names assign(const std::string& input);

  /// A label file that holds something else is kept aside first, with a warning.
  void save_labels(const std::string& input, const Names& names, const std::string& lines);
  /// One warning for the label files that were too many to get one each.
  void warn_of_further_labels() const;
  void save_pictures(const Names& names, const EncodedFiles& encoded);
  void save_last_drawing(const std::string& jpeg);

 private:
  /// A VOC or COCO file that a new label file of the picture would hide; empty if there is none.
  std::string hidden_labels(const std::string& input);
  std::string unique_stem(const std::string& input);
  void save_picture(const std::string& path, const std::string& jpeg);

  const PictureRunOptions& options_;
  OutputGuard& guard_;
  bool has_late_inputs_;
  LogSink log_;
  std::size_t labels_kept_ = 0;
  bool warned_of_hiding_ = false;
  std::set<std::string> searched_folders_;
  ScratchMap stem_uses_;
  ScratchMap label_owners_;
  Backups backups_;
  std::optional<std::size_t> last_drawing_hash_;
  std::optional<RandomAccessFile> before_last_drawing_;  // What its path held as the run began.
};

}  // namespace detector::io
