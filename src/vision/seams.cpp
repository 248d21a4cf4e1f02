#include "vision/seams.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "vision/box_tree.h"

namespace detector {
namespace {

constexpr std::array<float Edges::*, 4> kSides = {&Edges::left, &Edges::top, &Edges::right, &Edges::bottom};

float outwards(std::size_t side) { return side < 2 ? -1.0F : 1.0F; }

float area(const Edges& edges) { return shared_area(edges, edges); }

Edges clip(const Edges& a, const Edges& b) {
  return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right), std::min(a.bottom, b.bottom)};
}

Box box_of(const Edges& e) {
  return {(e.left + e.right) / 2, (e.top + e.bottom) / 2, e.right - e.left, e.bottom - e.top};
}

// One class of one box, in fractions of the picture.
struct Piece {
  Edges edges;
  Edges window;             // What its tile saw.
  std::array<bool, 4> cut;  // The sides at which it meets a seam, so that the object may go on.
  std::size_t tile;
  const Detection* source;
  ClassScore score;

  bool is_cut() const { return cut[0] || cut[1] || cut[2] || cut[3]; }
  // A view of the whole object says more about its box than a somewhat surer view of a part.
  float rank() const { return score.confidence * (is_cut() ? 0.5F : 1.0F); }
};

Piece piece_of(const Detection& detection, const std::vector<Tile>& tiles, std::size_t index) {
  constexpr float kSeamWidth = 0.03F;  // Of the tile. Networks often stop a box just short of the border.
  const Tile& tile = tiles[index];
  const auto in_picture = [&](const Edges& e) {
    const auto x = [&](double v) { return static_cast<float>((tile.left + v * tile.width) / tiles[0].width); };
    const auto y = [&](double v) { return static_cast<float>((tile.top + v * tile.height) / tiles[0].height); };
    return Edges{x(e.left), y(e.top), x(e.right), y(e.bottom)};
  };
  const Edges all = {0, 0, 1, 1};
  const Edges local = edges_of(detection.box);
  Piece piece = {in_picture(local), in_picture(all), {}, index, &detection, {}};
  for (std::size_t side = 0; side < kSides.size(); ++side) {
    const auto edge = kSides[side];
    piece.cut[side] = piece.window.*edge != all.*edge && (all.*edge - local.*edge) * outwards(side) < kSeamWidth;
  }
  return piece;
}

// The IoU within what both tiles saw. Two parts of one object agree there, and two neighbours do not.
float agreement(const Piece& a, const Piece& b) {
  const Edges window = clip(a.window, b.window);
  const Edges first = clip(a.edges, window);
  const Edges second = clip(b.edges, window);
  const float shared = shared_area(first, second);
  return shared > 0 ? shared / (area(first) + area(second) - shared) : 0;
}

// Carries `object` on across those of its seams that `part` sees beyond.
bool extend(Piece& object, const Piece& part) {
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
  return true;
}

// `pieces` compete with each other, and are sorted by rank.
std::vector<Piece> join_pieces(const std::vector<Piece>& pieces, float limit) {
  std::vector<Box> boxes;
  for (const Piece& piece : pieces) boxes.push_back(box_of(piece.edges));
  const BoxTree tree(boxes);
  std::vector<bool> taken(pieces.size());
  std::vector<Piece> objects;
  std::vector<std::size_t> near;
  for (std::size_t first = 0; first < pieces.size(); ++first) {
    if (taken[first]) continue;
    taken[first] = true;
    Piece object = pieces[first];
    std::set<std::size_t> tiles = {object.tile};  // What one tile tells apart stays apart.
    for (bool grew = true; grew;) {
      grew = false;
      near.clear();
      tree.visit_near(box_of(object.edges), 0, [&](std::size_t i) {
        if (!taken[i] && agreement(object, pieces[i]) > limit) near.push_back(i);
      });
      std::sort(near.begin(), near.end());
      for (const std::size_t i : near) {
        if (!(agreement(object, pieces[i]) > limit) || !tiles.insert(pieces[i].tile).second) continue;
        taken[i] = true;
        object.score.confidence = std::max(object.score.confidence, pieces[i].score.confidence);
        grew |= extend(object, pieces[i]);
      }
    }
    objects.push_back(object);
  }
  return objects;
}

// The classes of one box become one detection again, unless they grew apart.
std::vector<Detection> detections_of(const std::vector<Piece>& objects) {
  std::vector<Detection> detections;
  std::map<std::tuple<const Detection*, float, float, float, float>, std::size_t> places;
  for (const Piece& object : objects) {
    const Edges& e = object.edges;
    const auto [place, is_new] = places.insert({{object.source, e.left, e.top, e.right, e.bottom}, detections.size()});
    if (is_new) detections.push_back({box_of(e), object.source->objectness, 0, 0, {}});
    Detection& detection = detections[place->second];
    detection.scores.push_back(object.score);
    if (object.score.confidence <= detection.confidence) continue;
    detection.class_id = object.score.class_id;
    detection.confidence = object.score.confidence;
    detection.objectness = std::max(detection.objectness, detection.confidence);
  }
  std::stable_sort(detections.begin(), detections.end(),
                   [](const Detection& a, const Detection& b) { return a.confidence > b.confidence; });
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
    std::stable_sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) { return a.rank() > b.rank(); });
    if (merges) pieces = join_pieces(pieces, options.limit);
    objects.insert(objects.end(), pieces.begin(), pieces.end());
  }
  return detections_of(objects);
}

}  // namespace detector
