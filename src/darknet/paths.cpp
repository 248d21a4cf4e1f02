#include "darknet/paths.h"

#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <utility>

#include "base/memory.h"
#include "base/text.h"
#include "darknet/text_file.h"

namespace detector::darknet {
namespace {

/// Windows' "Copy as path" adds quotes, and a comment may follow them.
std::string_view bare(std::string_view written) {
  written = trim(written);
  if (!written.empty() && (written[0] == '"' || written[0] == '\'')) {
    const std::size_t close = written.find(written[0], 1);
    if (close != std::string_view::npos) return written.substr(1, close - 1);
  }
  return without_comment(written);
}

std::size_t extension_start(std::string_view path) {
  const std::size_t last = path.find_last_of("./\\");
  return last != std::string_view::npos && path[last] == '.' ? last : path.size();
}

void replace_first(std::string& text, const std::string& old_part, const std::string& new_part) {
  const std::size_t at = text.find(old_part);
  if (at != std::string::npos) text.replace(at, old_part.size(), new_part);
}

}  // namespace

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

std::string with_slashes(std::string_view path) {
  std::string result(path);
  std::replace(result.begin(), result.end(), '\\', '/');
  return result;
}

std::string tidy_path(std::string_view written) { return with_slashes(bare(written)); }

std::string resolve_path(std::string_view written, const std::string& holder) {
  std::string tidy = tidy_path(written);
  written = trim(written);
  std::vector<std::string> spellings{std::string(written), with_slashes(written)};
  // Paths may hold a '#' too, so the comment is first taken to start at the last one.
  const std::string uncommented = with_slashes(trim(written.substr(0, written.find_last_of("#;"))));
  if (extension_start(uncommented) != uncommented.size()) spellings.push_back(uncommented);
  spellings.push_back(tidy);
  spellings.erase(std::unique(spellings.begin(), spellings.end()), spellings.end());
  const std::string folder = holder.substr(0, holder.rfind('/') + 1);
  // The folder above serves Darknet's usual layout, in which cfg/coco.data says data/coco.names.
  for (const std::string& base : {std::string(), folder, folder + "../"}) {
    for (const std::string& spelling : spellings) {
      if (spelling.empty() || (!base.empty() && spelling[0] == '/')) continue;
      if (path_exists(base + spelling)) return base + spelling;
    }
  }
  // CVAT starts its paths with a data/ that stands for the folder of its archive.
  constexpr std::string_view kArchive = "data/";
  std::string unpacked = tidy.rfind(kArchive, 0) == 0 ? folder + tidy.substr(kArchive.size()) : "";
  return unpacked.size() > folder.size() && path_exists(unpacked) ? unpacked : tidy;
}

std::vector<std::string> read_image_list(const std::string& path) {
  // The bytes, the text and the paths are all held at once.
  const std::string text = read_text(path, available_memory() / 8);
  std::vector<std::string> paths;
  for (Lines line(text); line.next();) {
    if (line.text().empty()) continue;
    std::string image = resolve_path(line.text(), path);
    const bool comment = line.text()[0] == '#' || line.text()[0] == ';';
    if (!comment || path_exists(image)) paths.push_back(std::move(image));
  }
  return paths;
}

std::string label_path(std::string_view image_path) {
  std::string path(trim(image_path));
  for (const char slash : {'/', '\\'}) {
    replace_first(path, concat(slash, "JPEGImages", slash), concat(slash, "labels", slash));
    for (const char* set : {"train2014", "val2014", "train2017", "val2017"}) {
      replace_first(path, concat(slash, "images", slash, set, slash), concat(slash, "labels", slash, set, slash));
    }
  }
  return path.substr(0, extension_start(path)) + ".txt";
}

}  // namespace detector::darknet
