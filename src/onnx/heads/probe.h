// Judging a guess about a file's heads by experiment. A few dozen random boxes, each with a score of its own, are
// planted in otherwise empty maps. The file's own decoding must then give those boxes, as our formulas do.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "graph/network.h"
#include "onnx/heads/rows.h"
#include "onnx/heads/wiring.h"

namespace detector::onnx {

/// In fractions of the input: a tenth of a pixel at 640, and far more than the rounding of floats.
constexpr float kExactTolerance = 2e-4F;

/// A logit whose logistic is 1 in floats.
constexpr float kCertain = 20;

struct Agreement {
  std::vector<Head> heads;  ///< With the anchors that the file's decoding showed, and without their inputs.
  float error = 0;          ///< The largest in any box or extra value; for lengths, in fractions of the input.
  bool dense = false;
  bool with_objectness = false;
  std::int64_t capacity = 0;
  std::int64_t rows = 0;               ///< Of that capacity, those that held a planted box.
  bool several_classes = false;        ///< Some box came back under two classes.
  std::vector<GridShift> grid_shifts;  ///< Only from a dense layout, and only if the error is more than floats explain.
};

class Probe {
 public:
  /// With `own_export`, each head's scale_xy is measured too.
  Probe(const Graph& graph, const Wiring& wiring, bool own_export, std::uint64_t seed);

  /// The values of each of the levels' parts.
  std::map<NodeId, Floats> maps() const;

  /// The formula and layout that fit the file's outputs best. Nothing if none is within the tolerance.
  std::optional<Agreement> judge(const std::vector<Array>& outputs, float tolerance) const;

 private:
  struct Planted {
    std::size_t level = 0;
    int slot = 0;
    int cell = 0;
    std::vector<float> values;  ///< The slot's channels.
  };
  /// A row of the file's output, and the planted box that has its score.
  struct Pair {
    const Row* row;
    const Planted* planted;
  };
  /// How an output writes a box.
  enum class Notation { centre_pixels, corner_pixels, centre_fractions, corner_fractions, undecoded };

  std::vector<Pair> pair_up(const Reading& reading, const HeadFormula& formula) const;
  Candidate decode(const Planted& planted, const Head& head) const;
  std::vector<float> decode_extras(const Planted& planted, const Head& head) const;
  std::vector<float> extras_of(const Row& row, const HeadFormula& formula, Notation notation) const;
  Box box_of(const Row& row, Notation notation) const;
  std::optional<std::vector<Head>> fit_heads(const std::vector<Pair>& pairs, const HeadFormula& formula,
                                             Notation notation) const;
  float error_of(const Pair& pair, const Head& head, Notation notation) const;
  std::vector<GridShift> grid_shifts(const Reading& reading, const std::vector<Pair>& pairs,
                                     const std::vector<Head>& heads, Notation notation) const;

  const Graph& graph_;
  const Wiring& wiring_;
  bool own_export_;
  std::vector<Planted> planted_;
};

}  // namespace detector::onnx
