// Counting lines, zones and their figures on a picture.
#pragma once

#include <string>
#include <vector>

#include "vision/lettering.h"
#include "vision/tallies.h"

namespace detector {

/// The figures stand in one panel at the top left. Each line and zone has a colour and a tag with its name.
class CountsDrawing {
 public:
  /// `names` has one for each class; hidden classes are left out. `canvas` and `counts` must outlive it.
  CountsDrawing(const Canvas& canvas, const Tallies& counts, const std::vector<std::string>& names,
                const DrawStyle& style);

  /// The panel, and then the tags. None covers another.
  const std::vector<Rect>& plates() const { return plates_; }

  /// The zones, and the lines with an arrow that points forward. They go under the boxes.
  void draw_places() const;

  /// The panel and the tags. They go over the boxes.
  void draw_text() const;

 private:
  struct Tag {
    Caption caption;
    Rect plate;
    Colour colour;
  };
  struct Cell {
    std::string text;
    int x, y;
    Colour colour;
  };
  struct Place;

  void lay_out_panel(const std::vector<Place>& places);
  void lay_out_tag(const Place& place);

  const Canvas& canvas_;
  const Tallies& counts_;
  Lettering lettering_;
  int panel_letters_ = 0;
  std::vector<Cell> cells_;
  std::vector<Tag> tags_;
  std::vector<Rect> plates_;
};

}  // namespace detector
