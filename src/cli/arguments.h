// The command line, parsed and checked.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "detector/context.h"
#include "detector/error.h"
#include "detector/model.h"
#include "io/box_rules.h"
#include "io/labelling/label_format.h"
#include "io/usage_error.h"
#include "server/options.h"
#include "vision/draw_style.h"
#include "vision/tallies.h"

namespace detector::cli {

using io::UsageError;

/// `none` stands for a command line that only asks for help or the version.
enum class Command {
  none,
  test,
  demo,
  map,
  valid,
  recall,
  calc_anchors,
  bench,
  dump,
  export_onnx,
  devices,
  selftest,
  pull,
  serve,
  train
};

/// One of the models of `serve`.
struct ServedFiles {
  std::string name;  ///< As requests call it.
  ModelFiles files;
};

/// The flags that each source of a -config file may set for itself.
struct SourceArguments {
  std::string source_name;  ///< Stands for its address in results and messages. May be empty.
  std::string file_suffix;  ///< Sets its recordings apart from those of the other sources in the file. May be empty.
  int source_number = 0;    ///< Its place in the file, from 1, if all the inputs are the file's.
  io::Thresholds thresh;
  std::vector<std::string> classes;
  std::string thresh_origin =
      "-thresh";  ///< For the message about an unknown class, which comes once the model is loaded.
  std::string classes_origin = "-classes";
  std::vector<std::vector<Point>> ignore_zones;
  bool track = false;  ///< Also set by -count_line and -count_zone.
  std::vector<NamedLine> count_lines;
  std::vector<NamedZone> count_zones;
  int vid_stride = 1;

  bool counts() const { return !count_lines.empty() || !count_zones.empty(); }
};

inline bool any_counts(const std::vector<SourceArguments>& sources) {
  return std::any_of(sources.begin(), sources.end(), [](const SourceArguments& source) { return source.counts(); });
}

/// A member that has no comment holds the flag of its name.
struct Arguments : SourceArguments {
  Command command = Command::none;
  bool help = false;
  bool version = false;

  ModelFiles files;                      ///< `names` is a .data or .names file that names the model's classes.
  std::string data;                      ///< What describes the data set: such a file, a data.yaml or a COCO file.
  bool match_classes = false;            ///< The data set's classes need not be the model's.
  std::vector<std::string> inputs;       ///< The other words, in order: pictures, folders, lists, videos, URLs.
  ModelOptions model;                    ///< Complete, with a log sink that writes to stderr.
  DetectOptions detect;                  ///< Without `classes` and the model's defaults: see detect_options.
  std::vector<SourceArguments> sources;  ///< One for each of `inputs`.
  std::string config;
  /// If `inputs` are some of the config file's sources: the addresses of all, and whether any is tracked.
  std::vector<std::string> config_inputs;
  bool config_tracks = false;
  bool quiet = false;

  std::string out;
  std::string events;
  std::string out_dir;
  bool dont_show = false;
  bool ext_output = false;
  bool save_labels = false;
  bool dont_clip = false;
  io::LabelFormat export_labels = io::LabelFormat::none;
  bool save_crops = false;
  bool resume = false;
  int workers = 0;  ///< 0 leaves the choice to the command.

  // Tiling
  bool tile = false;  ///< Also set by -tile_size and -tile_overlap.
  int tile_size = 0;  ///< In pixels of the picture; 0 is automatic.
  std::optional<float> tile_overlap;

  DrawStyle style;  ///< Without the classes of -blur: see draw_style.
  std::vector<std::string> blur;
  std::string blur_origin = "-blur";

  // serve, and the ports of demo
  server::PortOptions ports;
  std::vector<ServedFiles> served;  ///< In the order given; at least one.

  // demo
  int camera = 0;      ///< -c
  int frame_skip = 0;  ///< -s
  std::string out_filename;
  double segment_sec = 0;
  int keep_segments = 0;
  double keep_mb = 0;
  std::string prefix;
  std::string json_file_output;
  double time_limit_sec = 0;
  bool dontdraw_bbox = false;
  bool benchmark = false;
  double stall_sec = 10;
  int reconnects = -1;  ///< -1 is without limit.

  std::string split;

  // map
  float iou_thresh = 0.5F;
  int points = 0;
  bool coco = false;

  // calc_anchors
  int num_of_clusters = 5;
  int width = 0;
  int height = 0;

  // bench, dump and export
  int runs = 20;
  std::vector<int> batches;  ///< -batch; empty if it was not given.
  bool layers = false;       ///< -layers was given; its numbers go to model.output_layers.
  bool json = false;
  bool raw = false;
};

/// `words` leaves out the program's name. A command that needs a model has its files. Throws UsageError.
Arguments parse_arguments(const std::vector<std::string>& words);

const char* command_name(Command command);

}  // namespace detector::cli
