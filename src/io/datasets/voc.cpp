#include "io/datasets/voc.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "darknet/text_file.h"
#include "io/datasets/label_path.h"
#include "io/datasets/named_labels.h"
#include "io/datasets/voc_file.h"

namespace detector::io {
namespace {

// Without a path if the picture has none.
VocFile labels_of(const std::string& picture) {
  const std::string path = voc_label_file(picture);
  return path.empty() ? VocFile() : read_voc_file(path);
}

/// What holds for the whole data set.
struct Survey {
  std::set<std::string> names;
  bool counts_from_zero = false;

  void add(const VocFile& file) {
    for (const VocObject& object : file.objects) {
      names.insert(object.name);
      counts_from_zero = counts_from_zero || std::min(object.edges.left, object.edges.top) < 0.5F;
    }
  }
};

// A names file that only lay nearby may be labelImg's stock one, or another data set's.
void settle_classes(const Survey& survey, Dataset& dataset, const LogSink& log) {
  class_names(dataset.classes, log);
  const ClassNumbers numbers(dataset.classes);
  const auto is_known = [&](const std::string& name) { return numbers.find(name).has_value(); };
  const bool fits = !dataset.classes.guessed || std::all_of(survey.names.begin(), survey.names.end(), is_known);
  dataset.classes.guessed = false;
  if (!dataset.classes.file.empty() && fits) return;
  dataset.classes = {dataset.source, {survey.names.begin(), survey.names.end()}};
  std::map<std::string, std::string> spellings;
  for (const std::string& name : survey.names) {
    const auto [first, added] = spellings.emplace(lower_case(name), name);
    if (added) continue;
    warn(log, {dataset.source},
         concat(darknet::quote(first->second), " and ", darknet::quote(name), " count as two classes"),
         "if they are one, name the classes in a .names file");
  }
}

}  // namespace

void read_voc_labels(Dataset& dataset, const std::vector<std::string>& other_pictures, const Callbacks& callbacks) {
  std::vector<VocFile> files;
  Survey survey;
  callbacks.progress({"Labels", 0, dataset.pictures.size()});
  for (const std::string& picture : dataset.pictures) {
    callbacks.poll();
    survey.add(files.emplace_back(labels_of(picture)));
    callbacks.progress({"Labels", files.size(), dataset.pictures.size()});
  }
  const std::set<std::string_view> own(dataset.pictures.begin(), dataset.pictures.end());
  for (const std::string& picture : other_pictures) {
    callbacks.poll();
    try {
      if (own.count(picture) == 0) survey.add(labels_of(picture));
    } catch (const Error&) {  // It is reported when its own split is read.
    }
  }
  settle_classes(survey, dataset, callbacks.log);

  // VOC counts pixels from 1, and Darknet's and Ultralytics' converters take 1 from every edge. Other tools count from
  // 0.
  const float origin = survey.counts_from_zero ? 0 : 1;
  const ClassNumbers numbers(dataset.classes);
  std::vector<std::string> unlabelled;
  for (std::size_t at = 0; at < files.size(); ++at) {
    const VocFile& file = files[at];
    file.path.empty() ? unlabelled.push_back(dataset.pictures[at]) : dataset.files.push_back(file.path);
    const PictureSize size =
        file.objects.empty() ? PictureSize() : size_for_labels(dataset.pictures[at], file.size, file.path);
    dataset.sizes.push_back(size);
    std::vector<Truth>& truths = dataset.truths.emplace_back();
    for (const auto& [name, line, edges, difficult] : file.objects) {
      const Edges moved = {edges.left - origin, edges.top - origin, edges.right - origin, edges.bottom - origin};
      truths.push_back({numbers.of(name, {file.path, line}), in_fractions(moved, size), difficult});
    }
  }
  if (unlabelled.empty()) return;
  warn(callbacks.log, {unlabelled.front()},
       concat("it has no .xml file; ", unlabelled.size(), " of ", files.size(),
              " pictures have none and count as having no objects"),
       "keep each beside its picture, or in Annotations/ beside JPEGImages/ or images/");
}

}  // namespace detector::io
