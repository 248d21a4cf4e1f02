// Lines, outlines, masks and keypoints on a picture. All are anti-aliased, and a `pen` is a line's width in pixels.
#pragma once

#include <vector>

#include "detector/types.h"
#include "vision/canvas.h"
#include "vision/draw_style.h"

namespace detector {

struct Segment {
  Point from;
  Point to;
};

/// In pixels, with round ends. The work grows with the rectangle around them all.
void draw_segments(const Canvas& canvas, const std::vector<Segment>& segments, float pen, Colour colour);

/// In pixels. It may be of any length, and reach far beyond the canvas.
void draw_line(const Canvas& canvas, Segment line, float pen, Colour colour);

/// In fractions of the canvas.
void draw_outline(const Canvas& canvas, const Polygon& polygon, float pen, Colour colour);

/// Fills polygons, which are in fractions of the canvas.
void tint(const Canvas& canvas, const std::vector<Polygon>& polygons, Colour colour, float opacity);

/// Translucent, with an outline. The mask's picture is stretched over the canvas.
void draw_mask(const Canvas& canvas, const Mask& mask, float pen, Colour colour);

/// Whether the model is sure enough of the point. One on the picture's border was clipped to it, and is not visible.
bool is_visible(const Keypoint& point);

/// The points that are likely to be visible, and between 17 of them the limbs of COCO's skeleton.
void draw_keypoints(const Canvas& canvas, const Detection& detection, float pen, const DrawStyle& style = {});

}  // namespace detector
