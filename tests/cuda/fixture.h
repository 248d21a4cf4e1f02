// The CUDA back end on the simulated GPU.
#pragma once

#include <string>
#include <vector>

#include "backends/cuda/cuda_backend.h"
#include "backends/reference/cases.h"
#include "detector/detector.h"
#include "simulated/simulator.h"
#include "support/support.h"

namespace detector::cuda {

using simulated::Machine;
using simulated::Scenario;
using simulated::Work;
using test::error_of;
using test::mentions;

/// Ample for the small graphs. Filling the default one would be most of a test's time.
constexpr int kWorkspaceMb = 1;
CompileOptions in(Precision precision);

/// A test fails if it breaks a rule of the double or leaves anything behind.
class SimulatedGpu : public ::testing::Test {
 protected:
  void SetUp() override { start({}); }
  void TearDown() override { start({}); }

  /// Checks what the last scenario left, and starts another.
  void start(const Scenario& scenario);

  /// Its messages go to `log`.
  Model load(Graph graph, Precision precision = Precision::automatic, const std::string& device = "cuda");

  std::string log;
  int workspace_mb = kWorkspaceMb;
};

/// One way through the back end.
struct Route {
  const char* name;
  Precision precision;
  Scenario scenario;
};

inline void PrintTo(const Route& route, std::ostream* to) { *to << route.name; }

/// Both precisions, on cuDNN and cuBLAS, on a discrete and an integrated GPU, in both orders of streams.
std::vector<Route> routes();

class OnEachRoute : public SimulatedGpu, public ::testing::WithParamInterface<Route> {
 protected:
  void SetUp() override { start(GetParam().scenario); }
  static CompileOptions options() { return in(GetParam().precision); }
  static double tolerance() { return reference::case_tolerance(GetParam().precision); }
};

/// Six convolutions and three heads.
Graph small_detector();

/// What a seeded picture of that size gives as the heads' tensors.
std::vector<Tensor> heads_of(Context& context, int width = 50, int height = 30);

/// How far those are from the reference's for `small_detector`.
double small_detector_error(const Model& model);

/// The work of that kind since the last look at the trace.
std::vector<Work> traced(Work::Kind kind);

}  // namespace detector::cuda
