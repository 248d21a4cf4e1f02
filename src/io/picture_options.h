// What a run over pictures looks for, and what it writes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "detector/context.h"
#include "detector/model.h"
#include "detector/tiling.h"
#include "io/labelling/label_format.h"
#include "vision/draw_style.h"
#include "vision/tallies.h"

namespace detector::io {

struct PictureRunOptions {
  ModelFiles files;                            ///< Those of the model. The journal knows it by them.
  Precision precision = Precision::automatic;  ///< As it was asked for.
  DetectOptions detect;
  std::optional<TileOptions> tiling;
  bool track = false;  ///< The pictures are consecutive frames.
  std::vector<NamedLine> count_lines;
  std::vector<NamedZone> count_zones;

  std::string out;           ///< The results; "-" is stdout. Empty for none.
  std::string events;        ///< The crossings, entries and exits, likewise.
  std::string out_dir;       ///< Gets a drawing of each picture, or the data set of `export_labels`.
  std::string last_drawing;  ///< Without `out_dir`, this JPEG file gets the drawing of the last picture.
  DrawStyle style;
  bool save_crops = false;
  bool save_labels = false;
  bool clip_labels = true;  ///< Those of `save_labels`.
  LabelFormat export_labels = LabelFormat::none;
  bool journal = false;  ///< Keeps one beside `out`, if it can.
  bool resume = false;   ///< Goes on with the journal's run, and needs a journal.

  bool exports() const { return export_labels != LabelFormat::none; }
  bool draws_each() const { return !out_dir.empty() && !exports(); }
};

}  // namespace detector::io
