#include "vision/seams.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "vision/box_tree.h"
#include "vision/masks.h"
#include "vision/nms.h"
#include "vision/rotated_box.h"
#include "vision/thresholds.h"
#include "vision/tile_views.h"

namespace detector {
namespace {

constexpr std::array<float Edges::*, 4> kSides = {&Edges::left, &Edges::top, &Edges::right, &Edges::bottom};

float outwards(std::size_t side) { return side < 2 ? -1.0F : 1.0F; }

float area(const Edges& edges) { return shared_area(edges, edges); }

Edges clip(const Edges& a, const Edges& b) {
  return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right), std::min(a.bottom, b.bottom)};
}

// One class of one box, in fractions of the picture.
struct Piece {
  Edges edges;
  Edges window;             // What its tile saw.
  std::array<bool, 4> cut;  // The sides at which it meets a seam, so that the object may go on.
  std::size_t tile;
  const Detection* source;
  ClassScore score;
  std::vector<Point> corners;   // Of a rotated box.
  std::vector<TileView> views;  // Those from which it takes its keypoints or its mask.

  bool is_cut() const { return cut[0] || cut[1] || cut[2] || cut[3]; }
};

bool is_surer(const Piece& a, const Piece& b) { return a.score.confidence > b.score.confidence; }

Piece piece_of(const Detection& detection, const std::vector<Tile>& tiles, std::size_t index) {
  constexpr float kSeamWidth = 0.03F;  // Of the tile. Networks often stop a box just short of the border.
  const Tile& tile = tiles[index];
  const auto placed = [&](const Edges& e) {
    const Point first = in_picture({e.left, e.top}, tile, tiles[0]);
    const Point last = in_picture({e.right, e.bottom}, tile, tiles[0]);
    return Edges{first.x, first.y, last.x, last.y};
  };
  const Edges all = {0, 0, 1, 1};
  const Edges local = edges_of(detection.box);
  Piece piece = {placed(local), placed(all), {}, index, &detection, {}};
  for (std::size_t side = 0; side < kSides.size(); ++side) {
    const auto edge = kSides[side];
    piece.cut[side] = piece.window.*edge != all.*edge && (all.*edge - local.*edge) * outwards(side) < kSeamWidth;
  }
  for (const Point corner : detection.corners) piece.corners.push_back(in_picture(corner, tile, tiles[0]));
  if (detection.mask || !detection.keypoints.empty()) piece.views = {{&detection, tile, piece.is_cut()}};
  return piece;
}

// The IoU within what both tiles saw. Two parts of one object agree there, and two neighbours do not.
float agreement(const Piece& a, const Piece& b) {
  const Edges window = clip(a.window, b.window);
  if (!a.corners.empty()) return iou_within(a.corners, b.corners, box_of(window));
  const Edges first = clip(a.edges, window);
  const Edges second = clip(b.edges, window);
  const float shared = shared_area(first, second);
  return shared > 0 ? shared / (area(first) + area(second) - shared) : 0;
}

std::vector<Point> scaled(std::vector<Point> points, float across, float down) {
  for (Point& point : points) point = {point.x * across, point.y * down};
  return points;
}

// Right angles exist only in pixels.
void enclose_rotated(Piece& object, const Piece& part, const Tile& whole) {
  const auto width = static_cast<float>(whole.width);
  const auto height = static_cast<float>(whole.height);
  const std::vector<Point> around =
      rectangle_around(scaled(object.corners, width, height), scaled(part.corners, width, height));
  object.corners = scaled(around, 1 / width, 1 / height);
  object.edges = edges_of(box_around(object.corners));
}

// Carries `object` on across those of its seams that `part` sees beyond.
bool extend(Piece& object, const Piece& part, const Tile& whole) {
  const auto sees_beyond = [&](std::size_t side) {
    return (part.window.*kSides[side] - object.window.*kSides[side]) * outwards(side) > 0;
  };
  bool extends = false;
  for (std::size_t side = 0; side < kSides.size(); ++side) extends |= object.cut[side] && sees_beyond(side);
  if (!extends) return false;
  for (std::size_t side = 0; side < kSides.size(); ++side) {
    if (!sees_beyond(side)) continue;
    object.cut[side] = part.cut[side];
    object.window.*kSides[side] = part.window.*kSides[side];
  }
  object.edges = enclose(object.edges, part.edges);
  if (!object.corners.empty()) enclose_rotated(object, part, whole);
  return true;
}

// The mean of the views that have all of the object, weighted by score, is steadier than the surest of them.
Edges mean_edges(const std::vector<const Piece*>& views) {
  Edges sum;
  float weight = 0;
  for (const Piece* view : views) {
    if (view->is_cut()) continue;
    weight += view->score.confidence;
    for (const auto edge : kSides) sum.*edge += view->edges.*edge * view->score.confidence;
  }
  for (const auto edge : kSides) sum.*edge /= weight;
  return sum;
}

// Pieces that compete with each other, surest first, and which of them belong to an object so far.
class Contest {
 public:
  Contest(const std::vector<Piece>& pieces, const Tile& whole)
      : pieces_(pieces), whole_(whole), tree_(boxes_of(pieces)), taken_(pieces.size()) {}

  bool is_taken(std::size_t i) const { return taken_[i]; }

  Piece gather(std::size_t first, float limit) {
    constexpr float kLeastSay = 0.1F;  // A part with less of the score than this is noise, and must not move the box.
    Piece object = pieces_[first];
    taken_[first] = true;
    std::vector<const Piece*> views = {&pieces_[first]};
    for (bool grew = true; grew;) {
      grew = false;
      for (const std::size_t i : agreeing(object, limit)) {
        const Piece& part = pieces_[i];
        if (!(agreement(object, part) > limit)) continue;  // The object has grown since.
        taken_[i] = true;
        views.push_back(&part);
        if (part.score.confidence < kLeastSay * object.score.confidence) continue;
        grew |= extend(object, part, whole_);
        if (pieces_[first].is_cut()) object.views.insert(object.views.end(), part.views.begin(), part.views.end());
      }
    }
    // A mask and a rotated box keep the edges that they were found with.
    if (!pieces_[first].is_cut() && !object.source->mask && object.corners.empty()) object.edges = mean_edges(views);
    // The tile beyond the seam saw nothing like it, so it is more likely a scrap of something else.
    if (object.is_cut()) object.score.confidence /= 2;
    return object;
  }

 private:
  static std::vector<Box> boxes_of(const std::vector<Piece>& pieces) {
    std::vector<Box> boxes;
    for (const Piece& piece : pieces) boxes.push_back(box_of(piece.edges));
    return boxes;
  }

  // What NMS left apart in the object's own tile stays apart.
  std::vector<std::size_t> agreeing(const Piece& object, float limit) const {
    std::vector<std::size_t> found;
    tree_.visit_near(box_of(object.edges), 0, [&](std::size_t i) {
      if (!taken_[i] && pieces_[i].tile != object.tile && agreement(object, pieces_[i]) > limit) found.push_back(i);
    });
    std::sort(found.begin(), found.end());
    return found;
  }

  const std::vector<Piece>& pieces_;
  Tile whole_;
  BoxTree tree_;
  std::vector<bool> taken_;
};

// The classes of one box become one detection again, with the edges of the surest, unless they grew apart.
std::vector<Detection> detections_of(std::vector<Piece> objects, const Tile& whole) {
  constexpr float kSameBox = 0.8F;
  std::stable_sort(objects.begin(), objects.end(), is_surer);
  std::vector<Detection> detections;
  std::map<const Detection*, std::size_t> places;
  for (const Piece& object : objects) {
    const auto [place, is_new] = places.try_emplace(object.source, detections.size());
    const Box box = box_of(object.edges);
    if (!is_new && iou(detections[place->second].box, box) > kSameBox) {
      detections[place->second].scores.push_back(object.score);
    } else {
      detections.push_back({box,
                            object.source->objectness,
                            object.score.class_id,
                            object.score.confidence,
                            {object.score},
                            joined_keypoints(object.views, whole),
                            object.corners,
                            joined_mask(object.views, whole)});
      if (object.views.size() > 1) cut_to_box(detections.back().mask, box);
    }
  }
  for (Detection& detection : detections) {
    std::sort(detection.scores.begin(), detection.scores.end(),
              [](const ClassScore& a, const ClassScore& b) { return a.class_id < b.class_id; });
  }
  return detections;
}

}  // namespace

std::vector<Detection> merge_tiles(const std::vector<Tile>& tiles, const std::vector<std::vector<Detection>>& found,
                                   const MergeOptions& options) {
  const bool merges = options.limit > 0;
  std::map<int, std::vector<Piece>> contests;
  for (std::size_t tile = 0; tile < tiles.size(); ++tile) {
    for (const Detection& detection : found[tile]) {
      Piece piece = piece_of(detection, tiles, tile);
      for (const ClassScore& score : detection.scores) {
        piece.score = score;
        contests[options.agnostic && merges ? 0 : score.class_id].push_back(piece);
      }
    }
  }
  std::vector<Piece> objects;
  for (auto& [class_id, pieces] : contests) {
    std::stable_sort(pieces.begin(), pieces.end(), is_surer);
    Contest contest(pieces, tiles[0]);
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      if (contest.is_taken(i)) continue;
      const Piece object = merges ? contest.gather(i, options.limit) : pieces[i];
      if (object.score.confidence > threshold_of(options, object.score.class_id)) objects.push_back(object);
    }
  }
  return detections_of(std::move(objects), tiles[0]);
}

}  // namespace detector
