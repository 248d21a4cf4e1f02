#include "io/datasets/tree.h"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "darknet/paths.h"
#include "io/datasets/splits.h"
#include "io/file_identity.h"
#include "io/folders.h"
#include "io/inputs.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

// Their charts are pictures too.
bool is_our_output(const std::string& folder) {
  const auto has = [&](const char* name) { return darknet::path_exists(folder + "/" + name); };
  return (has("model.cfg") && (has("checkpoint.pt") || has("history.csv"))) ||
         (has("report.html") && has("confusion.png"));
}

std::vector<std::string> sorted_files(const std::string& folder, const Poll& poll) {
  std::vector<std::string> files;
  for_each_file_in(
      folder, [&](const std::string& path) { files.push_back(path); }, poll);
  std::sort(files.begin(), files.end());
  return files;
}

/// A folder that several links lead to is listed once for each split, since one split may be a link to another.
struct Search {
  const Poll& poll;
  std::set<std::pair<std::string, Role>> seen{};
  std::set<std::string> above{};
  std::vector<std::string> files{};

  void descend(const std::string& folder, Role role) {
    const std::string key = file_identity(folder).value_or(FileIdentity()).key;
    if (above.count(key) > 0 || !seen.emplace(key, role).second) return;
    const std::vector<std::string> own = sorted_files(folder, poll);
    files.insert(files.end(), own.begin(), own.end());
    above.insert(key);
    for (const std::string& inner : folders_in(folder)) {
      if (!is_our_output(inner)) descend(inner, std::max(role, role_of(fs::path(inner).filename().native())));
    }
    above.erase(key);
  }
};

}  // namespace

std::vector<std::string> files_below(const std::string& folder, const Poll& poll) {
  Search search = {poll};
  search.descend(folder, Role::none);
  return std::move(search.files);
}

std::vector<std::string> pictures_among(std::vector<std::string> files) {
  const auto is_other = [](const std::string& path) { return file_kind(path) != FileKind::picture; };
  files.erase(std::remove_if(files.begin(), files.end(), is_other), files.end());
  return files;
}

std::vector<std::string> files_in(const std::string& folder) {
  try {
    return sorted_files(folder.empty() ? "." : folder, {});
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> folders_in(const std::string& folder) {
  std::vector<std::string> folders;
  std::error_code failure;
  for (fs::directory_iterator entry(folder, failure); !failure && entry != fs::end(entry); entry.increment(failure)) {
    std::error_code ignored;
    if (entry->path().filename().native()[0] != '.' && entry->is_directory(ignored)) folders.push_back(entry->path());
  }
  std::sort(folders.begin(), folders.end());
  return folders;
}

}  // namespace detector::io
