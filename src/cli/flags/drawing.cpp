#include "cli/flags/drawing.h"

#include <algorithm>

#include "cli/flags/table.h"
#include "darknet/text_file.h"
#include "io/box_rules.h"

namespace detector::cli {
namespace {

using Switch = bool DrawStyle::*;

void set_labels(Draft& draft, const FlagValue& value) {
  DrawStyle& style = draft.style;
  style.ids = style.names = style.confidences = false;
  if (lower_case(value.text) == "none") return;
  for (const std::string& item : value.items()) {
    style.*choice_of<Switch>({value.flag, item},
                             {{"id", &DrawStyle::ids}, {"name", &DrawStyle::names}, {"conf", &DrawStyle::confidences}},
                             "none, or some of id,name,conf") = true;
  }
}

void hide(Draft& draft, const FlagValue& value) {
  for (const std::string& item : value.items()) {
    draft.style.*choice_of<Switch>({value.flag, item},
                                   {{"all", &DrawStyle::marks},
                                    {"boxes", &DrawStyle::boxes},
                                    {"masks", &DrawStyle::masks},
                                    {"keypoints", &DrawStyle::keypoints},
                                    {"counts", &DrawStyle::counts}},
                                   "all, or some of boxes,masks,keypoints,counts") = false;
  }
}

// "instance" is Ultralytics' word.
void set_colour_mode(Draft& draft, const FlagValue& value) {
  draft.style.colour_by_track =
      choice_of<bool>(value, {{"class", false}, {"track", true}, {"instance", true}}, "class or track");
}

// A second -blur adds to the first, since replacing it would show something that the user meant to hide.
void add_blur(Draft& draft, const FlagValue& value) {
  draft.style.blur = true;
  for (const std::string& item : value.items()) draft.blur.push_back(item);
}

void check_kept(int class_id, const SourceArguments& source, const ModelInfo& model) {
  DetectOptions kept;
  io::set_classes(kept, source.classes, model.names, source.classes_origin);
  if (kept.classes.empty() || std::count(kept.classes.begin(), kept.classes.end(), class_id) > 0) return;
  throw UsageError(concat(source.classes_origin, " drops the boxes of ", darknet::quote(model.names[class_id]),
                          ", so -blur cannot hide them"),
                   "add it to those classes");
}

}  // namespace

std::vector<Flag> drawing_flags() {
  constexpr CommandSet kDraws = kTest | kDemo;
  return {
      {"line_width", "N", kDraws, kOwn, "The width of drawn lines in pixels (automatic)",
       [](Draft& d, V v) { d.style.line_width = v.integer(1, kMaxLineWidth); }},
      {"labels", "a,b", kDraws, kOwn, "What a label says: none, or some of id,name,conf (all three)", set_labels},
      {"font", "NAME", kDraws, kOwn, "A font file or an installed family (the system's sans-serif)",
       [](Draft& d, V v) { d.style.font = v.text; }},
      {"font_size", "N", kDraws, kOwn, "The size of labels in pixels (automatic)",
       [](Draft& d, V v) { d.style.font_size = v.integer(kLeastFontSize, kMaxFontSize); }},
      {"color_mode", "NAME", kDraws, kOwn, "Colour by class or track (class)", set_colour_mode},
      {"trail", "N", kDraws, kOwn, "Draw each track's path over the last N frames (30)",
       [](Draft& d, V v) { d.style.trail = v.integer(0, kMaxTrail); }},
      {"hide", "a,b", kDraws, kOwn, "Do not draw: all, or some of boxes,masks,keypoints,counts", hide},
      {"blur", "a,b", kDraws, kOwn, "Blur the boxes of these classes, or of all", add_blur},
  };
}

DrawStyle draw_style(const Arguments& arguments, const ModelInfo& model) {
  DrawStyle style = arguments.style;
  if (style.blur && arguments.save_crops) {
    throw UsageError("-save_crops would write the pixels that -blur hides", "leave out one of them");
  }
  bool all = false;
  for (const std::string& word : arguments.blur) {
    if (lower_case(word) == "all") {
      all = true;
      continue;
    }
    for (const int id : io::classes_called(word, model.names, arguments.blur_origin)) {
      if (arguments.sources.empty()) check_kept(id, arguments, model);
      for (const SourceArguments& source : arguments.sources) check_kept(id, source, model);
      style.blurred_classes.push_back(id);
    }
  }
  if (all) style.blurred_classes.clear();
  return style;
}

}  // namespace detector::cli
