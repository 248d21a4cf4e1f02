#include "engine/graph_source.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <utility>

#include "base/text.h"
#include "engine/readers.h"
#include "graph/fingerprint.h"
#include "passes/optimize.h"

namespace detector {
namespace {

class HeldFile {
 public:
  explicit HeldFile(const std::string& path) : descriptor_(open(path.c_str(), O_PATH | O_CLOEXEC)) {}
  HeldFile(const HeldFile&) = delete;
  HeldFile& operator=(const HeldFile&) = delete;
  ~HeldFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  std::string path() const { return concat("/proc/self/fd/", descriptor_); }

  bool can_be_read_again() const {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path(), ignored);
  }

 private:
  int descriptor_;
};

std::optional<Graph> reload(const HeldFile& cfg, const HeldFile& weights, const darknet::LoadOptions& options,
                            const std::vector<NodeId>& outputs) {
  try {
    Graph graph = darknet::load_network(cfg.path(), weights.path(), options).graph;
    if (std::any_of(outputs.begin(), outputs.end(), [&](NodeId id) { return id > graph.last(); })) return std::nullopt;
    graph.outputs = outputs;
    return optimize(std::move(graph));
  } catch (const Error&) {
    return std::nullopt;  // Its message would name the descriptor, and mistakes in a file that the user never gave.
  }
}

}  // namespace

std::function<Graph()> graph_source(const Graph& graph, const std::string& graph_fingerprint, const ModelFiles& files,
                                    const ModelOptions& options, const std::vector<NodeId>& outputs) {
  // An ONNX graph reads its weights from files that it keeps open.
  if (is_onnx(files)) return [graph] { return graph; };
  const auto cfg = std::make_shared<const HeldFile>(files.cfg);
  const auto weights = std::make_shared<const HeldFile>(files.weights);
  if (!cfg->can_be_read_again() || !weights->can_be_read_again()) return [graph] { return graph; };
  darknet::LoadOptions quiet = load_options(options);
  quiet.log = nullptr;
  return [=] {
    std::optional<Graph> again = reload(*cfg, *weights, quiet, outputs);
    if (again && fingerprint(*again) == graph_fingerprint) return std::move(*again);
    throw Error(concat(files.cfg, " and ", files.weights, " no longer give the model that was loaded"),
                "load the model again");
  };
}

}  // namespace detector
