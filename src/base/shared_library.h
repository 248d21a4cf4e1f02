// Loading heavy libraries only when they are needed.
#pragma once

#include <string>
#include <vector>

namespace detector {

/// A library that stays loaded until the process ends, since such libraries leave threads and exit handlers behind.
class SharedLibrary {
 public:
  /// Opens the first of `candidates` that loads. Throws an Error with the loader's reason and `remedy` if none does.
  SharedLibrary(const std::vector<std::string>& candidates, std::string remedy);

  /// Throws if the library lacks it.
  void* symbol(const char* name) const;

 private:
  void* handle_ = nullptr;
  std::string path_;
  std::string remedy_;
};

}  // namespace detector
