#include "cli/pictures/inputs.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <string_view>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/interrupt.h"
#include "cli/pictures/folders.h"
#include "cli/pictures/list_file.h"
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

bool named_like_list(const std::string& path) { return has_extension(path, {".txt", ".list"}); }

void use_folder(const std::string& folder, const PathSink& use) {
  PathSorter sorter;
  for_each_file_in(folder, [&](const std::string& path) {
    if (named_like_picture(path)) sorter.add(path);
  });
  if (sorter.drain(use) > 0) return;
  throw Error({folder}, "the folder holds no pictures",
              "name the folder that holds them directly, or give '" + (fs::path(folder) / "**").native() +
                  "' in quotes for its subfolders");
}

void use_file(const std::string& path, const PathSink& use) {
  if (!named_like_list(path)) return use(path);
  bool any = false;
  for_each_listed(path, [&](const std::string& listed) {
    any = true;
    use(listed);
  });
  if (!any) throw Error({path}, "the list names no pictures", "give one path on each line");
}

class PictureSearch {
 public:
  PictureSearch(const PathSink& use, const std::vector<std::string>& excluded) : use_(use), excluded_(excluded) {}

  bool failed() const { return failed_; }

  void add(const std::string& input) {
    attempt([&] {
      if (is_folder(input)) return use_folder(input, use_);
      if (input.find("://") != std::string::npos && !darknet::path_exists(input)) {
        throw Error({input}, "pictures are not read from URLs", "download it first, or use demo for a stream");
      }
      is_pattern(input) ? add_matches(input) : use_file(input, use_);
    });
  }

 private:
  // A pattern that spells out an extension means those files, whatever they are.
  void add_matches(const std::string& pattern) {
    const std::string extension = extension_of(pattern);
    PathSorter sorter;
    const auto keep = [&](const std::string& path) {
      if (named_like_picture(path) || (!extension.empty() && extension_of(path) == extension)) sorter.add(path);
    };
    for_each_match(pattern, {keep, [&](const Error& error) { report(error); }, excluded_});
    if (sorter.drain([&](const std::string& path) { attempt([&] { use_file(path, use_); }); }) > 0) return;
    throw Error({pattern}, "no file has this name, and no picture matches it",
                "check the path and its letter case; ** stands for any number of folders");
  }

  template <class Action>
  void attempt(const Action& action) {
    try {
      action();
    } catch (const ScratchError&) {
      throw;
    } catch (const Error& error) {
      report(error);
    }
  }

  void report(const Error& error) {
    report_error(error);
    failed_ = true;
  }

  const PathSink& use_;
  const std::vector<std::string>& excluded_;
  bool failed_ = false;
};

}  // namespace

std::string extension_of(const std::string& path) { return lower_case(fs::path(path).extension().native()); }

std::string stem_of(const std::string& path) { return fs::path(path).stem(); }

bool looks_like_media(const std::string& word) {
  return named_like_picture(word) || word.find("://") != std::string::npos || is_folder(word) ||
         has_extension(word, {".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg", ".ts", ".wmv", ".flv"});
}

bool for_each_picture(const std::vector<std::string>& inputs, const PathSink& use,
                      const std::vector<std::string>& excluded) {
  PictureSearch search(use, excluded);
  for (const std::string& input : inputs) search.add(input);
  return !search.failed();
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
