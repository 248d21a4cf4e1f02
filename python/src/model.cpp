#include "model.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <stdexcept>

#include "arrays.h"
#include "detector/context.h"
#include "detector/tiling.h"

namespace detector::python {
namespace {

/// Each call borrows a context, so there are as many as there have been calls at one time.
class SharedModel {
 public:
  SharedModel(const ModelFiles& files, const ModelOptions& options) : model_(files, options) {}
  SharedModel(const SharedModel&) = delete;
  SharedModel& operator=(const SharedModel&) = delete;

  const ModelInfo& info() const { return model_.info(); }

  nb::tuple detect(const std::vector<Pixels>& arrays, int batch, const DetectOptions& options,
                   const std::optional<TileOptions>& tiling) {
    std::vector<Image> spares(arrays.size());
    std::vector<ImageView> images;
    BatchResult result;
    std::optional<Context> context = borrow(batch);
    {
      const WithoutGil released;
      for (std::size_t i = 0; i < arrays.size(); ++i) images.push_back(view_of(arrays[i], spares[i]));
      if (!context) context.emplace(model_, batch);
      if (tiling) {
        if (images.size() != 1) throw std::invalid_argument("tiling takes one picture at a time");
        result = detect_tiled(model_, *context, batch, images[0], options, *tiling);
      } else {
        context->submit(images, options);
        result = context->wait();
      }
    }
    idle_.emplace(batch, std::move(*context));

    nb::list found;
    for (std::size_t i = 0; i < images.size(); ++i) {
      found.append(Found{std::move(result.images[i]), images[i].width, images[i].height, {}});
    }
    return nb::make_tuple(found, result.times.prepare_ms, result.times.network_ms, result.times.decode_ms);
  }

 private:
  std::optional<Context> borrow(int batch) {
    auto found = idle_.extract(batch);
    return found ? std::optional(std::move(found.mapped())) : std::nullopt;
  }

  Model model_;
  std::multimap<int, Context> idle_;  // By batch size. The GIL guards it.
};

void load(SharedModel* self, const nb::bytes& cfg, const nb::bytes& weights, const nb::bytes& names,
          const std::string& device, std::optional<bool> half, int width, int height, bool letterbox, int threads) {
  const ModelFiles files = {from_bytes(cfg), from_bytes(weights), from_bytes(names)};
  ModelOptions options;
  options.device = device;
  if (half) options.precision = *half ? Precision::fp16 : Precision::fp32;
  options.width = width;
  options.height = height;
  options.letterbox = letterbox;
  options.threads = threads;
  options.log = log_to_python;
  const WithoutGil released;
  new (self) SharedModel(files, options);
}

nb::tuple detect(SharedModel& model, const std::vector<Pixels>& arrays, int batch, float threshold, float nms,
                 bool agnostic_nms, const std::vector<int>& classes, std::optional<std::pair<int, float>> tiles) {
  std::optional<TileOptions> tiling;
  if (tiles) tiling = {tiles->first, tiles->second};
  return model.detect(arrays, batch, {threshold, nms, std::nullopt, agnostic_nms, classes}, tiling);
}

}  // namespace

void bind_model(nb::module_& module) {
  using namespace nb::literals;
  using Self = const SharedModel&;
  nb::class_<Found>(module, "Found")
      .def("__init__", [](Found* self, const Rows& rows, int width,
                          int height) { new (self) Found(from_rows(rows, width, height)); })
      .def("rows", to_rows);
  nb::class_<SharedModel>(module, "Model")
      .def("__init__", load, "cfg"_a, "weights"_a, "names"_a, "device"_a, "half"_a.none(), "width"_a, "height"_a,
           "letterbox"_a, "threads"_a)
      .def("detect", detect, "arrays"_a.noconvert(), "batch"_a, "threshold"_a, "nms"_a, "agnostic_nms"_a, "classes"_a,
           "tiles"_a.none())
      .def_prop_ro("names", [](Self self) { return self.info().names; })
      .def_prop_ro("device", [](Self self) { return self.info().device.id; })
      .def_prop_ro("half", [](Self self) { return self.info().precision == Precision::fp16; })
      .def_prop_ro("shape", [](Self self) {
        const Shape input = self.info().input;
        return nb::make_tuple(input.c, input.h, input.w);
      });
}

}  // namespace detector::python
