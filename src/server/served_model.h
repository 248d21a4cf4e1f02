// One model of the service, ready for a lone request and for a crowd.
#pragma once

#include <atomic>
#include <cstddef>
#include <optional>
#include <string>

#include "engine/scheduler.h"
#include "engine/sizing.h"

namespace detector::server {

/// What to load a model for.
Workload service_workload(int workers, int threads, bool tiled);

struct ModelSetup {
  std::string name;
  Model model;  ///< Loaded for `workload`.
  Workload workload;
  ModelFiles files;
  ModelOptions options;
  DetectOptions detect;  ///< What a request gets unless it asks otherwise. It has the model's defaults.
  std::optional<TileOptions> tiling;
};

/// A CPU does most pictures a second with a worker on each core, and one picture soonest with all cores on it. So
/// unless the user has chosen the workers, the model is compiled for both, and the load decides. The boxes are the same
/// to the bit. Any thread may call it.
class ServedModel {
 public:
  /// Returns once the network is warm. Throws Error.
  explicit ServedModel(ModelSetup setup);

  const std::string& name() const { return setup_.name; }
  const ModelInfo& info() const { return setup_.model.info(); }
  const DetectOptions& defaults() const { return setup_.detect; }

  /// The pictures that keep the device busy, with those that are being decoded meanwhile.
  std::size_t turns() const;

  /// Waits for the result. `load` is the number of requests that the whole service has. Throws Refusal for a picture
  /// of too many tiles.
  DetectResult detect(const ImageView& image, const DetectOptions& options, std::size_t load);

  /// Whether the device has failed on several requests in a row.
  bool is_failing() const;

 private:
  void check_tiles(const ImageView& image) const;
  void note_failure(const DetectResult& result);

  const ModelSetup setup_;
  Scheduler crowd_;
  std::optional<Scheduler> lone_;
  std::atomic<int> failures_{0};
};

}  // namespace detector::server
