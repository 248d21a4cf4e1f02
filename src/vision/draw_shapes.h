// Lines, outlines, masks and keypoints on a picture. All are anti-aliased, and a `pen` is a line's width in pixels.
#pragma once

#include "detector/types.h"
#include "vision/canvas.h"
#include "vision/glyphs.h"

namespace detector {

/// In pixels. It may be of any length, and reach far beyond the canvas.
void draw_line(const Canvas& canvas, Segment line, float pen, Colour colour);

/// In fractions of the canvas.
void draw_outline(const Canvas& canvas, const Polygon& polygon, float pen, Colour colour);

/// Translucent, with an outline. The mask's picture is stretched over the canvas.
void draw_mask(const Canvas& canvas, const Mask& mask, float pen, Colour colour);

/// The points that are likely to be visible, and between 17 of them the limbs of COCO's skeleton.
void draw_keypoints(const Canvas& canvas, const Detection& detection, float pen);

}  // namespace detector
