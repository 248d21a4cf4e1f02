#include "onnx/heads/probe.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>
#include <utility>

#include "base/random.h"

namespace detector::onnx {
namespace {

constexpr float kEmpty = -14;         // The logit of every score that was not planted.
constexpr float kThreshold = 0.3F;    // Between those and the planted ones.
constexpr float kScoreSlack = 2e-4F;  // Planted scores lie at least five times as far apart.
constexpr int kMostBoxes = 100;       // Unless there are more slots.
constexpr int kBoxesInEachSlot = 4;

float logit(float chance) { return std::log(chance / (1 - chance)); }

/// What keeps decoding free of NaN where nothing is planted.
std::vector<float> empty_slot(const HeadFormula& formula) {
  std::vector<float> values(slot_channels(formula), 1);
  std::fill(values.begin() + box_channels(formula), values.begin() + first_extra_channel(formula), kEmpty);
  return values;
}

/// Boxes stay small, so that NMS in the file leaves nearly all of them.
void plant_box(const HeadFormula& formula, Random& random, std::vector<float>& values) {
  const auto off_zero = [&random] { return random.one_of({-1.F, 1.F}) * random.uniform(0.5F, 1.5F); };
  for (int i = 0; i < box_channels(formula); ++i) {
    values[i] = off_zero();
    if (formula.kind == HeadKind::gaussian_yolo && i % 2 == 1) values[i] = values[i] / 8 - 5;
    if (formula.kind == HeadKind::distances)
      values[i] += formula.bins == 1 ? 2 : -0.5F * static_cast<float>(i % formula.bins);
  }
  std::generate(values.begin() + first_extra_channel(formula), values.end(), off_zero);
}

int stride_of(int input, int grid) {
  return input % grid == 0 ? input / grid
                           : static_cast<int>(std::exp2(std::round(std::log2(static_cast<double>(input) / grid))));
}

}  // namespace

Probe::Probe(const Graph& graph, const Wiring& wiring, bool own_export, std::uint64_t seed)
    : graph_(graph), wiring_(wiring), own_export_(own_export) {
  const HeadFormula& formula = wiring.formulas.front();
  std::vector<Planted> slots;
  for (std::size_t level = 0; level < wiring.levels.size(); ++level) {
    for (int slot = 0; slot < wiring.levels[level].slots; ++slot)
      slots.push_back({level, slot, 0, empty_slot(formula)});
  }
  // The slots take turns, so that each has one of the best scores, in case the file keeps only a few.
  const int slot_count = static_cast<int>(slots.size());
  const int count =
      std::max(slot_count, std::min(std::max(slot_count * kBoxesInEachSlot, formula.classes), kMostBoxes));
  Random random(seed);
  std::set<std::tuple<std::size_t, int, int>> taken;
  for (int i = 0; i <= count; ++i) {
    Planted box = slots[i % slots.size()];
    box.cell = random.integer(0, static_cast<int>(wiring.levels[box.level].grid.pixels()) - 1);
    if (!taken.emplace(box.level, box.slot, box.cell).second) continue;
    plant_box(formula, random, box.values);
    // The last is too unsure for a region head that drops such boxes.
    const float chance = i == count ? 0.45F : 0.99F - 0.2F * static_cast<float>(i) / static_cast<float>(count);
    float* scores = box.values.data() + first_class_channel(formula);
    if (has_objectness(formula)) {
      box.values[objectness_channel(formula)] = logit(chance);
      scores[(i + 1) % formula.classes] = 1;
      scores[i % formula.classes] = 4;
    } else {
      scores[(i + 1) % formula.classes] = logit(chance - (i == 0 ? 0.001F : 0.22F));
      scores[i % formula.classes] = logit(chance);
    }
    planted_.push_back(std::move(box));
  }
}

std::map<NodeId, Floats> Probe::maps() const {
  const std::vector<float> empty = empty_slot(wiring_.formulas.front());
  std::map<NodeId, Floats> maps;
  for (std::size_t index = 0; index < wiring_.levels.size(); ++index) {
    const Level& level = wiring_.levels[index];
    const std::size_t pixels = level.grid.pixels();
    std::vector<float> values(level.slots * empty.size() * pixels);
    for (std::size_t c = 0; c * pixels < values.size(); ++c)
      std::fill_n(values.data() + c * pixels, pixels, empty[c % empty.size()]);
    for (const Planted& box : planted_) {
      for (std::size_t c = 0; box.level == index && c < empty.size(); ++c)
        values[(box.slot * empty.size() + c) * pixels + box.cell] = box.values[c];
    }
    const Floats joined = std::move(values);
    std::size_t first = 0;
    for (const NodeId part : level.parts) {
      maps[part] = joined.part(first, graph_.shape(part).size());
      first += graph_.shape(part).size();
    }
  }
  return maps;
}

Candidate Probe::decode(const Planted& planted, const Head& head) const {
  const auto read = [&planted](int channel) { return planted.values[channel]; };
  const Shape& grid = wiring_.levels[planted.level].grid;
  Candidate candidate;
  candidate.objectness = decode_objectness(head.formula, raw_objectness(head.formula, read));
  decode_box(head.formula, graph_.input_shape(), grid, planted.cell / grid.w, planted.cell % grid.w,
             head.anchors[planted.slot], read, candidate);
  return candidate;
}

// Empty unless every row has a partner, and in a dense layout every planted score too.
std::vector<Probe::Pair> Probe::pair_up(const Reading& reading, const HeadFormula& formula) const {
  struct Expected {
    const Planted* planted;
    int class_id;
    float score;
  };
  std::vector<Expected> expected;
  std::vector<float> scores(formula.classes);
  for (const Planted& planted : planted_) {
    const Candidate candidate = decode(planted, {0, -1, formula, std::vector<Anchor>(planted.slot + 1, {1, 1})});
    const auto read = [&](int channel) { return wiring_.ignores_class ? kCertain : planted.values[channel]; };
    decode_scores(formula, candidate, kThreshold, read, scores.data());
    for (int j = 0; j < formula.classes; ++j) {
      if (scores[j] > 0) expected.push_back({&planted, j, scores[j]});
    }
  }
  std::vector<Pair> pairs;
  for (const Row& row : reading.rows) {
    const auto distance = [&row](const Expected& one) {
      return one.class_id == row.class_id ? std::abs(one.score - row.score) : 1;
    };
    const auto nearest = std::min_element(expected.begin(), expected.end(), [&](const Expected& a, const Expected& b) {
      return distance(a) < distance(b);
    });
    if (nearest == expected.end() || !(distance(*nearest) < kScoreSlack)) return {};
    pairs.push_back({&row, nearest->planted});
    expected.erase(nearest);
  }
  return reading.dense && !expected.empty() ? std::vector<Pair>() : pairs;
}

std::vector<float> Probe::decode_extras(const Planted& planted, const Head& head) const {
  const Shape& grid = wiring_.levels[planted.level].grid;
  std::vector<float> extras(head.formula.extras);
  detector::decode_extras(
      head.formula, graph_.input_shape(), grid, planted.cell / grid.w, planted.cell % grid.w,
      head.anchors[planted.slot], [&planted](int channel) { return planted.values[channel]; }, extras.data());
  return extras;
}

std::vector<float> Probe::extras_of(const Row& row, const HeadFormula& formula, Notation notation) const {
  std::vector<float> extras = row.extras;
  if (formula.task != Task::pose || (notation != Notation::centre_pixels && notation != Notation::corner_pixels))
    return extras;
  for (std::size_t i = 0; i < extras.size(); i += formula.keypoint_values) {
    extras[i] /= static_cast<float>(graph_.input_shape().w);
    extras[i + 1] /= static_cast<float>(graph_.input_shape().h);
  }
  return extras;
}

Box Probe::box_of(const Row& row, Notation notation) const {
  const auto [a, b, c, d] = row.box;
  const bool corners = notation == Notation::corner_pixels || notation == Notation::corner_fractions;
  const Box box = corners ? Box{(a + c) / 2, (b + d) / 2, c - a, d - b} : Box{a, b, c, d};
  if (notation != Notation::centre_pixels && notation != Notation::corner_pixels) return box;
  const auto w = static_cast<float>(graph_.input_shape().w);
  const auto h = static_cast<float>(graph_.input_shape().h);
  return {box.x / w, box.y / h, box.w / w, box.h / h};
}

// A box's size is proportional to its anchor, and its centre is linear in scale_xy, so one box of a slot gives each.
std::optional<std::vector<Head>> Probe::fit_heads(const std::vector<Pair>& pairs, const HeadFormula& formula,
                                                  Notation notation) const {
  std::vector<Head> heads;
  for (std::size_t index = 0; index < wiring_.levels.size(); ++index) {
    const Level& level = wiring_.levels[index];
    Head head{0, -1, formula, std::vector<Anchor>(level.slots, {1, 1})};
    for (int slot = 0; slot < level.slots; ++slot) {
      const auto pair = std::find_if(pairs.begin(), pairs.end(), [&](const Pair& one) {
        return one.planted->level == index && one.planted->slot == slot;
      });
      if (is_anchor_free(formula)) {
        // There is nothing to measure, so a list that is too short to show every level will do.
        const Shape& input = graph_.input_shape();
        head.anchors[slot] = {static_cast<float>(stride_of(input.w, level.grid.w)),
                              static_cast<float>(stride_of(input.h, level.grid.h))};
        continue;
      }
      if (pair == pairs.end()) return std::nullopt;
      const Box given = box_of(*pair->row, notation);
      const Box unit = decode(*pair->planted, head).box;
      head.anchors[slot] = {given.w / unit.w, given.h / unit.h};
      if (!(head.anchors[slot].w >= 0 && head.anchors[slot].h >= 0)) return std::nullopt;
      if (!own_export_ || slot > 0) continue;
      const float at_one = decode(*pair->planted, head).box.x;
      head.formula.scale_xy = 2;
      const float scale = 1 + (given.x - at_one) / (decode(*pair->planted, head).box.x - at_one);
      const float rounded = std::round(scale * 100) / 100;
      head.formula.scale_xy = std::abs(scale - rounded) < 1e-3F ? rounded : scale;
    }
    heads.push_back(std::move(head));
  }
  return heads;
}

float Probe::error_of(const Pair& pair, const Head& head, Notation notation) const {
  const Planted& planted = *pair.planted;
  const std::vector<float>& raw = planted.values;
  const Box ours = notation == Notation::undecoded ? Box{raw[0], raw[1], raw[2], raw[3]} : decode(planted, head).box;
  const Box theirs = box_of(*pair.row, notation);
  float worst = 0;
  const auto note = [&worst](float given, float expected) {
    const float error = std::abs(given - expected) / std::max(1.F, std::abs(expected));
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  };
  note(theirs.x, ours.x);
  note(theirs.y, ours.y);
  note(theirs.w, ours.w);
  note(theirs.h, ours.h);

  const std::vector<float> given = extras_of(*pair.row, head.formula, notation);
  const std::vector<float> expected = decode_extras(planted, head);
  for (std::size_t i = 0; i < given.size(); ++i) note(given[i], expected[i]);
  return worst;
}

// A slot's boxes follow each other in a dense output, so a planted one shows where they start.
std::vector<GridShift> Probe::grid_shifts(const Reading& reading, const std::vector<Pair>& pairs,
                                          const std::vector<Head>& heads, Notation notation) const {
  std::map<std::pair<std::size_t, int>, std::int64_t> first_rows;
  std::map<std::int64_t, const Planted*> planted_by_row;
  for (const Pair& pair : pairs) {
    const std::int64_t first = pair.row->index - pair.planted->cell;
    const auto cells = static_cast<std::int64_t>(wiring_.levels[pair.planted->level].grid.pixels());
    const std::int64_t known = first_rows.insert({{pair.planted->level, pair.planted->slot}, first}).first->second;
    if (first != known || first < 0 || first + cells > reading.capacity) return {};
    planted_by_row[pair.row->index] = pair.planted;
  }
  std::vector<GridShift> shifts;
  Planted empty{0, 0, 0, empty_slot(heads[0].formula)};
  for (; empty.level < heads.size(); ++empty.level) {
    const Level& level = wiring_.levels[empty.level];
    const Head& head = heads[empty.level];
    for (int box = 0; box < static_cast<int>(level.grid.pixels()) * level.slots; ++box) {
      empty.cell = box / level.slots;
      empty.slot = box % level.slots;
      const Row row = reading.box_at(first_rows.at({empty.level, empty.slot}) + empty.cell);
      const Planted& planted = planted_by_row.count(row.index) != 0 ? *planted_by_row[row.index] : empty;
      const Box given = box_of(row, notation);
      const Box exact = decode(planted, head).box;
      GridShift& shift = shifts.emplace_back();
      shift.box = {given.x - exact.x, given.y - exact.y};
      if (head.formula.task != Task::pose) continue;
      const std::vector<float> given_points = extras_of(row, head.formula, notation);
      const std::vector<float> exact_points = decode_extras(planted, head);
      shift.keypoints = {given_points[0] - exact_points[0], given_points[1] - exact_points[1]};
    }
  }
  return shifts;
}

std::optional<Agreement> Probe::judge(const std::vector<Array>& outputs, float tolerance) const {
  std::optional<Agreement> best;
  const HeadFormula& channels = wiring_.formulas.front();
  std::vector<Notation> notations = {Notation::centre_fractions};
  if (!own_export_)
    notations = {Notation::centre_pixels, Notation::corner_pixels, Notation::centre_fractions,
                 Notation::corner_fractions};
  if (channels.kind == HeadKind::yolox) notations.push_back(Notation::undecoded);
  for (const Reading& reading : read_rows(outputs, channels, wiring_.box_count(), kThreshold, 2 * planted_.size())) {
    for (const HeadFormula& formula : wiring_.formulas) {
      const std::vector<Pair> pairs = pair_up(reading, formula);
      if (pairs.empty()) continue;
      std::set<const Planted*> seen;
      for (const Pair& pair : pairs) seen.insert(pair.planted);
      for (const Notation notation : notations) {
        std::optional<std::vector<Head>> heads = fit_heads(pairs, formula, notation);
        if (!heads) continue;
        float error = 0;
        for (const Pair& pair : pairs) error = std::max(error, error_of(pair, (*heads)[pair.planted->level], notation));
        if (error > tolerance || (best && error >= best->error)) continue;
        best = {*heads,
                error,
                reading.dense,
                reading.with_objectness,
                reading.capacity,
                static_cast<std::int64_t>(pairs.size()),
                seen.size() < pairs.size()};
        if (!reading.dense || error <= kExactTolerance || notation == Notation::undecoded) continue;
        best->grid_shifts = grid_shifts(reading, pairs, *heads, notation);
        const auto is_far = [tolerance](const GridShift& shift) {
          return !(std::abs(shift.box.x) <= tolerance && std::abs(shift.box.y) <= tolerance &&
                   std::abs(shift.keypoints.x) <= tolerance && std::abs(shift.keypoints.y) <= tolerance);
        };
        if (std::any_of(best->grid_shifts.begin(), best->grid_shifts.end(), is_far)) best.reset();
      }
    }
  }
  return best;
}

}  // namespace detector::onnx
