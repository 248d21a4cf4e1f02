#include "io/labelling/label_export.h"

#include <filesystem>
#include <limits>
#include <utility>

#include "base/error.h"
#include "base/format.h"
#include "base/text.h"
#include "darknet/paths.h"
#include "io/backups.h"
#include "io/escape.h"
#include "io/label_text.h"
#include "vision/encode.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

// CVAT wants YOLO's images/ beside or above a split's name, and Label Studio wants the pictures directly in it.
constexpr const char* kYoloPictures = "train/images";
constexpr const char* kCocoPictures = "images";

// Other readers refuse a JPEG without its end marker, which ours accepts.
bool has_end_marker(std::string_view jpeg) {
  return jpeg.find("\xFF\xD9", jpeg.rfind("\xFF\xDA")) != std::string::npos;
}

// CVAT knows the kind of a COCO file by its name.
const char* annotations_name(Task task) {
  return task == Task::pose ? "annotations/person_keypoints_default.json" : "annotations/instances_default.json";
}

const char* cvat_format(bool yolo, Task task) {
  if (!yolo) return task == Task::pose ? "COCO Keypoints" : "COCO";
  switch (task) {
    case Task::segment: return "Ultralytics YOLO Segmentation";
    case Task::pose: return "Ultralytics YOLO Pose";
    case Task::obb: return "Ultralytics YOLO Oriented Bounding Boxes";
    case Task::detect: break;
  }
  return "Ultralytics YOLO Detection";
}

}  // namespace

PictureCopy portable_copy(const Picture& picture) {
  constexpr int kQuality = 95;
  if (is_stream(picture.path)) return {".png", encode_png(picture.image.view())};  // It cannot be read again.
  std::string bytes = read_file(picture.path, std::numeric_limits<int>::max());
  const ImageHeader header = read_image_header(bytes, picture.path);
  const std::string_view kind = header.kind;
  const char* extension = kind == "JPEG" ? ".jpg" : ".png";
  if (header.orientation == 1 && (kind == "PNG" || (kind == "JPEG" && has_end_marker(bytes)))) {
    return {extension, std::move(bytes)};
  }
  Image colours;  // People should see them, also where the network does not.
  if (picture.image.format == PixelFormat::grey) decode_image_into(bytes, picture.path, PixelFormat::rgb, colours);
  const ImageView upright = (colours.pixels.empty() ? picture.image : colours).view();
  return {extension, kind == "JPEG" ? encode_jpeg(upright, kQuality) : encode_png(upright)};
}

LabelExport::LabelExport(const PictureRunOptions& options, const ModelInfo& model, const OutputGuard& guard,
                         LogSink log)
    : options_(options), model_(model), guard_(guard), log_(std::move(log)) {}

void LabelExport::check_folder_is_free() const {
  for (const char* name : {"data.yaml", "annotations", "train", "images", "labels", "README.md"}) {
    const std::string path = path_of(name);
    std::error_code ignored;
    if (!darknet::path_exists(path) || (fs::is_directory(path, ignored) && fs::is_empty(path, ignored))) continue;
    throw Error({path}, "this exists already, and an export must not replace what people may have corrected",
                "give a new -out_dir, or -resume for an export that was stopped");
  }
}

std::string LabelExport::picture_path(const std::string& file) const {
  return path_of(concat(is_yolo() ? kYoloPictures : kCocoPictures, "/", file));
}

void LabelExport::prepare(const std::string& path) const {
  guard_.check(path);
  make_folder(fs::path(path).parent_path());
}

void LabelExport::write_if_new(const std::string& path, const std::string& text) const {
  prepare(path);
  if (!darknet::path_exists(path)) write_file(path, text);
}

// The labels come first, since a picture without them would pass for one without objects.
void LabelExport::add(const std::string& stem, const Picture& picture, const PictureCopy& copy) {
  const std::string path = picture_path(stem + copy.extension);
  if (darknet::path_exists(path) && !file_holds(path, copy.bytes)) {
    throw Error({path}, "this is another picture than " + picture.path, "export that into a new -out_dir");
  }
  if (is_yolo()) write_if_new(path_of("train/labels/" + stem + ".txt"), dataset_label_lines(picture.detections));
  write_if_new(path, copy.bytes);
  add_again(stem, picture.image.width, picture.image.height, picture.detections);
}

void LabelExport::add_again(const std::string& stem, int width, int height, const std::vector<Detection>& detections) {
  for (const std::string& file : {stem + ".jpg", stem + ".png"}) {
    if (!darknet::path_exists(picture_path(file))) continue;
    if (!is_yolo()) coco_.add(file, width, height, detections);
    ++pictures_;
    return;
  }
}

void LabelExport::finish() {
  if (pictures_ == 0) return;
  write_if_new(path_of("README.md"), readme());
  if (is_yolo()) {
    std::string lines;
    for (const std::string& name : model_.names) lines += printable(name) + "\n";
    write_if_new(path_of("train/classes.txt"), lines);
    write_if_new(path_of("data.yaml"), data_yaml());
  } else {
    write_annotations();
  }
  inform(log_, concat("Exported ", pictures_, pictures_ == 1 ? " picture" : " pictures", " to ", options_.out_dir,
                      "; its README.md says how to import the labels"));
}

// The file exists only if a run that had finished is resumed.
void LabelExport::write_annotations() const {
  const std::string path = path_of(annotations_name(model_.task));
  const std::string target = darknet::path_exists(path) ? path + ".new" : path;
  prepare(target);
  coco_.write(target, notice(), model_);
  if (target == path) return;
  std::error_code ignored;
  if (same_contents(target, path) && fs::remove(target, ignored)) return;
  warn(log_, {path}, "people may have corrected this file, so it is left as it is",
       "the model's labels are in " + target);
}

std::string LabelExport::notice() const {
  const ModelFiles& files = options_.files;
  const std::string model = fs::path(files.weights.empty() ? files.cfg : files.weights).filename();
  return concat("This data set is model-labelled: detector made its labels with ", json_string(model),
                ", and nobody had checked them then.");
}

// CVAT takes every key that it does not know for a split, and imports a picture once for each split that names it. So
// there is no `nc` and no `val`, and the notice is a comment.
std::string LabelExport::data_yaml() const {
  std::string text = concat("# ", notice(), "\ntrain: ", kYoloPictures, "\n");
  if (model_.task == Task::pose) text += concat("kpt_shape: [", model_.keypoints, ", 3]\n");
  text += "names:\n";
  for (std::size_t id = 0; id < model_.names.size(); ++id)
    text += concat("  ", id, ": ", json_string(model_.names[id]), "\n");
  return text;
}

std::string LabelExport::readme() const {
  std::string text = concat("# Model-labelled pictures\n\n", notice(),
                            " Correct them before you train on them or score a model with them.\n\n",
                            "CVAT: zip what this folder holds, and import it into a project as \"",
                            cvat_format(is_yolo(), model_.task), " 1.0\".\n\n");
  if (is_yolo() && model_.task != Task::detect) {
    return text + "Label Studio reads only plain boxes from YOLO's labels, so give it `-export_labels coco` instead.\n";
  }
  return concat(text,
                "Label Studio: run this here, with its converter from `pip install label-studio-sdk`, and follow ",
                "the steps that it prints.\n\n    label-studio-converter import ",
                is_yolo() ? "yolo -i train" : concat("coco -i ", annotations_name(model_.task)),
                " -o tasks.json --out-type predictions --image-root-url '/data/local-files/?d=",
                is_yolo() ? kYoloPictures : kCocoPictures, "'\n");
}

}  // namespace detector::io
