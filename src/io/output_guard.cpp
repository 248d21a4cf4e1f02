#include "io/output_guard.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "io/datasets/coco.h"
#include "io/file_identity.h"
#include "io/source_name.h"

namespace detector::io {
namespace {

// The values of a pipeline's `location` and `uri` properties, without their quotes and backslashes.
std::vector<std::string> locations_in(const std::string& pipeline) {
  std::vector<std::string> values;
  for (const std::string_view key : {"location", "uri"}) {
    for (std::size_t at = pipeline.find(key); at != std::string::npos; at = pipeline.find(key, at)) {
      at = pipeline.find_first_not_of(' ', at + key.size());
      if (at == std::string::npos || pipeline[at] != '=') continue;
      at = std::min(pipeline.find_first_not_of(' ', at + 1), pipeline.size());
      const char end = pipeline[at] == '"' || pipeline[at] == '\'' ? pipeline[at++] : ' ';
      std::string& value = values.emplace_back();
      for (; at < pipeline.size() && pipeline[at] != end; ++at) {
        if (pipeline[at] == '\\' && at + 1 < pipeline.size()) ++at;
        value += pipeline[at];
      }
    }
  }
  return values;
}

// The path under which the file is known. One that has been deleted since may have passed its inode on.
std::optional<std::string> known_as(const ScratchMap& files, const std::optional<FileIdentity>& file) {
  std::optional<std::string> path = file ? files.find(file->key) : std::nullopt;
  const auto now = path ? file_identity(*path) : std::nullopt;
  if (!file || !now || now->key != file->key) path.reset();
  return path;
}

}  // namespace

std::string output_path(const std::string& name) { return name == "-" ? "/dev/stdout" : name; }

void OutputGuard::protect(const std::string& input) {
  std::vector<std::string> names;
  if (input.find("appsink") != std::string::npos) names = locations_in(input);
  names.push_back(input);
  for (const std::string& name : names) {
    protect_file(name);
    for (const std::string& path : paths_of_url(name)) protect_file(path);
  }
}

void OutputGuard::protect_file(const std::string& path) {
  if (const auto file = file_identity(path); file && file->regular) inputs_.set(file->key, path);
}

bool OutputGuard::is_input(const std::string& path) const { return known_as(inputs_, file_identity(path)).has_value(); }

void OutputGuard::check_inputs(const std::string& output) const {
  if (is_input(output_path(output))) throw Error({output}, "this output would replace an input", "write it elsewhere");
}

void OutputGuard::check(const std::string& output) const {
  check_inputs(output);
  if (!any_declared_) return;
  const std::string path = output_path(output);
  std::optional<std::string> other = known_as(existing_outputs_, file_identity(path));
  if (!other) other = outputs_.find(resolved_path(path));
  if (!other) return;
  throw Error({output},
              "two outputs would be written to this file" + (*other == path ? "" : ", which is also " + *other),
              "give each a file of its own");
}

void OutputGuard::declare(const std::string& output) {
  if (output.empty()) return;
  check(output);
  const std::string path = output_path(output);
  const auto file = file_identity(path);
  if (file && file->device) return;
  if (file && file->regular && looks_like_coco(path)) {
    throw Error({output}, "this output would replace a data set's labels", "write it elsewhere");
  }
  if (file) existing_outputs_.set(file->key, path);
  outputs_.set(resolved_path(path), path);
  any_declared_ = true;
}

}  // namespace detector::io
