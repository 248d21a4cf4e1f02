#include "cli/pictures/folders.h"

#include <fnmatch.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <filesystem>

#include "cli/interrupt.h"

namespace detector::cli {
namespace {

namespace fs = std::filesystem;

bool has_wildcard(const std::string& text) { return text.find_first_of("*?[") != std::string::npos; }

// Also a link that leads nowhere.
bool has_entry(const std::string& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_file(const fs::directory_entry& entry) {
  std::error_code ignored;
  return !entry.is_directory(ignored) && !entry.is_other(ignored);
}

// Calls visit(entry, its name). Returns what went wrong, if anything.
template <class Visit>
std::error_code read_folder(const std::string& folder, const Visit& visit) {
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::end(entry); entry.increment(failure)) {
    stop_if_interrupted();
    visit(*entry, entry->path().filename().native());
  }
  return failure;
}

Error folder_error(const std::string& folder, const std::error_code& failure) {
  return {{folder}, "cannot read the folder: " + failure.message(), "check its permissions"};
}

class Matcher {
 public:
  Matcher(const std::string& pattern, const PatternSearch& search) : search_(search) {
    for (const fs::path& part : fs::path(pattern).relative_path()) {
      if (part != "**" || parts_.empty() || parts_.back() != "**") parts_.push_back(part.empty() ? "*" : part);
    }
    if (parts_.back() == "**") parts_.emplace_back("*");
  }

  // `prefix` is empty or ends with a slash, and has matched the parts before `at`.
  void match(const std::string& prefix, std::size_t at) const {
    const std::string& part = parts_[at];
    const bool last = at + 1 == parts_.size();
    if (!has_wildcard(part) || (!last && part != "**" && is_folder(prefix + part))) {
      const std::string path = prefix + part;
      if (last && has_entry(path) && !is_folder(path)) search_.use(path);
      if (!last && is_folder(path)) match(path + "/", at + 1);
      return;
    }
    const bool deep = part == "**";
    const std::string folder = prefix.empty() ? "." : prefix;
    const std::error_code failure = read_folder(folder, [&](const fs::directory_entry& entry, const std::string& name) {
      if (fnmatch(part.c_str(), name.c_str(), FNM_PERIOD) != 0) return;
      std::error_code ignored;
      if (last) {
        if (is_file(entry)) search_.use(prefix + name);
      } else if (entry.is_directory(ignored) && !(deep && entry.is_symlink(ignored)) && !excluded(entry)) {
        match(prefix + name + "/", deep ? at : at + 1);  // A link could lead ** in a circle.
      }
    });
    if (failure) return search_.unreadable(folder_error(folder, failure));
    if (deep) match(prefix, at + 1);
  }

 private:
  bool excluded(const fs::path& folder) const {
    std::error_code ignored;
    return std::any_of(search_.excluded.begin(), search_.excluded.end(),
                       [&](const std::string& other) { return fs::equivalent(folder, other, ignored); });
  }

  const PatternSearch& search_;
  std::vector<std::string> parts_;
};

}  // namespace

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

void for_each_file_in(const std::string& folder, const PathSink& use) {
  const std::error_code failure = read_folder(folder, [&](const fs::directory_entry& entry, const std::string& name) {
    // macOS leaves a hidden "._name.jpg" beside each picture that it copies.
    if (name.front() != '.' && is_file(entry)) use(entry.path());
  });
  if (failure) throw folder_error(folder, failure);
}

bool is_pattern(const std::string& word) { return has_wildcard(word) && !has_entry(word); }

void for_each_match(const std::string& pattern, const PatternSearch& search) {
  // The quotes that keep a pattern from the shell also keep its tilde.
  const char* home = std::getenv("HOME");
  if (pattern.rfind("~/", 0) == 0 && home != nullptr && !has_entry("~")) {
    Matcher(pattern.substr(1), search).match(std::string(home) + "/", 0);
  } else {
    Matcher(pattern, search).match(pattern.front() == '/' ? "/" : "", 0);
  }
}

}  // namespace detector::cli
