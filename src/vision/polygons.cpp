// From a mask to polygons. Each border is first followed along the edges of the pixels, with the object on the right.
// Its staircase is then straightened: every pixel edge on it is a gate between the centres of a pixel inside and one
// outside, and each side of the polygon runs through as many gates in a row as it can. No centre changes sides, so
// filling the polygons gives the mask back.
//
// Vertices lie a little inside what a polygon encloses. OpenCV and Pillow fill every pixel that a border touches, so
// with vertices on the pixels' edges they would add a row and a column to each piece.
#include <cstddef>
#include <string_view>

#include "base/error.h"
#include "base/text.h"
#include "detector/mask.h"

namespace detector {
namespace {

// A straight stretch of a border, from a pixel's corner.
struct Run {
  int x, y;
  int dx, dy;
  int length;
};

class BorderTracer {
 public:
  explicit BorderTracer(const Mask& mask) : mask_(mask), traced_(mask.pixels.size()) {}

  // Whether the left edge of that pixel is on a border that has been followed.
  bool is_traced(int x, int y) const { return traced_[offset(x, y)]; }

  // The border through the left edge of a pixel, which is the first such edge of it in reading order.
  std::vector<Run> trace(int left, int top) {
    std::vector<Run> runs;
    Run at = {left, top, 0, -1, 0};
    do {
      const int dx = at.dx;
      const int dy = at.dy;
      // Turning left first joins the pixels that touch at a corner.
      if (is_set_ahead(at, dy, -dx)) {
        at = {at.x, at.y, dy, -dx, 0};
      } else if (!is_set_ahead(at, -dy, dx)) {
        at = {at.x, at.y, -dy, dx, 0};
      }
      if (runs.empty() || at.dx != dx) runs.push_back(at);
      ++runs.back().length;
      at.x += at.dx;
      at.y += at.dy;
      if (at.dy < 0) traced_[offset(at.x, at.y)] = true;
    } while (at.x != left || at.y != top || at.dy >= 0);
    return runs;
  }

 private:
  std::size_t offset(int x, int y) const { return static_cast<std::size_t>(y) * mask_.width + x; }

  // Of the two pixels ahead of a corner, the one towards (side_x, side_y).
  bool is_set_ahead(const Run& at, int side_x, int side_y) const {
    const int x = at.x - (at.dx + side_x < 0 ? 1 : 0);
    const int y = at.y - (at.dy + side_y < 0 ? 1 : 0);
    return x >= 0 && y >= 0 && x < mask_.width && y < mask_.height && mask_.pixels[offset(x, y)] == 1;
  }

  const Mask& mask_;
  std::vector<bool> traced_;
};

struct Vector {
  double x = 0;
  double y = 0;
};

// Whether `b` does not point to the left of `a`, on a screen.
bool is_clockwise(Vector a, Vector b) { return a.x * b.y - a.y * b.x >= 0; }

struct Gate {
  Vector middle;
  Vector right;   // From the middle to the post on the object's side. 0 at a corner, where a side has to end.
  Vector vertex;  // Where a side that ends at this gate ends.

  bool is_corner() const { return right.x == 0 && right.y == 0; }
};

bool is_hole(const std::vector<Run>& runs) {
  double area = 0;
  for (const Run& run : runs) area += 1.0 * run.x * run.dy * run.length;
  return area < 0;
}

std::vector<Gate> gates_of(const std::vector<Run>& runs) {
  constexpr double kHalfWidth = 0.45;  // Short of the centres, so that rounded coordinates still fill the same pixels.
  constexpr double kInset = 0.1;
  const double inset = is_hole(runs) ? -kInset : kInset;
  std::vector<Gate> gates;
  const Run* previous = &runs.back();
  for (const Run& run : runs) {
    // A step of one pixel is part of a slope. Longer runs meet in a true corner.
    if (previous->length > 1 && run.length > 1) {
      const Vector corner = {run.x - (run.dy + previous->dy) * inset, run.y + (run.dx + previous->dx) * inset};
      gates.push_back({corner, {}, corner});
    }
    for (int i = 0; i < run.length; ++i) {
      const Vector middle = {run.x + (i + 0.5) * run.dx, run.y + (i + 0.5) * run.dy};
      gates.push_back({middle,
                       {-run.dy * kHalfWidth, run.dx * kHalfWidth},
                       {middle.x - run.dy * inset, middle.y + run.dx * inset}});
    }
    previous = &run;
  }
  gates.push_back(gates.front());
  return gates;
}

// The last gate whose vertex can be seen from that of gate `from` through all gates between them.
std::size_t farthest_gate(const std::vector<Gate>& gates, std::size_t from) {
  const Vector eye = gates[from].vertex;
  const auto towards = [&](const Gate& gate, double side) {
    return Vector{gate.middle.x + side * gate.right.x - eye.x, gate.middle.y + side * gate.right.y - eye.y};
  };
  std::size_t farthest = from + 1;
  Vector left = towards(gates[farthest], -1);
  Vector right = towards(gates[farthest], 1);
  for (std::size_t i = from + 2; i < gates.size() && !gates[i - 1].is_corner(); ++i) {
    const Gate& gate = gates[i];
    if (!is_clockwise(left, towards(gate, 1)) || !is_clockwise(towards(gate, -1), right)) break;
    if (!is_clockwise(towards(gate, -1), towards(gate, 1))) break;  // The border has turned back.
    const Vector vertex = {gate.vertex.x - eye.x, gate.vertex.y - eye.y};
    if (is_clockwise(left, vertex) && is_clockwise(vertex, right)) farthest = i;
    if (is_clockwise(left, towards(gate, -1))) left = towards(gate, -1);
    if (is_clockwise(towards(gate, 1), right)) right = towards(gate, 1);
  }
  return farthest;
}

Polygon polygon_of(const std::vector<Run>& runs, const Mask& mask) {
  const std::vector<Gate> gates = gates_of(runs);
  Polygon polygon;
  for (std::size_t i = 0; i + 1 < gates.size(); i = farthest_gate(gates, i)) {
    polygon.push_back({static_cast<float>((mask.left + gates[i].vertex.x) / mask.picture_width),
                       static_cast<float>((mask.top + gates[i].vertex.y) / mask.picture_height)});
  }
  return polygon;
}

}  // namespace

std::vector<Polygon> mask_polygons(const Mask& mask) {
  std::vector<Polygon> polygons;
  if (!mask) return polygons;
  const auto width = static_cast<std::size_t>(mask.width);
  if (mask.width < 0 || mask.height < 0 || mask.pixels.size() != width * mask.height) {
    throw Error(concat("a mask of ", mask.width, "x", mask.height, " has ", mask.pixels.size(), " pixels"),
                "give one byte for each pixel of its rectangle");
  }
  BorderTracer tracer(mask);
  for (int y = 0; y < mask.height; ++y) {
    const std::string_view row(reinterpret_cast<const char*>(mask.pixels.data()) + y * width, width);
    for (std::size_t x = row.find('\1'); x < width; x = row.find('\1', row.find('\0', x))) {
      const int left = static_cast<int>(x);
      if (!tracer.is_traced(left, y)) polygons.push_back(polygon_of(tracer.trace(left, y), mask));
    }
  }
  return polygons;
}

}  // namespace detector
