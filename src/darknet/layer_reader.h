// One layer's section, with the layers before it.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "darknet/keys.h"
#include "darknet/lowering.h"
#include "darknet/outline.h"

namespace detector::darknet {

// Far beyond any real network, and small enough that the back ends' int arithmetic cannot overflow.
constexpr int kMaxChannels = 1 << 20;
constexpr int kMaxWindow = 8192;  ///< Also for strides and borders.
constexpr int kMaxSources = 256;

/// Layers that do not fit each other, which another input size might mend.
struct SizeMismatch : std::runtime_error {
  SizeMismatch(int at, const std::string& cause) : std::runtime_error(cause), line(at) {}
  int line;
};

class LayerReader : public Keys {
 public:
  LayerReader(const Section& section, Outline& outline, Warnings& warnings);

  Outline& outline() { return outline_; }
  Shape input() const { return outline_.layers.empty() ? outline_.input : outline_.layers.back().shape; }
  Shape shape_of(int layer) const { return outline_.layers[layer].shape; }

  /// The numbers of earlier layers, from a key that must be there.
  std::vector<int> sources(std::string_view key);
  int source(std::string_view key);

  Nonlinearity activation(std::string_view fallback);

  /// Refuses the layer if the key is set, because of `feature`.
  void refuse_flag(std::string_view key, std::string_view feature);
  [[noreturn]] void refuse(std::string_view key, std::string_view feature) const;
  [[noreturn]] void fail_by_size(std::string_view key, const std::string& cause) const;

  /// These refuse what is beyond the limits.
  Shape checked_shape(std::int64_t c, std::int64_t h, std::int64_t w) const;
  Shape slide(const Window& window, int channels, const Shape& input) const;
  std::uint64_t checked_floats(double count) const;
  void reserve_derived_floats(std::uint64_t count);

 private:
  Outline& outline_;
  std::string subject_;
};

Layer read_convolutional(LayerReader& reader);
Layer read_connected(LayerReader& reader);
Layer read_batchnorm(LayerReader& reader);
Layer read_implicit(LayerReader& reader);

Layer read_maxpool(LayerReader& reader);
Layer read_local_avgpool(LayerReader& reader);
Layer read_avgpool(LayerReader& reader);
Layer read_upsample(LayerReader& reader);
Layer read_reorg(LayerReader& reader);
Layer read_reorg3d(LayerReader& reader);

Layer read_route(LayerReader& reader);
Layer read_shortcut(LayerReader& reader);
Layer read_scale_channels(LayerReader& reader);
Layer read_sam(LayerReader& reader);

Layer read_identity(LayerReader& reader);
Layer read_activation(LayerReader& reader);
Layer read_softmax(LayerReader& reader);

Layer read_yolo(LayerReader& reader);
Layer read_gaussian_yolo(LayerReader& reader);
Layer read_region(LayerReader& reader);

}  // namespace detector::darknet
