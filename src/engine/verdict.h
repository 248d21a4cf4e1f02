// What the trial of a GPU on one model showed, and keeping that between runs.
#pragma once

#include <optional>
#include <string>

#include "detector/model.h"
#include "graph/graph.h"
#include "runtime/backend.h"

namespace detector {

/// What was measured. The decision is made from it afresh at each load.
struct Verdict {
  std::string fault;  ///< If the GPU failed or gave wrong results; the rest is then void.
  double gpu_ms = 0;
  double cpu_ms = 0;
  bool sample_only = false;  ///< The times are of the sample network, which left no hope for the model.
  bool provisional = false;  ///< The GPU beat a CPU that had other work, so the times are kept no longer than a fault.
};

/// The verdicts on any GPU for one model, with these options and this CPU to beat.
class Verdicts {
 public:
  Verdicts(const Device& cpu, const Graph& graph, const ModelOptions& options);

  /// `gpu` is the device's cache key. A fault may pass, so it is forgotten after a day, and times after a month.
  std::optional<Verdict> recall(const std::string& gpu) const;
  void store(const std::string& gpu, const Verdict& verdict) const;

  const std::string& graph_fingerprint() const { return fingerprint_; }

 private:
  std::string fingerprint_;
  std::string key_;
};

}  // namespace detector
