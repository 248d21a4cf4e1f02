// Seeded graphs on which any back end must agree with the reference. `detector selftest` and the tests share them.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/random.h"
#include "runtime/backend.h"

namespace detector::reference {

struct Case {
  std::string name;
  Graph graph;  ///< Unoptimised, with its outputs chosen.
};

/// Every op and activation, at odd sizes and with channel tails, and the patterns that back ends fuse.
std::vector<Case> op_cases();

/// A small graph of randomly chosen and wired ops.
Graph random_graph(std::uint64_t seed);

/// Three small heads of that formula behind a convolution, for checking resize and decoding.
Graph detection_graph(const HeadFormula& formula, int channels = 3);

/// What to give `detection_graph` and `detection_error`.
struct HeadCase {
  std::string name;
  HeadFormula formula;
  int channels = 3;
  Preprocessing preprocessing;
};

/// Every kind of head, task and preprocessing.
std::vector<HeadCase> head_cases();

/// With weights that keep values near unit scale.
Conv seeded_conv(Random& random, int channels, int filters, const Window& window, int groups = 1,
                 Activation activation = Activation::linear);

/// The most `relative_error` that one of these small graphs may show.
constexpr double case_tolerance(Precision precision) { return is_16_bit(precision) ? 1e-2 : 1e-4; }

/// Runs `optimize(graph)` on the device, twice over so that stale memory shows, and the graph as it is on the
/// reference. Returns the worst `relative_error` of any output for a batch of seeded inputs.
double tensor_error(const Device& device, const CompileOptions& options, const Graph& graph, int batch = 1);

/// The same from pictures to candidates. Returns the largest difference in any score or extra value, in the prototypes,
/// or in a box's centre or relative size; infinity if a candidate that is clear of the threshold is on one side only,
/// or if no frame has a candidate on both sides, since nothing was then compared.
double detection_error(const Device& device, const CompileOptions& options, const Graph& graph,
                       const std::vector<ImageView>& frames, const Preprocessing& preprocessing, float threshold);

}  // namespace detector::reference
