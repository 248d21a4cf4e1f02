// What the user chooses about drawings.
#pragma once

#include <string>
#include <vector>

namespace detector {

constexpr int kMaxLineWidth = 200;
constexpr int kLeastFontSize = 6;
constexpr int kMaxFontSize = 500;
constexpr int kMaxTrail = 1000;

struct DrawStyle {
  bool marks = true;  ///< Everything but the blur.
  bool boxes = true;
  bool masks = true;
  bool keypoints = true;
  bool limbs = true;   ///< The lines between keypoints.
  bool counts = true;  ///< The panel, the lines and the zones.

  // The parts of a label.
  bool ids = true;
  bool names = true;
  bool confidences = true;

  bool colour_by_track = false;  ///< Without tracks, each box has a colour of its own.
  int trail = 30;                ///< In frames.
  int line_width = 0;            ///< In pixels; 0 suits the picture.
  int keypoint_radius = 0;       ///< In pixels; 0 suits the line width and the box.
  int font_size = 0;             ///< The em in pixels; 0 suits the picture and the box.
  std::string font;              ///< As Font::named takes it.

  bool blur = false;
  std::vector<int> blurred_classes;  ///< Empty means all.
};

}  // namespace detector
