#include "io/picture_files.h"

#include <unistd.h>

#include <cstddef>
#include <functional>
#include <optional>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"
#include "io/datasets/coco.h"
#include "io/datasets/label_path.h"
#include "io/escape.h"
#include "io/file_identity.h"
#include "io/inputs.h"

namespace detector::io {
namespace {

constexpr std::size_t kMostLabelWarnings = 10;

}  // namespace

bool PictureFiles::add_late_input(const std::string& input) {
  const bool replaced = backups_.restore(input);
  if (last_drawing_hash_ && before_last_drawing_ && same_file(input, options_.last_drawing)) {
    // The user may have put another picture there since.
    const RandomAccessFile now(input);
    if (std::hash<std::string>()(now.read_up_to(0, now.size())) == last_drawing_hash_)
      write_file(input, before_last_drawing_->read_up_to(0, before_last_drawing_->size()));
    before_last_drawing_.reset();
  }
  guard_.protect(input);
  return !replaced;
}

PictureFiles::Names PictureFiles::assign(const std::string& input) {
  Names names;
  if (!options_.out_dir.empty() || options_.save_crops) names.stem = unique_stem(input);
  if (options_.draws_each()) names.drawing = options_.out_dir + "/" + names.stem + ".jpg";
  if (options_.save_labels) {
    names.labels = label_file(input);
    const std::optional<std::string> owner = label_owners_.find(names.labels);
    if (!owner) label_owners_.set(names.labels, input);
    names.label_owner = owner.value_or(input);
  }
  return names;
}

// Inputs that share a name are numbered. Letter case does not tell names apart on every disk.
std::string PictureFiles::unique_stem(const std::string& input) {
  std::string stem = safe_file_name(stem_of(input));
  if (options_.exports() && stem.front() == '.') stem.front() = '_';  // A data set's readers pass over hidden files.
  const std::string key = lower_case(stem);
  std::string suffix;
  if (const std::optional<std::string> used = stem_uses_.find(key)) {
    unsigned long long uses = std::stoull(*used);
    do {
      suffix = concat("-", ++uses);
    } while (stem_uses_.find(key + suffix));
    stem_uses_.set(key, std::to_string(uses));
  }
  stem_uses_.set(key + suffix, "1");
  return stem + suffix;
}

void PictureFiles::save_labels(const std::string& input, const Names& names, const std::string& lines) {
  guard_.check(names.labels);
  if (names.label_owner != input) {
    throw Error({names.labels}, concat("this is the label file of both ", names.label_owner, " and ", input),
                "rename one of them");
  }
  const std::size_t slash = names.labels.rfind('/');
  if (slash != std::string::npos) make_folder(names.labels.substr(0, slash + 1));
  const bool exists = darknet::path_exists(names.labels) && !is_stream(names.labels);
  if (exists && file_holds(names.labels, lines)) return;
  OutputFile file(names.labels);
  file.write(lines);
  const std::string kept = exists ? keep_aside(names.labels) : "";
  file.commit();
  if (const std::string other = exists || warned_of_hiding_ ? "" : hidden_labels(input); !other.empty()) {
    warned_of_hiding_ = true;
    warn(log_, {names.labels},
         concat("map and the trainer now read this file instead of ", other, ", and others likewise"),
         "delete the new .txt files to go back, and use -export_labels");
  }
  if (exists && ++labels_kept_ <= kMostLabelWarnings) {
    warn(log_, {names.labels}, "this file held other labels, which are kept as " + kept,
         "-export_labels leaves the pictures' label files alone");
  }
}

std::string PictureFiles::hidden_labels(const std::string& input) {
  constexpr std::size_t kMostSearches = 32;  // Each lists several folders.
  std::string voc = voc_label_file(input);
  if (!voc.empty() || searched_folders_.size() == kMostSearches) return voc;
  return searched_folders_.insert(input.substr(0, input.rfind('/') + 1)).second ? coco_file_near(input) : "";
}

void PictureFiles::warn_of_further_labels() const {
  if (labels_kept_ <= kMostLabelWarnings) return;
  warn(log_, {}, concat("in all, ", labels_kept_, " files held other labels, which are kept beside them as .old files"),
       "");
}

void PictureFiles::save_pictures(const Names& names, const EncodedFiles& encoded) {
  if (encoded.failure) throw Error(*encoded.failure);
  for (const Crop& crop : encoded.crops) {
    save_picture(make_crop_path(crop, crops_folder(options_.out_dir), names.stem), crop.jpeg);
  }
  if (!names.drawing.empty()) save_picture(names.drawing, encoded.drawing);
}

// While inputs are still to come, any picture may be one, so it is replaced in a way that can be undone.
void PictureFiles::save_picture(const std::string& path, const std::string& jpeg) {
  guard_.check(path);
  if (has_late_inputs_) backups_.keep(path);
  write_file(path, jpeg);
}

// The old file is kept open rather than among the backups, which every run that is killed at its prompt would leave.
void PictureFiles::save_last_drawing(const std::string& jpeg) {
  const std::string& path = options_.last_drawing;
  guard_.check(path);
  if (has_late_inputs_ && !last_drawing_hash_) {
    before_last_drawing_.reset();
    if (!is_stream(path) && access(path.c_str(), R_OK) == 0) before_last_drawing_.emplace(path);
  }
  write_file(path, jpeg);
  last_drawing_hash_ = std::hash<std::string>()(jpeg);
}

}  // namespace detector::io
