#include "cli/inputs.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "base/error.h"
#include "base/limits.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "darknet/paths.h"
#include "darknet/text_file.h"

namespace detector::cli {
namespace {

namespace fs = std::filesystem;

bool has_extension(const std::string& path, std::initializer_list<std::string_view> extensions) {
  return std::find(extensions.begin(), extensions.end(), extension_of(path)) != extensions.end();
}

// With formats that cannot be read, so that a folder's photos are never passed over in silence.
bool named_like_picture(const std::string& path) {
  return has_extension(path, {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tga", ".ppm", ".pgm", ".pnm",
                              ".tif", ".tiff", ".webp", ".heic", ".heif", ".avif", ".jp2", ".jxl"});
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

std::vector<std::string> pictures_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::end(entry); entry.increment(failure)) {
    // macOS leaves a hidden "._name.jpg" beside each picture that it copies.
    const std::string path = entry->path();
    const bool hidden = entry->path().filename().native().front() == '.';
    std::error_code ignored;
    if (!hidden && named_like_picture(path) && !entry->is_directory(ignored) && !entry->is_other(ignored)) {
      paths.push_back(path);
    }
  }
  if (failure) throw Error({folder}, "cannot read the folder: " + failure.message(), "check its permissions");
  if (paths.empty()) throw Error({folder}, "the folder holds no pictures", "name the folder that holds them directly");
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<std::string> pictures_of(const std::string& input) {
  if (is_folder(input)) return pictures_in(input);
  if (input.find("://") != std::string::npos && !darknet::path_exists(input)) {
    throw Error({input}, "pictures are not read from URLs", "download it first, or use demo for a stream");
  }
  if (!has_extension(input, {".txt", ".list"})) return {input};
  std::vector<std::string> paths = darknet::read_image_list(input);
  if (paths.empty()) throw Error({input}, "the list names no pictures", "give one path on each line");
  return paths;
}

}  // namespace

std::string extension_of(const std::string& path) { return darknet::lower_case(fs::path(path).extension().native()); }

std::string stem_of(const std::string& path) { return fs::path(path).stem(); }

bool looks_like_media(const std::string& word) {
  return named_like_picture(word) || word.find("://") != std::string::npos || is_folder(word) ||
         has_extension(word, {".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".ts", ".wmv", ".flv"});
}

Pictures find_pictures(const std::vector<std::string>& inputs) {
  Pictures pictures;
  for (const std::string& input : inputs) {
    try {
      for (std::string& path : pictures_of(input)) pictures.paths.push_back(std::move(path));
    } catch (const Error& error) {
      report_error(error);
      pictures.failed = true;
    }
  }
  return pictures;
}

std::optional<std::string> read_path_from_stdin() {
  std::string line;
  int next = 0;
  while ((next = std::getchar()) != EOF && next != '\n') {
    if (next == 0 || line.size() == kMaxTextFileBytes) {
      throw Error({"stdin"}, "this is not UTF-8 text with one path on each line",
                  "name the picture, or the list as a .txt file, on the command line");
    }
    line += static_cast<char>(next);
  }
  const int number = errno;
  stop_if_interrupted();
  if (std::ferror(stdin) != 0) throw Error({"stdin"}, "cannot read: " + describe_errno(number), "");
  if (next == EOF && line.empty()) return std::nullopt;
  if (darknet::path_exists(line)) return line;
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (line.rfind(kByteOrderMark, 0) == 0) line.erase(0, kByteOrderMark.size());
  const std::string_view path = darknet::trim(line);
  if (darknet::path_exists(std::string(path))) return std::string(path);
  return path.empty() || path.front() == '#' ? "" : darknet::tidy_path(path);
}

}  // namespace detector::cli
