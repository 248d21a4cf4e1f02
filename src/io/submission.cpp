#include "io/submission.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/files.h"
#include "base/format.h"
#include "base/text.h"
#include "darknet/text_file.h"
#include "io/escape.h"
#include "io/inputs.h"
#include "vision/box_tree.h"
#include "vision/nms.h"

namespace detector::io {
namespace {

constexpr float kLeastScore = 0.001F;
constexpr const char* kDigits = "0123456789";

Box in_pixels(const Box& box, const PictureResult& seen) {
  const auto width = static_cast<float>(seen.width);
  const auto height = static_cast<float>(seen.height);
  return {box.x * width, box.y * height, box.w * width, box.h * height};
}

// Darknet's `valid` suppresses in pixels, where the distance between centres comes out otherwise than in fractions.
std::vector<Detection> suppress_in_pixels(const PictureResult& seen, const ModelInfo& info, int classes,
                                          const DetectOptions& options) {
  Candidates candidates;
  candidates.reset(classes);
  candidates.scores.resize(seen.detections.size() * classes);
  for (const Detection& detection : seen.detections) {
    const std::size_t index = candidates.boxes.size();
    for (const auto& [class_id, score] : detection.scores) candidates.scores[index * classes + class_id] = score;
    candidates.boxes.push_back({static_cast<int>(index), in_pixels(detection.box, seen), detection.objectness});
  }
  return suppress(candidates, {info.nms_kind, info.nms_beta, options.nms, options.agnostic_nms});
}

std::string voc_id(const std::string& path) {
  const std::string name = path.substr(path.rfind('/') + 1);
  return printable(name.substr(0, name.find('.')));
}

// The number that a name ends in, as in COCO_val2014_000000000042, unless it starts with one. A name without either
// is its own id, which pycocotools accepts.
std::string coco_id(const std::string& path) {
  const std::string name = voc_id(path);
  std::string digits = name.substr(0, name.find_first_not_of(kDigits));
  if (digits.empty()) digits = name.substr(name.find_last_not_of(kDigits) + 1);
  if (digits.empty()) return json_string(name);
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 1));
}

// COCO's 80 classes have ids from 1 to 90, with gaps. Further classes follow on.
int coco_category(int class_id) {
  int category = class_id + 1;
  for (const int unused : {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}) category += category >= unused ? 1 : 0;
  return category;
}

class SubmissionWriter {
 public:
  SubmissionWriter(const Model& model, Dataset& dataset, const SubmissionOptions& options, const OutputGuard& guard,
                   const Callbacks& callbacks)
      : model_(model), dataset_(dataset), options_(options), guard_(guard), callbacks_(callbacks) {}

  void write() {
    const std::string& eval = dataset_.data.eval;
    if (eval != "voc" && eval != "coco") {
      throw Error({dataset_.data.path}, "results cannot be written for eval=" + eval, "set eval=voc or eval=coco");
    }
    if (eval == "voc" || dataset_.image_ids.empty()) warn_of_shared_ids(eval == "coco" ? coco_id : voc_id);
    make_folder(dataset_.data.results);
    eval == "coco" ? write_coco() : write_voc();
  }

 private:
  void warn_of_shared_ids(std::string (*id_of)(const std::string&)) const {
    std::map<std::string, const std::string*> owners;
    for (const std::string& path : dataset_.pictures) {
      const auto [owner, added] = owners.try_emplace(id_of(path), &path);
      if (added) continue;
      warn(callbacks_.log, {path}, concat("its id, ", owner->first, ", is also that of ", *owner->second),
           "rename pictures that share an id, or their results will be mixed");
      return;
    }
  }

  std::string result_path(const char* default_name, const std::string& suffix) const {
    const std::string& name = options_.name;
    const std::string folder = name.rfind('/', 0) == 0 ? "" : dataset_.data.results + "/";
    std::string path = folder + (name.empty() ? default_name : name) + suffix;
    guard_.check(path);
    return path;
  }

  // Calls use(picture, its boxes in pixels).
  template <class Use>
  void detect(const Use& use) {
    const DetectOptions& wanted = options_.detect;
    DetectOptions options = wanted;
    options.threshold = kLeastScore;
    if (!options_.darknet_nms) {
      return detect_all(model_, options, options_.tiling, dataset_, callbacks_, [&](const PictureResult& seen) {
        std::vector<Detection> detections = seen.detections;
        for (Detection& detection : detections) detection.box = in_pixels(detection.box, seen);
        use(seen, detections);
      });
    }
    const auto classes = static_cast<int>(scored_names(model_.info(), dataset_).size());
    if (!options_.tiling) {  // Merging across seams needs each tile's boxes suppressed already.
      options.nms = 0;
      options.agnostic_nms = false;
    }
    detect_all(model_, options, options_.tiling, dataset_, callbacks_,
               [&](const PictureResult& seen) { use(seen, suppress_in_pixels(seen, model_.info(), classes, wanted)); });
  }

  void write_coco() {
    const std::string path = result_path("coco_results", extension_of(options_.name) == ".json" ? "" : ".json");
    std::vector<std::string> categories = dataset_.category_ids;
    categories.resize(scored_names(model_.info(), dataset_).size());
    for (int id = 0; id < static_cast<int>(categories.size()) && dataset_.category_ids.empty(); ++id) {
      categories[id] = std::to_string(coco_category(id));
    }
    OutputFile file(path);
    file.write("[\n");
    const char* separator = "";
    detect([&](const PictureResult& seen, const std::vector<Detection>& detections) {
      const std::vector<std::string>& ids = dataset_.image_ids;
      const std::string id = ids.empty() ? coco_id(dataset_.pictures[seen.index]) : ids[seen.index];
      const auto across = [&](float x) { return std::clamp(x, 0.0F, static_cast<float>(seen.width)); };
      const auto down = [&](float y) { return std::clamp(y, 0.0F, static_cast<float>(seen.height)); };
      std::string text;
      for (const Detection& detection : detections) {
        const Edges edges = edges_of(detection.box);
        const float left = across(edges.left);
        const float top = down(edges.top);
        const std::string box = json_number(left) + ", " + json_number(top) + ", " +
                                json_number(across(edges.right) - left) + ", " + json_number(down(edges.bottom) - top);
        for (const auto& [class_id, score] : detection.scores) {
          if (categories[class_id].empty()) continue;
          text +=
              format(R"(%s{"image_id":%s, "category_id":%s, "bbox":[%s], "score":%s})", std::exchange(separator, ",\n"),
                     id.c_str(), categories[class_id].c_str(), box.c_str(), json_number(score).c_str());
        }
      }
      file.write(text);
    });
    file.write("\n]\n");
    file.commit();
    inform(callbacks_.log, "Wrote " + path);
  }

  std::vector<std::string> voc_paths() const {
    std::vector<std::string> paths;
    std::set<std::string> used;
    for (const std::string& name : scored_names(model_.info(), dataset_)) {
      std::string part = safe_file_name(name);
      while (!used.insert(lower_case(part)).second) part += concat("-", paths.size());
      paths.push_back(result_path("comp4_det_test_", part + ".txt"));
    }
    return paths;
  }

  // The texts wait in memory, since a model may have more classes than a process may have open files.
  void write_voc() {
    const std::vector<std::string> paths = voc_paths();
    { const OutputFile trial(paths.front()); }  // Fail before the long job rather than after it.
    std::vector<std::string> texts(paths.size());
    detect([&](const PictureResult& seen, const std::vector<Detection>& detections) {
      const std::string id = voc_id(dataset_.pictures[seen.index]);
      for (const Detection& detection : detections) {
        const Edges edges = edges_of(detection.box);
        for (const auto& [class_id, score] : detection.scores) {
          texts[class_id] +=
              format("%s %f %f %f %f %f\n", id.c_str(), score, std::max(1.0F, edges.left + 1),
                     std::max(1.0F, edges.top + 1), std::min(static_cast<float>(seen.width), edges.right + 1),
                     std::min(static_cast<float>(seen.height), edges.bottom + 1));
        }
      }
    });
    for (std::size_t id = 0; id < paths.size(); ++id) write_file(paths[id], texts[id]);
    inform(callbacks_.log, "Wrote a file for each class, such as " + paths.front());
  }

  const Model& model_;
  Dataset& dataset_;
  const SubmissionOptions& options_;
  const OutputGuard& guard_;
  const Callbacks& callbacks_;
};

}  // namespace

void write_submission(const Model& model, Dataset& dataset, const SubmissionOptions& options, const OutputGuard& guard,
                      const Callbacks& callbacks) {
  SubmissionWriter(model, dataset, options, guard, callbacks).write();
}

}  // namespace detector::io
