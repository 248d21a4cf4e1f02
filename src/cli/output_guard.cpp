#include "cli/output_guard.h"

#include <sys/stat.h>

#include <cstdint>
#include <optional>

#include "cli/setup.h"

namespace detector::cli {
namespace {

std::optional<std::string> identity(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const std::uint64_t numbers[] = {status.st_dev, status.st_ino};
  return std::string(reinterpret_cast<const char*>(numbers), sizeof numbers);
}

}  // namespace

OutputGuard::OutputGuard(const Arguments& arguments) {
  const ModelFiles& files = arguments.files;
  for (const std::string& path : {files.cfg, files.weights, files.names}) protect(path);
  for (const std::string& path : arguments.inputs) protect(path);
  protect("/dev/stdin");
  if (const auto data = data_file(arguments, {})) {
    for (const std::string& path : {data->names, data->train, data->valid, data->difficult}) protect(path);
  }
}

void OutputGuard::protect(const std::string& input) {
  if (const auto file = identity(input)) inputs_.set(*file, input);
}

bool OutputGuard::is_input(const std::string& path) const {
  const auto file = identity(path);
  const auto input = file ? inputs_.find(*file) : std::nullopt;
  // An input that has been deleted since may have passed its inode on to another file.
  return input && identity(*input) == file;
}

void OutputGuard::check(const std::string& output) const {
  if (is_input(output)) throw Error({output}, "this output would replace an input", "write it elsewhere");
}

}  // namespace detector::cli
