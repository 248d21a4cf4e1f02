#include "cli/flags.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <tuple>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "cli/flags/table.h"
#include "darknet/numbers.h"
#include "darknet/text_file.h"
#include "io/device_text.h"
#include "io/events.h"
#include "io/kernel_names.h"
#include "io/place_text.h"

namespace detector::cli {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kMaxDeviceIndex = 1023;

void ignore(Draft& /*draft*/, const FlagValue& /*value*/) {}

float fraction(const FlagValue& value) { return static_cast<float>(value.real(0, 1)); }

void add_thresholds(Draft& draft, const FlagValue& value) {
  const io::Thresholds more = io::parse_thresholds(value.text, value.flag);
  if (more.general) draft.thresh.general = more.general;
  draft.thresh.by_class.insert(draft.thresh.by_class.end(), more.by_class.begin(), more.by_class.end());
}

void set_device(Draft& draft, const FlagValue& value) {
  const std::string device = lower_case(value.text);
  const std::string kind = device.substr(0, device.find(':'));
  const bool gpu = kind == "cuda" || kind == "opencl";
  if (gpu && kind != device) {
    const FlagValue index = {concat("-device ", kind, ":N"), device.substr(kind.size() + 1)};
    draft.model.device = concat(kind, ":", index.integer(0, kMaxDeviceIndex));
    return;
  }
  if (!gpu && device != "auto" && device != "cpu" && device != "reference") {
    value.reject("auto, cpu, cuda, cuda:N, opencl, opencl:N or reference");
  }
  draft.model.device = device;
}

void set_precision(Draft& draft, const FlagValue& value) {
  draft.model.precision = choice_of<Precision>(value, io::kPrecisionNames, "auto, fp32, half or fp16");
}

void set_kernels(Draft& draft, const FlagValue& value) {
  draft.model.kernels = choice_of<KernelChoice>(value, io::kKernelNames, "auto, library, own or fastest");
}

void set_task(Draft& draft, const FlagValue& value) {
  draft.model.task = choice_of<Task>(
      value, {{"detect", Task::detect}, {"segment", Task::segment}, {"pose", Task::pose}, {"obb", Task::obb}},
      "detect, segment, pose or obb");
}

void set_fit(Draft& draft, const FlagValue& value) {
  draft.model.fit = choice_of<Fit>(
      value, {{"stretch", Fit::stretch}, {"centre", Fit::centre}, {"center", Fit::centre}, {"top_left", Fit::top_left}},
      "stretch, centre or top_left");
}

void set_channel_order(Draft& draft, const FlagValue& value) {
  draft.model.bgr = choice_of<bool>(value, {{"rgb", false}, {"bgr", true}}, "rgb or bgr");
}

void set_export_labels(Draft& draft, const FlagValue& value) {
  using io::LabelFormat;
  draft.export_labels =
      choice_of<LabelFormat>(value, {{"yolo", LabelFormat::yolo}, {"coco", LabelFormat::coco}}, "yolo or coco");
}

// "WxH", or one number for both.
std::pair<int, int> sides(const FlagValue& value, int least, int most) {
  const std::size_t cross = value.text.find_first_of("xX");
  try {
    return {FlagValue{value.flag, value.text.substr(0, cross)}.integer(least, most),
            FlagValue{value.flag, value.text.substr(cross + 1)}.integer(least, most)};
  } catch (const UsageError&) {
    value.reject(concat("WIDTHxHEIGHT, such as 608x352, from ", least, " to the limit of ", most, " a side"));
  }
}

void set_size(Draft& draft, const FlagValue& value) {
  std::tie(draft.model.width, draft.model.height) = sides(value, 1, kMaxInputSide);
}

void set_tile_size(Draft& draft, const FlagValue& value) {
  constexpr int kLeastSide = 32;
  constexpr int kMostSide = 65535;
  if (value.text.find_first_of("xX") != std::string::npos) {
    value.reject("one number, the longer side, since tiles have the network's shape");
  }
  draft.tile_size = value.integer(kLeastSide, kMostSide);
  draft.tile = true;
}

void set_tile_overlap(Draft& draft, const FlagValue& value) {
  draft.tile_overlap = static_cast<float>(value.real(0, 0.9));
  draft.tile = true;
}

void add_count_line(Draft& draft, const FlagValue& value) {
  draft.count_lines.push_back(io::parse_line(value.text, value.flag));
  draft.track = true;
  io::check_place_names(draft.count_lines, draft.count_zones);
}

void add_count_zone(Draft& draft, const FlagValue& value) {
  draft.count_zones.push_back(io::parse_zone(value.text, value.flag));
  draft.track = true;
  io::check_place_names(draft.count_lines, draft.count_zones);
}

void set_events(Draft& draft, const FlagValue& value) {
  io::check_events_name(value.text);
  draft.events = value.text;
}

void set_points(Draft& draft, const FlagValue& value) {
  constexpr int kMostPoints = 10001;
  draft.points = value.integer(0, kMostPoints);
  if (draft.points == 1) value.reject("0 (the area under the curve), or 2 or more, such as 11 or 101");
}

void set_layers(Draft& draft, const FlagValue& value) {
  draft.layers = true;
  if (!value.text.empty()) draft.model.output_layers = value.integers(-1, kMaxLayers - 1);
}

std::vector<Flag> command_flags() {
  return {
      {"thresh", "T[,CLASS=T]", kTest | kDemo | kServe, kDarknet,
       "The score that a box must exceed (the model's, mostly 0.25), and others by class", add_thresholds},
      {"thresh", "T", kMap, kDarknet, "The score that a box must exceed (the model's, mostly 0.25)",
       [](Draft& d, V v) { d.thresh.general = fraction(v); }},
      {"nms", "T", kTest | kDemo | kServe | kMap | kValid, kOwn,
       "The overlap at which a box loses (the model's; valid 0.6 with a .cfg); 0 keeps all",
       [](Draft& d, V v) { d.nms = fraction(v); }},
      {"agnostic_nms", "", kTest | kDemo | kServe | kMap | kValid, kOwn,
       "One class for a box; classes suppress each other", [](Draft& d, V) { d.detect.agnostic_nms = true; }},
      {"max_boxes", "N", kTest | kDemo | kServe | kMap | kValid, kOwn,
       "Keep only the best N boxes; 0 keeps all (the model's)",
       [](Draft& d, V v) { d.detect.max_boxes = v.integer(0, kAnyCount); }},
      {"classes", "a,b", kTest | kDemo | kServe | kValid, kOwn, "Keep only these classes, by name or number",
       [](Draft& d, V v) { d.classes = v.items(); }},
      {"ignore_zone", "X,Y,...", kTest | kDemo | kServe, kOwn,
       "Drop the boxes whose centres are in a polygon; may repeat",
       [](Draft& d, V v) { d.ignore_zones.push_back(io::parse_zone(v.text, v.flag).corners); }},
      {"out", "FILE", kTest | kDemo, kDarknet, "Write the boxes as .json, .jsonl or .csv", set_text<&A::out>},
      {"out", "NAME", kValid, kDarknet, "The name of the result files", set_text<&A::out>},
      {"out", "DIR", kDump, kDarknet, "The folder for the .npy files", set_text<&A::out>},
      {"out", "FILE", kExport, kDarknet, "The .onnx file to write", set_text<&A::out>},
      {"out_dir", "DIR", kTest, kOwn, "Write a picture for each input, not predictions.jpg", set_text<&A::out_dir>},
      {"out_dir", "DIR", kMap, kOwn, "Write report.html, with the errors and the best thresholds, and charts",
       set_text<&A::out_dir>},
      {"out_dir", "DIR", kDemo, kOwn, "The folder for -save_crops", set_text<&A::out_dir>},
      {"ext_output", "", kTest | kDemo, kDarknet, "Print each box's coordinates", turn_on<&A::ext_output>},
      {"save_labels", "", kTest, kDarknet, "Write each picture's label file; other labels there are kept as .old",
       turn_on<&A::save_labels>},
      {"dont_clip", "", kTest, kOwn, "Let those labels reach outside the picture, as Darknet does",
       turn_on<&A::dont_clip>},
      {"export_labels", "NAME", kTest, kOwn, "yolo or coco: write a data set for labelling tools into -out_dir",
       set_export_labels},
      {"save_crops", "", kTest | kDemo, kOwn, "Write each box as crops/CLASS/NAME.jpg, under -out_dir if given",
       turn_on<&A::save_crops>},
      {"resume", "", kTest, kOwn, "Go on with the run that was writing -out when it was stopped", turn_on<&A::resume>},
      {"workers", "N", kTest | kDemo | kServe, kOwn, "Pictures to detect at once, sharing -threads (automatic)",
       set_integer<&A::workers, 1, kMaxThreads>},
      {"dont_show", "", kTest | kDemo, kDarknet, "Open no window", turn_on<&A::dont_show>},
      {"dont_show", "", kEvery, kDarknet, "", turn_on<&A::dont_show>},

      {"tile", "", kTiling, kOwn, "Also search overlapping tiles, for small objects", turn_on<&A::tile>},
      {"tile_size", "N", kTiling, kOwn, "A tile's longer side in pixels (automatic); implies -tile", set_tile_size},
      {"tile_overlap", "F", kTiling, kOwn, "The share of a tile that its neighbour covers (0.25); implies -tile",
       set_tile_overlap},
      {"track", "", kDemo, kOwn, "Give each object an id that lasts from frame to frame",
       [](Draft& d, V) { d.track = true; }},
      {"track", "", kTest, kOwn, "Take the pictures as frames, and give each object a lasting id",
       [](Draft& d, V) { d.track = true; }},
      {"count_line", "X,Y,X,Y", kTest | kDemo, kOwn,
       "Count crossings, in fractions of the picture; may repeat and start with NAME=; implies -track", add_count_line},
      {"count_zone", "X,Y,...", kTest | kDemo, kOwn, "Count objects in a polygon, likewise", add_count_zone},
      {"events", "FILE", kTest | kDemo, kOwn, "Write each crossing, entry and exit as .csv or .jsonl", set_events},

      {"vid_stride", "N", kDemo, kOwn, "Detect only every Nth frame (1)",
       [](Draft& d, V v) { d.vid_stride = v.integer(1, kAnyCount); }},
      {"c", "N", kDemo, kDarknet, "The camera to use without an input (0)", set_integer<&A::camera, 0, kAnyCount>},
      {"s", "N", kDemo, kDarknet, "Refresh the window every N+1 frames", set_integer<&A::frame_skip, 0, 1'000'000>},
      {"out_filename", "FILE", kDemo, kDarknet, "Write the video with its boxes", set_text<&A::out_filename>},
      {"segment_sec", "S", kDemo, kOwn, "Cut that video into files of S seconds",
       [](Draft& d, V v) { d.segment_sec = v.real(0.1, 1e9); }},
      {"keep_segments", "N", kDemo, kOwn, "Delete all but a source's newest N of those files",
       set_integer<&A::keep_segments, 1, kAnyCount>},
      {"keep_mb", "N", kDemo, kOwn, "Delete the oldest of them once a source's exceed N megabytes",
       [](Draft& d, V v) { d.keep_mb = v.real(0.001, 1e12); }},
      {"prefix", "NAME", kDemo, kDarknet, "Write the frames as NAME_00000001.jpg and so on", set_text<&A::prefix>},
      {"json_file_output", "FILE", kDemo, kDarknet, "Write the boxes as JSON", set_text<&A::json_file_output>},
      {"time_limit_sec", "S", kDemo, kDarknet, "Stop after that many seconds",
       [](Draft& d, V v) { d.time_limit_sec = v.real(0, 1e9); }},
      {"dontdraw_bbox", "", kDemo, kDarknet, "Neither draw nor print boxes", turn_on<&A::dontdraw_bbox>},
      {"benchmark", "", kDemo, kDarknet, "Only measure the speed", turn_on<&A::benchmark>},
      {"stall_sec", "S", kDemo, kOwn, "Reopen a live source that is silent for that long (10)",
       [](Draft& d, V v) { d.stall_sec = v.real(0.1, 86400); }},
      {"reconnects", "N", kDemo, kOwn, "Give up a live source after that many tries in a row (no limit)",
       set_integer<&A::reconnects, 0, kAnyCount>},

      {"split", "NAME", kMap | kValid | only(Command::recall), kOwn,
       "The data set's split: train, val, test or another (val)", set_text<&A::split>},
      {"split", "NAME", kAnchors, kOwn, "The data set's split (train)", set_text<&A::split>},
      {"iou_thresh", "T", kMap, kDarknet, "The overlap that a match must exceed (0.5)",
       [](Draft& d, V v) { d.iou_thresh = fraction(v); }},
      {"points", "N", kMap, kDarknet, "0 for the area under the curve, 11 for VOC2007, 101 for COCO (0)", set_points},
      {"coco", "", kMap, kOwn, "Add COCO's twelve figures", turn_on<&A::coco>},
      {"num_of_clusters", "N", kAnchors, kDarknet, "How many anchors (5)", set_integer<&A::num_of_clusters, 1, 1000>},
      {"width", "W", kAnchors, kDarknet, "The network's width", set_integer<&A::width, 1, kMaxInputSide>},
      {"height", "H", kAnchors, kDarknet, "The network's height", set_integer<&A::height, 1, kMaxInputSide>},

      {"runs", "N", kBench, kOwn, "Timed passes (20)", set_integer<&A::runs, 1, 1'000'000>},
      {"batch", "N,...", kBench, kOwn, "The batch sizes to time (1)",
       [](Draft& d, V v) { d.batches = v.integers(1, kMaxBatch); }},
      {"layers", "", kBench, kOwn, "Add the time, rate, kernel and workspace of each step", set_layers},
      {"layers", "a,b", kDump, kOwn, "The layers to write; -1 is the last", set_layers},
      {"layers", "a,b", kExport, kOwn, "Also output these layers; -1 is the last", set_layers},
      {"raw", "", kExport, kOwn, "No boxes: output the heads' raw tensors, or only -layers", turn_on<&A::raw>},
      {"json", "", kBench, kOwn, "Print one JSON object", turn_on<&A::json>},
  };
}

std::vector<Flag> model_flags() {
  return {
      {"model", "NAME", kModel | kExport, kOwn, "An .onnx file, or a model that `detector pull` has fetched",
       [](Draft& d, V v) { d.model_name = v.text; }},
      {"letter_box", "", kPictures | kExport, kDarknet, "Keep the aspect ratio even if the model does not ask for it",
       [](Draft& d, V) { d.model.letterbox = true; }},
      {"size", "WxH", kModel | kExport, kOwn, "Replace the model's input size", set_size},
      {"task", "NAME", kModel, kOwn, "detect, segment, pose or obb (the model's)", set_task},
      {"fit", "NAME", kPictures, kOwn, "How a picture fills the input: stretch, centre or top_left (the model's)",
       set_fit},
      {"channel_order", "NAME", kPictures, kOwn, "rgb or bgr (the model's)", set_channel_order},
      {"pixel_range", "N", kPictures, kOwn, "The network's value for white, such as 1 or 255 (the model's)",
       [](Draft& d, V v) { d.model.pixel_range = static_cast<float>(v.real(1e-3, 1e4)); }},
      {"allow_extra_weights", "", kModel | kExport, kOwn, "Accept a .weights file that is too long",
       [](Draft& d, V) { d.model.allow_extra_weights = true; }},
      {"device", "NAME", kDevice, kOwn, "auto, cpu, cuda[:N], opencl[:N] or reference (auto)", set_device},
      {"i", "N", kDevice, kDarknet, "The GPU's index",
       [](Draft& d, V v) { d.gpu_index = v.integer(-1, kMaxDeviceIndex); }},
      {"nogpu", "", kDevice, kDarknet, "", [](Draft& d, V) { d.gpu_index = -1; }},
      {"precision", "NAME", kDevice, kOwn, "auto, fp32, half (16-bit, on any device) or fp16 (auto)", set_precision},
      {"kernels", "NAME", kDevice, kOwn, "FP16 convolutions on CUDA: library, own or fastest (library)", set_kernels},
      {"threads", "N", kDevice, kOwn, "CPU threads (all that the process may use)",
       [](Draft& d, V v) { d.model.threads = v.integer(0, kMaxThreads); }},
      {"isa", "NAME", kDevice, kOwn, "The CPU instruction set (the best)",
       [](Draft& d, V v) { d.model.isa = lower_case(v.text); }},
      {"workspace_mb", "N", kDevice, kOwn, "The most scratch memory for a convolution (64)",
       [](Draft& d, V v) { d.model.workspace_mb = v.integer(0, 1 << 20); }},

      {"config", "FILE", kEvery, kOwn, "Read flags from a YAML file; the command line wins", set_text<&A::config>},
      {"quiet", "", (kModel & ~only(Command::recall)) | kExport | only(Command::pull), kOwn,
       "Print no progress, notes or warnings; test and demo print only errors", turn_on<&A::quiet>},
      {"help", "", kEvery, kOwn, "", turn_on<&A::help>},
      {"h", "", kEvery, kOwn, "", turn_on<&A::help>},
      {"version", "", kEvery, kOwn, "", turn_on<&A::version>},

      // Darknet's flags that change no detection.
      {"hier", "T", kNone, kDarknet, "", ignore},
      {"avgframes", "N", kNone, kDarknet, "", ignore},
      {"gpus", "N,...", kNone, kDarknet, "", ignore},
      {"benchmark_layers", "", kNone, kDarknet, "bench -layers times each layer", ignore},
      {"show", "", kNone, kDarknet, "", ignore},
      {"show_imgs", "", kNone, kDarknet, "", ignore},
      {"check_mistakes", "", kNone, kDarknet, "", ignore},
      {"clear", "", kNone, kDarknet, "", ignore},
      {"map", "", kNone, kDarknet, "", ignore},
      {"mAP_epochs", "N", kNone, kDarknet, "", ignore},
      {"chart", "FILE", kNone, kDarknet, "", ignore},

      {"http_post_host", "HOST", kNone, kAbsent, "read the boxes from -json_port instead", ignore},
  };
}

}  // namespace

double FlagValue::real(double low, double high) const {
  const darknet::Number number = darknet::leading_real(text);
  if (text.empty() || number.length != text.size() || !(number.value >= low && number.value <= high)) {
    reject(concat("a number from ", low, " to ", high));
  }
  return number.value;
}

int FlagValue::integer(int low, int high) const {
  const darknet::Number number = darknet::leading_integer(text);
  if (text.empty() || number.length != text.size() || number.value < low || number.value > high) {
    reject(high == kAnyCount ? concat("a whole number of ", low, " or more")
                             : concat("a whole number from ", low, " to ", high));
  }
  return static_cast<int>(number.value);
}

std::vector<std::string> FlagValue::items() const {
  std::vector<std::string> parts = io::comma_items(text);
  if (parts.empty()) reject("a list with commas between its items");
  return parts;
}

std::vector<int> FlagValue::integers(int low, int high) const {
  std::vector<int> numbers;
  for (const std::string& item : items()) numbers.push_back(FlagValue{flag, item}.integer(low, high));
  return numbers;
}

void FlagValue::reject(const std::string& expected) const {
  throw UsageError(concat(flag, " cannot be ", darknet::quote(text)), "give " + expected);
}

const std::vector<Flag>& all_flags() {
  static const std::vector<Flag> flags = [] {
    std::vector<Flag> all;
    for (const std::vector<Flag>& part : {command_flags(), drawing_flags(), port_flags(), model_flags()})
      all.insert(all.end(), part.begin(), part.end());
    return all;
  }();
  return flags;
}

}  // namespace detector::cli
