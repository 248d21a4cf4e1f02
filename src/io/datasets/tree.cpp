#include "io/datasets/tree.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "darknet/paths.h"
#include "io/file_identity.h"
#include "io/folders.h"

namespace detector::io {
namespace {

namespace fs = std::filesystem;

bool is_training_run(const std::string& folder) {
  return darknet::path_exists(folder + "/checkpoint.pt") || darknet::path_exists(folder + "/history.csv");
}

std::vector<std::string> sorted_files(const std::string& folder, const Poll& poll) {
  std::vector<std::string> files;
  for_each_file_in(
      folder, [&](const std::string& path) { files.push_back(path); }, poll);
  std::sort(files.begin(), files.end());
  return files;
}

void descend(const std::string& folder, const Poll& poll, std::set<std::string>& seen,
             std::vector<std::string>& files) {
  const auto identity = file_identity(folder);
  if (identity && !seen.insert(identity->key).second) return;
  const std::vector<std::string> own = sorted_files(folder, poll);
  files.insert(files.end(), own.begin(), own.end());
  for (const std::string& inner : folders_in(folder)) {
    if (!is_training_run(inner)) descend(inner, poll, seen, files);
  }
}

}  // namespace

std::vector<std::string> files_below(const std::string& folder, const Poll& poll) {
  std::set<std::string> seen;
  std::vector<std::string> files;
  descend(folder, poll, seen, files);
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
