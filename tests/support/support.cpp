#include "support/support.h"

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "base/files.h"
#include "detector/error.h"

namespace detector::test {

namespace fs = std::filesystem;

TempFolder::TempFolder() : path_(fs::temp_directory_path() / "detector-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TempFolder::write(const std::string& name, std::string_view bytes) const {
  make_folder(fs::path(path(name)).parent_path());
  write_file(path(name), bytes);
  return path(name);
}

std::string source_path(const std::string& relative) { return DETECTOR_SOURCE_DIR "/" + relative; }

std::string shared_path(const std::string& relative) {
  const char* named = std::getenv("DETECTOR_SHARED");
  return (named != nullptr && *named != '\0' ? named : source_path("../shared")) + "/" + relative;
}

bool have_shared_data() { return fs::is_directory(shared_path("conformance")); }

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

::testing::AssertionResult mentions(const std::string& text, std::initializer_list<std::string> parts) {
  for (const std::string& part : parts) {
    if (text.find(part) == std::string::npos) {
      return ::testing::AssertionFailure() << "\"" << part << "\" is missing from: " << text;
    }
  }
  return ::testing::AssertionSuccess();
}

}  // namespace detector::test
