#include "darknet/outline.h"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>

#include "base/limits.h"
#include "base/text.h"
#include "darknet/layer_reader.h"
#include "darknet/text_file.h"

namespace detector::darknet {
namespace {

constexpr int kAny = std::numeric_limits<int>::max();

// Keys that only training or Darknet's tracker reads.
constexpr std::string_view kNetKeys =
    "batch subdivisions "
    "momentum decay angle saturation exposure hue learning_rate learning_rate_min burn_in max_batches max_epochs "
    "policy "
    "steps scales seq_scales step scale gamma power sgdr_cycle sgdr_mult mosaic mosaic_bound mixup cutmix blur flip "
    "gaussian_noise aspect min_crop max_crop min_ratio max_ratio resize_step ema_alpha adam B1 B2 eps label_smooth_eps "
    "adversarial_lr attention loss_scale optimized_memory workspace_size_limit_MB use_cuda_graph cudnn_half track "
    "time_steps sequential_subdivisions try_fix_nan augment_speed contrastive contrastive_jit_flip contrastive_color "
    "unsupervised dynamic_minibatch max_chart_loss weights_reject_freq equidistant_point "
    "badlabels_rejection_percentage "
    "num_sigmas_reject_badlabels batches_per_cycle batches_cycle_mult";
constexpr std::string_view kLayerKeys =
    "stopbackward onlyforward dont_update burnin_update train_only_bn learning_rate clip ";
constexpr std::string_view kConvKeys =
    "bin_output assisted_excitation grad_centr sway rotate stretch stretch_sway angle dot";
constexpr std::string_view kYoloKeys =
    "jitter resize random max ignore_thresh truth_thresh iou_thresh iou_thresh_kind iou_loss iou_normalizer "
    "cls_normalizer obj_normalizer uc_normalizer delta_normalizer objectness_smooth max_delta counters_per_class "
    "label_smooth_eps focal_loss beta1 map show_details embedding_layer track_history_size sim_thresh dets_for_show "
    "dets_for_track track_ciou_norm";
constexpr std::string_view kRegionKeys =
    "bias_match jitter resize rescore object_scale noobject_scale class_scale coord_scale mask_scale absolute thresh "
    "random max map log sqrt focal_loss";

struct LayerKind {
  std::string_view names;
  Layer (*read)(LayerReader&);
  std::string_view ignored_keys;
};

constexpr LayerKind kLayerKinds[] = {
    {"convolutional conv", read_convolutional, kConvKeys},
    {"connected conn", read_connected, ""},
    {"batchnorm", read_batchnorm, ""},
    {"implicit", read_implicit, "mean std"},
    {"maxpool max", read_maxpool, ""},
    {"local_avgpool local_avg", read_local_avgpool, ""},
    {"avgpool avg", read_avgpool, ""},
    {"upsample", read_upsample, ""},
    {"reorg", read_reorg, ""},
    {"reorg3d", read_reorg3d, ""},
    {"route", read_route, ""},
    {"shortcut", read_shortcut, ""},
    {"scale_channels", read_scale_channels, ""},
    {"sam", read_sam, ""},
    {"dropout", read_identity, "probability dropblock dropblock_size_rel dropblock_size_abs"},
    {"cost", read_identity, "type scale ratio"},
    {"empty silence", read_identity, ""},
    {"activation", read_activation, ""},
    {"softmax soft", read_softmax, "noloss"},
    {"yolo", read_yolo, kYoloKeys},
    {"gaussian_yolo", read_gaussian_yolo, kYoloKeys},
    {"region", read_region, kRegionKeys},
};

constexpr std::pair<std::string_view, std::string_view> kRefusedKinds[] = {
    {"crnn rnn gru lstm conv_lstm history", "recurrent layers are"},
    {"contrastive", "contrastive training layers are"},
    {"detection", "the head of YOLOv1 is"},
    {"local", "locally connected layers are"},
    {"crop", "cropping layers are"},
    {"lrn normalization", "local response normalisation is"},
};

const LayerKind& kind_of(const Section& section, const LayerReader& reader) {
  for (const LayerKind& kind : kLayerKinds) {
    if (is_one_of(section.name, kind.names)) return kind;
  }
  for (const auto& [names, what] : kRefusedKinds) {
    if (!is_one_of(section.name, names)) continue;
    reader.fail(section.line, concat(what, " not supported"), "use a network without this layer");
  }
  if (is_one_of(section.name, "net network")) reader.fail(section.line, "this is a second [net]", "keep only one");
  reader.fail(section.line, "Darknet has no such layer", "check its spelling");
}

void read_layers(const std::vector<Section>& sections, Outline& outline, Warnings& warnings) {
  for (auto section = sections.begin() + 2; section != sections.end(); ++section) {
    LayerReader reader(*section, outline, warnings);
    const LayerKind& kind = kind_of(*section, reader);
    for (const char* key : {"dontload", "dontloadscales"}) {
      if (reader.flag(key)) reader.fail(key, concat(key, " leaves the layer untrained"), "remove the key");
    }
    Layer layer = kind.read(reader);
    reader.warn_of_unknown(concat(kLayerKeys, kind.ignored_keys));
    reader.reserve_derived_floats(std::uint64_t{16} * layer.shape.c);  // A blurred convolution has the most: 15.
    outline.floats += layer.floats;
    outline.layers.push_back(std::move(layer));
  }
}

bool works_at(const std::vector<Section>& sections, const Shape& input) {
  if (std::max(input.h, input.w) > kMaxInputSide) return false;
  Outline outline;
  outline.input = input;
  Warnings unheard("", nullptr);
  try {
    read_layers(sections, outline, unheard);
  } catch (const std::runtime_error&) {
    return false;
  }
  return true;
}

/// Tries nearby sizes. Of two neighbouring multiples of a step one is odd, so if both work then all do.
std::string remedy_for_mismatch(const std::vector<Section>& sections, const Shape& input) {
  for (int step = 32; step <= 512; step *= 2) {
    const Shape lower{input.c, std::max(input.h / step, 1) * step, std::max(input.w / step, 1) * step};
    const Shape upper{input.c, lower.h + step, lower.w + step};
    if (!works_at(sections, lower) || !works_at(sections, upper)) continue;
    return concat("the network cannot take an input of ", input.w, "x", input.h, ": use multiples of ", step,
                  ", such as ", lower.w, "x", lower.h, " or ", upper.w, "x", upper.h);
  }
  return "check the layer numbers and the strides";
}

/// Only Darknet's C API uses it, so the usual pairs of "testing" and "training" values draw no warning.
int read_batch(const Section& section, const std::string& path) {
  Warnings unheard(path, nullptr);
  Keys keys(section, "[net]", unheard);
  return std::clamp(keys.integer("batch", 1, 0, kAny) / std::max(keys.integer("subdivisions", 1, 0, kAny), 1), 1,
                    kMaxBatch);
}

Outline read_net(const Section& section, const LoadOptions& options, Warnings& warnings) {
  Keys keys(section, "[net]", warnings);
  const auto side = [&](const char* key, int replacement) {
    if (replacement == 0) return keys.required_integer(key, 1, kMaxInputSide);
    keys.find(key);
    if (replacement > 0 && replacement <= kMaxInputSide) return replacement;
    throw Error(concat("an input ", key, " of ", replacement, " is out of range"),
                concat("use a number from 1 to ", kMaxInputSide));
  };
  Outline outline;
  outline.path = warnings.path();
  outline.input.w = side("width", options.width);
  outline.input.h = side("height", options.height);
  const auto most_channels = static_cast<int>(std::min<std::size_t>(kMaxChannels, kAny / outline.input.pixels()));
  outline.input.c = keys.required_integer("channels", 1, most_channels);
  outline.letterbox = keys.flag("letter_box");
  outline.batch = read_batch(section, outline.path);
  keys.warn_of_unknown(kNetKeys);
  return outline;
}

}  // namespace

Outline outline_network(std::string_view text, const std::string& path, const LoadOptions& options) {
  const std::vector<Section> sections = split_sections(text, path);
  if (sections.size() < 2) {
    throw Error({path}, trim(text).empty() ? "the file is empty" : "there is no [net] section, so this is not a .cfg",
                "check the path, and the order of the arguments");
  }
  if (!is_one_of(sections[1].name, "net network")) {
    throw Error({path, sections[1].line}, concat("the first section is ", quote(sections[1].name), ", not [net]"),
                "check that the file is whole");
  }
  if (sections.size() < 3) throw Error({path}, "there are no layers after [net]", "check that the file is whole");
  Warnings warnings(path, options.log);
  for (const Entry& stray : sections[0].entries)
    warnings.add(stray.line, "this line is before [net], so it is ignored", "remove it");
  Outline outline = read_net(sections[1], options, warnings);
  try {
    read_layers(sections, outline, warnings);
  } catch (const SizeMismatch& mismatch) {
    throw Error({path, mismatch.line}, mismatch.what(), remedy_for_mismatch(sections, outline.input));
  }
  return outline;
}

}  // namespace detector::darknet
